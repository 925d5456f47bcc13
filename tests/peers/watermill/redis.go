package main

import (
	"context"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/redis/go-redis/v9"
)

// Redis works on one chunk while the subscriber hands over the next.
const chunk = 250

type redisSink struct {
	client   *redis.Client
	pipeline redis.Pipeliner
	// Holds the first failure so far, or nil. It is empty while a chunk is in flight, which keeps chunks in order.
	outcome chan error
}

func openRedis(address string) (sink, error) {
	// A retry would repeat a whole chunk.
	client := redis.NewClient(&redis.Options{Addr: address, Protocol: 2, MaxRetries: -1, ReadTimeout: time.Minute})
	s := &redisSink{client, client.Pipeline(), make(chan error, 1)}
	s.outcome <- nil
	return s, client.Ping(context.Background()).Err()
}

func (s *redisSink) add(m *message.Message) {
	s.pipeline.Do(context.Background(), "XADD", topic, "*", "id", m.UUID, "key", m.Metadata["key"],
		"type", m.Metadata["type"], "payload", []byte(m.Payload), "headers", "{}")
	if s.pipeline.Len() == chunk {
		full, earlier := s.pipeline, <-s.outcome
		s.pipeline = s.client.Pipeline()
		go func() { s.outcome <- send(full, earlier) }()
	}
}

func (s *redisSink) flush() error {
	err := send(s.pipeline, <-s.outcome)
	s.outcome <- err
	return err
}

func send(pipeline redis.Pipeliner, earlier error) error {
	if earlier != nil {
		return earlier
	}
	_, err := pipeline.Exec(context.Background())
	return err
}
