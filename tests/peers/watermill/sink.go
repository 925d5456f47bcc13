package main

import (
	"errors"
	"net/url"

	"github.com/ThreeDotsLabs/watermill/message"
)

type sink interface {
	// add does not wait for the broker.
	add(*message.Message)
	// flush returns nil once the broker has acknowledged all that was added.
	flush() error
}

func openSink(address string) (sink, error) {
	if parts, err := url.Parse(address); err == nil && parts.Port() != "" {
		switch parts.Scheme {
		case "redis":
			return openRedis(parts.Host)
		case "kafka":
			return openKafka(parts.Host)
		}
	}
	return nil, errors.New("--to is redis://HOST:PORT or kafka://HOST:PORT")
}
