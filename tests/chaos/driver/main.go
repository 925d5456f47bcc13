// Runs two services, on MySQL and on PostgreSQL, into all four brokers, breaks things, and then compares their business
// tables with what the brokers hold. It shares no code with the library, and none of its client libraries.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"
)

type settings struct {
	programs string
	seed     uint64
	faults   int
	messages int64
	rate     int
	soak     time.Duration
}

// rig is all that runs.
type rig struct {
	services []*service
	brokers  []*broker
	rounds   []round
}

func main() {
	var s settings
	flag.StringVar(&s.programs, "programs", "", "the folder of outboxctl and chaos_writer")
	flag.Uint64Var(&s.seed, "seed", rand.Uint64N(1_000_000), "decides the faults, though not what they meet")
	flag.IntVar(&s.faults, "faults", 200, "at least this many")
	flag.Int64Var(&s.messages, "messages", 1_000_000, "at least this many")
	flag.IntVar(&s.rate, "rate", 700, "messages a second for each service, while it can write")
	flag.DurationVar(&s.soak, "soak", 0, "in place of both counts: run this long, end no relay, and watch what they use")
	flag.Parse()
	log.SetFlags(log.Ltime)
	log.Printf("seed %d", s.seed)
	if err := run(s); err != nil {
		log.Fatal(err)
	}
}

func run(s settings) error {
	r := setUp(s)
	var gauge *gauge
	if s.soak > 0 {
		gauge = watch(r.services)
		r.warmUp()
	}
	faults := r.breakThings(s)
	var failures []error
	if gauge != nil {
		failures = append(failures, gauge.verdict())
	}
	together(r.services, (*service).finish)
	return errors.Join(append(failures, r.report(faults))...)
}

func setUp(s settings) *rig {
	r := &rig{}
	all(func() { r.brokers = newBrokers() }, func() {
		r.services = []*service{{database: mysql()}, {database: postgres()}}
		together(r.services, func(one *service) { one.database.start() })
	})
	together(r.services, func(one *service) { one.start(s, r.brokers) })
	return r
}

// breakThings returns the number of faults.
func (r *rig) breakThings(s settings) int {
	deck := newDeck(r, s)
	began := time.Now()
	progress := func() float64 {
		if s.soak > 0 {
			return float64(time.Since(began)) / float64(s.soak)
		}
		var written int64
		for _, one := range r.services {
			written += one.writer.committed.Load()
		}
		return min(float64(deck.dealt)/float64(s.faults), float64(written)/float64(s.messages))
	}
	for failedOver := false; !failedOver || progress() < 1; {
		faults := deck.deal
		if !failedOver && progress() >= 0.5 {
			faults, failedOver = deck.failovers, true
		}
		r.play(faults())
	}
	return deck.dealt
}

// play has the faults happen at once, and ends when all that was written until then is delivered and marked. So a
// repeat belongs to the round in which its message was written.
func (r *rig) play(faults []fault) {
	together(r.services, (*service).findHolder)
	log.Print(faults)
	together(faults, func(f fault) { f.happen(f.length) })
	r.rounds = append(r.rounds, round{faults, time.Now()})
	together(r.services, (*service).catchUp)
	for _, b := range r.brokers {
		if b.tidy != nil {
			b.tidy()
		}
	}
}

func (r *rig) report(faults int) error {
	audit := newAudit(r.rounds)
	var blocked, unknown int64
	for _, one := range r.services {
		one.database.transfers(func(t transfer) { audit.committed(one.database.name, t) })
		blocked += one.writer.blocked.Load()
		unknown += one.writer.unknown.Load()
	}
	for _, b := range r.brokers {
		b.read(func(id string, payload []byte) { audit.arrived(b.name, id, payload) })
	}
	found := audit.close()
	fmt.Printf("%d messages under %d faults, with the replies to %d commits and %d marks lost\n",
		found.messages, faults, unknown, lostMarkReplies.Load())
	fmt.Printf("%d lost, %d phantom, %d changed, %d out of key order, %d transactions blocked or deadlocked\n",
		found.lost, found.phantom, found.changed, found.outOfOrder, blocked)
	fmt.Printf("%d repeats; the most for one outbox and fault was %d, of %d allowed, at %v\n",
		found.repeats, found.mostRepeats, repeatBound, found.worstRound)
	if !found.clean() || blocked > 0 {
		return errors.New("a guarantee was broken")
	}
	return nil
}
