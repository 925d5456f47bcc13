package main

import (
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
		// Without a limit, what was on its way to a consumer that leaves is put back at the end of the queue.
		options := amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": 1_000_000}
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
	b.tidy = func() {
		connection, channel, queue := declare()
		check(channel.Qos(2000, 0, false))
		deliveries := must(channel.Consume(name, name, false, false, false, false, nil))
		for left := queue.Messages; ; left-- {
			if left == 0 {
				check(channel.Cancel(name, false))
			}
			delivery, more := <-deliveries
			if !more {
				break
			}
			// One that comes to us twice was not sent twice.
			if !delivery.Redelivered || !seen[delivery.MessageId] {
				taken = append(taken, amqp.Delivery{MessageId: delivery.MessageId, Body: delivery.Body})
			}
			seen[delivery.MessageId] = true
			check(delivery.Ack(false))
		}
		check(connection.Close())
	}
	b.read = func(visit func(string, []byte)) {
		b.tidy()
		for _, delivery := range taken {
			visit(delivery.MessageId, delivery.Body)
		}
	}
	return b
}
