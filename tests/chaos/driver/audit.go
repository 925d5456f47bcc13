package main

import (
	"bytes"
	"fmt"
	"log"
	"sort"
	"time"
)

const accounts = 2000

// repeatBound is the relay's max_unsettled and one batch, for each outbox and fault.
const repeatBound = 12_000

// transfer is a row of the business table. Its transaction wrote a message for each of its account's new versions.
type transfer struct {
	account                          int
	firstVersion, lastVersion, token int64
}

type round struct {
	faults []fault
	end    time.Time
}

type findings struct {
	messages, lost, phantom, changed, outOfOrder, repeats int
	mostRepeats                                           int
	worstRound                                            []fault
}

// A round may write less than the bound, so the repeats must also be a small part of the whole.
func (f findings) clean() bool {
	few := f.mostRepeats <= repeatBound && f.repeats <= 1+f.messages/5
	return f.messages > 0 && f.lost+f.phantom+f.changed+f.outOfOrder == 0 && few
}

type message struct {
	service string
	account int
	version int64
}

type fate struct {
	token int64
	id    string // Empty until it has arrived.
}

type serviceRound struct {
	service string
	round   int
}

// audit is told of all that was committed, and then of all that arrived.
type audit struct {
	rounds     []round
	fates      map[message]fate
	repeats    map[serviceRound]int
	found      findings
	complaints int
}

func newAudit(rounds []round) *audit {
	return &audit{rounds: rounds, fates: map[message]fate{}, repeats: map[serviceRound]int{}}
}

func (a *audit) committed(service string, t transfer) {
	for version := t.firstVersion; version <= t.lastVersion; version++ {
		a.fates[message{service, t.account, version}] = fate{token: t.token}
	}
}

// filler is what follows the first line of a payload, as writer.cpp makes it.
func filler(seed int64) []byte {
	size := seed % 400
	if seed%2000 == 0 {
		size = 100_000
	}
	bytes := make([]byte, size)
	for i := range bytes {
		bytes[i] = byte(seed + int64(i))
	}
	return bytes
}

func (a *audit) arrived(broker, id string, payload []byte) {
	var m message
	var token, writtenAt int64
	line, rest, _ := bytes.Cut(payload, []byte("\n"))
	_, err := fmt.Sscan(string(line), &m.service, &m.account, &m.version, &token, &writtenAt)
	known, ok := a.fates[m]
	switch {
	case err != nil || !ok || known.token != token:
		a.breach(&a.found.phantom, "was never committed", m)
	case !bytes.Equal(rest, filler(token+m.version)) || broker != brokerNames[m.account%len(brokerNames)] ||
		id == "" || (known.id != "" && known.id != id):
		a.breach(&a.found.changed, "has other bytes, another id or another broker", m)
	case known.id != "":
		a.found.repeats++
		round := sort.Search(len(a.rounds)-1, func(i int) bool { return a.rounds[i].end.UnixMilli() >= writtenAt })
		a.repeats[serviceRound{m.service, round}]++
	default:
		if before, ok := a.fates[message{m.service, m.account, m.version - 1}]; ok && before.id == "" {
			a.breach(&a.found.outOfOrder, "came before its predecessor", m)
		}
		a.fates[m] = fate{token, id}
	}
}

func (a *audit) close() findings {
	a.found.messages = len(a.fates)
	for m, known := range a.fates {
		if known.id == "" {
			a.breach(&a.found.lost, "is lost", m)
		}
	}
	for where, count := range a.repeats {
		// Any one of its faults may be to blame for all.
		if count > a.found.mostRepeats {
			a.found.mostRepeats, a.found.worstRound = count, a.rounds[where.round].faults
		}
	}
	return a.found
}

func (a *audit) breach(count *int, what string, m message) {
	*count++
	if a.complaints++; a.complaints <= 10 {
		log.Printf("%+v, for %s, %s", m, brokerNames[m.account%len(brokerNames)], what)
	}
}
