package main

import (
	"log"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// newRabbitMQ has one quorum queue.
func newRabbitMQ() *broker {
	const rabbit server = "rabbitmq"
	b := startBroker(rabbit)
	b.link = newLink(freeAddress(), b.url.Host)
	name := destination(b.name)
	declare := func() (*amqp.Connection, *amqp.Channel, amqp.Queue) {
		connection := must(amqp.Dial(b.url.String()))
		channel := must(connection.Channel())
		options := amqp.Table{"x-queue-type": "quorum"}
		return connection, channel, must(channel.QueueDeclare(name, true, false, false, false, options))
	}
	connection, channel, _ := declare()
	check(channel.ExchangeDeclare("outbox", "topic", true, false, false, false, nil))
	check(channel.QueueBind(name, name, "outbox", false, nil))
	check(connection.Close())
	// It saves the names of new quorum queues only now and then.
	rabbit.control("ctl", "eval", "[dets:sync(T) || T <- dets:all()].")

	b.fill = func(length time.Duration) {
		rabbit.control("ctl", "set_vm_memory_high_watermark", "0.000001")
		time.Sleep(length)
		rabbit.control("ctl", "set_vm_memory_high_watermark", "0.4")
	}
	// A long queue takes minutes to recover after a kill, so it is emptied between the rounds.
	var taken []amqp.Delivery
	seen := map[string]bool{}
	// take is sent no more than it reads, since a message that is put back loses its place.
	take := func(channel *amqp.Channel, count int) {
		check(channel.Qos(count, 0, false))
		deliveries := must(channel.Consume(name, name, false, false, false, false, nil))
		var delivery amqp.Delivery
		for range count {
			select {
			case delivery = <-deliveries:
			case <-time.After(patience):
				log.Panic("RabbitMQ does not hand over what it counts")
			}
			if !delivery.Redelivered {
				taken = append(taken, amqp.Delivery{MessageId: delivery.MessageId, Body: delivery.Body})
				seen[delivery.MessageId] = true
			} else if !seen[delivery.MessageId] {
				log.Panic("a message was put back unread, so the queue's order cannot be told")
			}
		}
		check(channel.Cancel(name, false))
		check(delivery.Ack(true))
	}
	takeAll := func() int {
		connection, channel, queue := declare()
		for left := queue.Messages; left > 0; left -= 2000 {
			take(channel, min(left, 2000))
		}
		check(connection.Close())
		return queue.Messages
	}
	b.tidy = func() { takeAll() }
	b.read = func(visit func(string, []byte)) {
		for takeAll() > 0 {
		}
		for _, delivery := range taken {
			visit(delivery.MessageId, delivery.Body)
		}
	}
	return b
}
