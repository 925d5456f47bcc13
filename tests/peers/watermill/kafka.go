package main

import (
	"context"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/twmb/franz-go/pkg/kgo"
)

type kafkaSink struct {
	client  *kgo.Client
	records []*kgo.Record
}

func openKafka(address string) (sink, error) {
	// The client is idempotent unless told otherwise.
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.DefaultProduceTopic(topic),
		kgo.AllowAutoTopicCreation(), kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0),
		kgo.RecordDeliveryTimeout(5*time.Minute))
	if err != nil {
		return nil, err
	}
	return &kafkaSink{client: client}, client.Ping(context.Background())
}

func (s *kafkaSink) add(m *message.Message) {
	s.records = append(s.records, &kgo.Record{
		Key:     []byte(m.Metadata["key"]),
		Value:   m.Payload,
		Headers: []kgo.RecordHeader{{Key: "id", Value: []byte(m.UUID)}, {Key: "type", Value: []byte(m.Metadata["type"])}},
	})
}

func (s *kafkaSink) flush() error {
	err := s.client.ProduceSync(context.Background(), s.records...).FirstErr()
	s.records = s.records[:0]
	return err
}
