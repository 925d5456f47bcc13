package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/url"
	"strings"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"
)

var proxies = toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())

// link is a Toxiproxy between a client and a real server.
type link struct {
	listen, upstream string
	proxy            *toxiproxy.Proxy
}

// freeAddress lies below the servers' ports and the ephemeral ones, so that nobody takes it while it is closed.
func freeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 10_000+rand.IntN(10_000))
		if listener, err := net.Listen("tcp", address); err == nil {
			check(listener.Close())
			return address
		}
	}
}

func newLink(listen, upstream string) *link {
	l := &link{listen: listen}
	l.leadTo(upstream)
	return l
}

// leadTo closes the connections, and forgets the toxics.
func (l *link) leadTo(upstream string) {
	if l.proxy != nil {
		l.proxy.Stop()
	}
	l.upstream = upstream
	l.proxy = toxiproxy.NewProxy(proxies, l.listen, l.listen, upstream)
	check(l.proxy.Start())
}

// through gives the URL that reaches the same over this link.
func (l *link) through(direct url.URL) string {
	direct.Host = l.listen
	return direct.String()
}

func (l *link) add(kind, attributes string, directions ...string) {
	for _, direction := range directions {
		must(l.proxy.Toxics.AddToxicJson(strings.NewReader(fmt.Sprintf(
			`{"name": "%d", "type": %q, "stream": %q, "attributes": {%s}}`, rand.Int(), kind, direction, attributes))))
	}
}

func (l *link) poison(length time.Duration, kind, attributes string, directions ...string) {
	l.add(kind, attributes, directions...)
	time.Sleep(length)
	l.leadTo(l.upstream)
}

func (l *link) reset(length time.Duration) { l.poison(length, "reset_peer", "", "downstream") }

// After a longer time it closes nothing, so that only a client's own timeout ends the wait.
func (l *link) swallowAll(length time.Duration) {
	if length < 3*time.Second {
		l.poison(length, "timeout", "", "upstream", "downstream")
		return
	}
	l.add("black_hole", fmt.Sprintf(`"until": %d`, time.Now().Add(length).UnixMilli()), "upstream", "downstream")
	time.Sleep(length)
}

// swallowReplies lets requests take effect unheard.
func (l *link) swallowReplies(length time.Duration) { l.poison(length, "timeout", "", "downstream") }

func (l *link) delay(length time.Duration) {
	third := length.Milliseconds() / 3
	l.poison(length, "latency", fmt.Sprintf(`"latency": %d, "jitter": %[1]d`, third), "upstream")
}

// loseRepliesTo cannot see into TLS.
func (l *link) loseRepliesTo(text string, length time.Duration) {
	l.poison(length, "hang_up_after", fmt.Sprintf(`"text": %q`, text), "upstream")
}
