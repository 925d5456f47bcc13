package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

type fault struct {
	target, kind string // No two of one target happen at once.
	happen       func(length time.Duration)
	length       time.Duration
}

func (f fault) String() string { return fmt.Sprintf("%s: %s (%v);", f.target, f.kind, f.length) }

// deck deals every fault once before it deals any again.
type deck struct {
	rig       *rig
	random    *rand.Rand
	kinds     []fault
	left      []fault
	dealt     int
	mayBeLong bool
}

func newDeck(r *rig, s settings) *deck {
	d := &deck{rig: r, random: rand.New(rand.NewPCG(s.seed, 0)), mayBeLong: s.soak > 0 || s.faults >= 100}
	for _, one := range r.services {
		d.addService(one, s.soak == 0)
	}
	for _, b := range r.brokers {
		d.add(b.name, "SIGKILL", b.kill)
		d.add(b.name, "SIGSTOP", b.freeze)
		d.add(b.name, "full", b.fill)
		d.addNetwork(b.name, func() *link { return b.link })
	}
	return d
}

func (d *deck) add(target, kind string, happen func(time.Duration)) {
	d.kinds = append(d.kinds, fault{target: target, kind: kind, happen: happen})
}

func (d *deck) addNetwork(target string, of func() *link) {
	d.add(target, "connections reset", func(length time.Duration) { of().reset(length) })
	d.add(target, "traffic delayed", func(length time.Duration) { of().delay(length) })
	d.add(target, "traffic swallowed", func(length time.Duration) { of().swallowAll(length) })
	d.add(target, "replies swallowed", func(length time.Duration) { of().swallowReplies(length) })
}

func (d *deck) addService(s *service, mayEndRelays bool) {
	// The primary changes at the failover, and the holder at any time.
	name := s.database.name
	d.add(name, "SIGKILL", func(length time.Duration) { s.database.primary.outage("kill")(length) })
	d.add(name, "restart", func(length time.Duration) { s.database.primary.outage("stop")(length) })
	d.add(name, "SIGSTOP", func(length time.Duration) { s.database.primary.freeze(length) })

	relay := name + " relay"
	if mayEndRelays {
		d.add(relay, "SIGKILL", func(length time.Duration) { s.holder.killAndRestart(length) })
		d.add(relay, "SIGTERM", func(length time.Duration) { s.holder.stopAndRestart(length) })
	}
	d.add(relay, "SIGSTOP, plus two leases", func(length time.Duration) { freeze(s.holder.process.Pid, 2*lease+length) })
	// The relay with TLS is cut off meanwhile, so that the other has the lease.
	d.add(relay, "replies to marks lost", func(length time.Duration) {
		all(func() { s.relays[0].link.reset(lease + length) },
			func() { s.relays[1].link.loseRepliesTo(markText, lease+length) })
	})
	d.addNetwork(relay, func() *link { return s.holder.link })

	d.add(name+" writer", "SIGKILL", func(length time.Duration) { s.writer.killAndRestart(length / 4) })
	d.add(name+" writer", "COMMIT replies lost", func(length time.Duration) {
		s.writer.link.loseRepliesTo("COMMIT", length)
	})
}

// deal gives up to four faults.
func (d *deck) deal() []fault {
	if len(d.left) == 0 {
		d.left = slices.Clone(d.kinds)
		d.random.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
	}
	// A long one outlasts the timeouts of the sends.
	length := time.Duration(1000+d.random.IntN(2500)) * time.Millisecond
	if d.random.IntN(12) == 0 && d.mayBeLong {
		length = 16 * time.Second
	}
	var hand []fault
	for wanted := 1 + d.random.IntN(4) + d.random.IntN(2); len(hand) < min(wanted, 4) && len(d.left) > 0; {
		next := d.left[0]
		if slices.ContainsFunc(hand, func(f fault) bool { return f.target == next.target }) {
			break
		}
		next.length = length
		hand, d.left = append(hand, next), d.left[1:]
	}
	d.dealt += len(hand)
	return hand
}

// failovers happen once, since they use up the replicas.
func (d *deck) failovers() []fault {
	var hand []fault
	for _, s := range d.rig.services {
		hand = append(hand, fault{target: s.database.name, kind: "SIGKILL and failover", happen: s.failOver})
	}
	d.dealt += len(hand)
	return hand
}
