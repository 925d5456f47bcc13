package main

import (
	"net/url"
	"time"
)

// An account's messages go to the broker whose place here is its remainder.
var brokerNames = []string{"redis", "rabbitmq", "kafka", "webhook"}

func destination(broker string) string { return "chaos." + broker }

type broker struct {
	name string
	url  *url.URL
	link *link
	// Each lasts about as long as it is told to.
	kill, freeze, fill func(time.Duration)
	// tidy, if it has one, is for a time without faults.
	tidy func()
	// read visits all that it holds, in an order that keeps each key's.
	read func(visit func(id string, payload []byte))
}

func newBrokers() []*broker {
	brokers := make([]*broker, len(brokerNames))
	all(func() { brokers[0] = newRedis() }, func() { brokers[1] = newRabbitMQ() },
		func() { brokers[2] = newKafka() }, func() { brokers[3] = newWebhook() })
	return brokers
}

func startBroker(s server) *broker {
	s.control("start")
	return &broker{name: string(s), url: s.url(), kill: s.outage("kill"), freeze: s.freeze}
}
