package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"
)

// meter reads one thing that a relay uses.
type meter struct {
	name     string
	slack    int // In percent.
	read     func() int
	readings []int
}

type gauge struct {
	mutex  sync.Mutex
	meters []*meter
	ticker *time.Ticker
}

func statusField(pid int, name string) func() int {
	field := regexp.MustCompile(name + `:\s*(\d+)`)
	return func() int {
		return must(strconv.Atoi(string(field.FindSubmatch(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))))[1])))
	}
}

func watch(services []*service) *gauge {
	g := &gauge{ticker: time.NewTicker(2 * time.Second)}
	for _, s := range services {
		for _, relay := range s.relays {
			pid := relay.process.Pid
			descriptors := func() int { return len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)))) }
			g.meters = append(g.meters,
				&meter{name: relay.name + ", KiB resident", slack: 10, read: statusField(pid, "VmRSS")},
				&meter{name: relay.name + ", threads", read: statusField(pid, "Threads")},
				&meter{name: relay.name + ", descriptors", read: descriptors})
		}
	}
	go func() {
		for range g.ticker.C {
			g.mutex.Lock()
			for _, m := range g.meters {
				m.readings = append(m.readings, m.read())
			}
			g.mutex.Unlock()
		}
	}()
	return g
}

func quarter(readings []int, number int) []int {
	return readings[len(readings)*number/4 : len(readings)*(number+1)/4]
}

func median(readings []int) int { return slices.Sorted(slices.Values(readings))[len(readings)/2] }

// grows says whether the usual reading of the last quarter is above the highest of the first half.
func grows(readings []int, slack int) bool {
	return median(quarter(readings, 3))*100 > slices.Max(readings[:len(readings)/2])*(100+slack)
}

func (g *gauge) verdict() error {
	g.ticker.Stop()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	var failures []error
	fmt.Println("The median and the highest reading in each quarter of the soak:")
	for _, m := range g.meters {
		fmt.Printf("%-34s", m.name)
		for i := range 4 {
			fmt.Printf("  %6d %6d", median(quarter(m.readings, i)), slices.Max(quarter(m.readings, i)))
		}
		fmt.Println()
		if grows(m.readings, m.slack) {
			failures = append(failures, errors.New(m.name+" grew"))
		}
	}
	g.meters = nil
	return errors.Join(failures...)
}

// warmUp has each relay fill its buffers and make all its Kafka producers. It does both only when it first needs to,
// which later on would look like growth.
func (r *rig) warmUp() {
	for range r.services[0].relays {
		together(r.services, (*service).findHolder)
		together(r.brokers, func(b *broker) { b.link.add("reset_peer", "", "upstream") })
		together(r.services, func(s *service) { s.sprint(30_000) })
		together(r.brokers, func(b *broker) { b.link.leadTo(b.link.upstream) })
		together(r.services, (*service).catchUp)
		together(r.brokers, func(b *broker) { b.fill(3 * time.Second) })
		together(r.services, func(s *service) { freeze(s.holder.process.Pid, 3*lease) })
	}
}

// sprint writes that many messages as fast as it can.
func (s *service) sprint(count int64) {
	const rate = 4 // Its place in the command.
	w := &s.writer
	usual, goal := w.command[rate], w.committed.Load()+count
	w.command[rate] = "1000000"
	w.killAndRestart(0)
	await("a backlog", func() error {
		if w.committed.Load() < goal {
			return errors.New("it is too small")
		}
		return nil
	})
	w.command[rate] = usual
	w.killAndRestart(0)
}
