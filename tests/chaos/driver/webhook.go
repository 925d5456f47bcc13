package main

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// receiver stands for a customer's web server, which stores a message before it answers.
type receiver struct {
	full     atomic.Bool
	mutex    sync.Mutex
	ids      []string
	payloads [][]byte
}

func (r *receiver) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	payload, err := io.ReadAll(request.Body)
	if err != nil || r.full.Load() {
		response.WriteHeader(http.StatusTooManyRequests)
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.ids = append(r.ids, request.Header.Get("webhook-id"))
	r.payloads = append(r.payloads, payload)
}

func newWebhook() *broker {
	address := freeAddress()
	r := &receiver{}
	var web *http.Server
	serve := func() {
		web = &http.Server{Handler: r}
		go web.Serve(must(net.Listen("tcp", address)))
	}
	serve()
	return &broker{
		name: "webhook",
		url:  &url.URL{Scheme: "http", Host: address},
		link: newLink(freeAddress(), address),
		kill: func(length time.Duration) {
			check(web.Close())
			time.Sleep(length)
			serve()
		},
		// What it has been sent lands afterwards, even if the sender has given up.
		freeze: func(length time.Duration) {
			r.mutex.Lock()
			defer r.mutex.Unlock()
			time.Sleep(length)
		},
		fill: func(length time.Duration) {
			r.full.Store(true)
			time.Sleep(length)
			r.full.Store(false)
		},
		read: func(visit func(string, []byte)) {
			r.mutex.Lock()
			defer r.mutex.Unlock()
			for i, id := range r.ids {
				visit(id, r.payloads[i])
			}
		},
	}
}
