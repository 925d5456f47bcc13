package main

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// newKafka has one topic of six partitions.
func newKafka() *broker {
	const kafka server = "kafka"
	b := startBroker(kafka)
	// It tells its clients where to connect, so the link has a listener and a port set aside.
	b.link = newLink(kafka.url("proxy").Host, kafka.url("behind-proxy").Host)
	topic := destination(b.name)
	ctx := context.Background()
	admin := kadm.NewClient(must(kgo.NewClient(kgo.SeedBrokers(b.url.Host))))
	must(admin.CreateTopic(ctx, 6, 1, nil, topic))

	takeUpTo := func(bytes string) {
		await("Kafka's setting", func() error {
			change := []kadm.AlterConfig{{Name: "max.message.bytes", Value: &bytes}}
			answers, err := admin.AlterTopicConfigs(ctx, change, topic)
			if err != nil {
				return err
			}
			return answers[0].Err
		})
	}
	// A full disk would end it. This has it refuse all but the smallest messages, in the middle of their keys.
	b.fill = func(length time.Duration) {
		takeUpTo("350")
		time.Sleep(length)
		takeUpTo("1000000")
	}
	b.read = func(visit func(string, []byte)) {
		var left int64
		must(admin.ListEndOffsets(ctx, topic)).Each(func(end kadm.ListedOffset) {
			check(end.Err)
			left += end.Offset
		})
		consumer := must(kgo.NewClient(kgo.SeedBrokers(b.url.Host), kgo.ConsumeTopics(topic)))
		defer consumer.Close()
		limited, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		for left > 0 {
			fetches := consumer.PollFetches(limited)
			check(fetches.Err())
			fetches.EachRecord(func(record *kgo.Record) {
				visit(string(record.Headers[0].Value), record.Value)
				left--
			})
		}
	}
	return b
}
