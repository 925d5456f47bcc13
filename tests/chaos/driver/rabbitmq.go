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
		return connection, channel,
			must(channel.QueueDeclare(name, true, false, false, false, amqp.Table{"x-queue-type": "quorum"}))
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
	b.read = func(visit func(string, []byte)) {
		_, channel, queue := declare()
		check(channel.Qos(2000, 0, false))
		deliveries := must(channel.Consume(name, "", false, false, false, false, nil))
		for i := range queue.Messages {
			select {
			case delivery := <-deliveries:
				visit(delivery.MessageId, delivery.Body)
				if i%500 == 0 {
					check(delivery.Ack(true))
				}
			case <-time.After(patience):
				log.Panic("RabbitMQ does not hand over what it counts")
			}
		}
	}
	return b
}
