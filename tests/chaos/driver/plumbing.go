package main

import (
	"log"
	"sync"
	"time"
)

// Far beyond what a passing run needs, so that a busy machine fails nothing.
const patience = 5 * time.Minute

// check ends the run at an error of the rig's own.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// await tries until the attempt succeeds.
func await(what string, attempt func() error) {
	deadline := time.Now().Add(patience)
	for err := attempt(); err != nil; err = attempt() {
		if time.Now().After(deadline) {
			log.Panicf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func together[T any](items []T, work func(T)) {
	var group sync.WaitGroup
	for _, item := range items {
		group.Go(func() { work(item) })
	}
	group.Wait()
}

func all(jobs ...func()) { together(jobs, func(job func()) { job() }) }
