package main

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

// A piece of the statement that marks rows.
const markText = "'PUBLISHED', next_attempt_at"

var lostMarkReplies atomic.Int64

// hangUpAfter passes a statement on, and closes the connection before its reply.
type hangUpAfter struct {
	Text string `json:"text"`
}

// blackHole swallows all that a connection ever carries, if it carries anything before that time.
type blackHole struct {
	Until int64 `json:"until"`
}

func init() {
	toxics.Register("hang_up_after", new(hangUpAfter))
	toxics.Register("black_hole", new(blackHole))
}

// pipe closes the connection once take says false.
func pipe(stub *toxics.ToxicStub, take func(*stream.StreamChunk) bool) {
	for {
		select {
		case <-stub.Interrupt:
			return
		case chunk := <-stub.Input:
			if chunk == nil || !take(chunk) {
				stub.Close()
				return
			}
		}
	}
}

func (h *hangUpAfter) Pipe(stub *toxics.ToxicStub) {
	pipe(stub, func(chunk *stream.StreamChunk) bool {
		found := bytes.Contains(chunk.Data, []byte(h.Text))
		if found && h.Text == markText {
			lostMarkReplies.Add(1)
		}
		stub.Output <- chunk
		return !found
	})
}

// NewState outlasts the interruption that adding another toxic causes.
func (*blackHole) NewState() any { return new(bool) }

func (b *blackHole) Pipe(stub *toxics.ToxicStub) {
	swallowing := stub.State.(*bool)
	pipe(stub, func(chunk *stream.StreamChunk) bool {
		if *swallowing = *swallowing || time.Now().UnixMilli() < b.Until; !*swallowing {
			stub.Output <- chunk
		}
		return true
	})
}
