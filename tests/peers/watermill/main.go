// Relays a table to a broker with Watermill's SQL subscriber, as a peer for the benchmark.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"runtime/debug"
	"time"
)

const topic = "outbox.event.Order"

func main() {
	db := flag.String("db", "", "mysql://USER:PASSWORD@HOST:PORT/DATABASE")
	to := flag.String("to", "", "redis://HOST:PORT or kafka://HOST:PORT")
	schema := flag.String("schema", "offsets", "offsets or queue")
	batch := flag.Int("batch", 10000, "rows in one read")
	poll := flag.Duration("poll", time.Millisecond, "pause after a read that found nothing")
	flag.Parse()
	log.SetFlags(0)
	log.SetPrefix("watermill: ")
	if *db == "" || *to == "" || *batch < 1 || *poll <= 0 || flag.NArg() > 0 {
		log.Fatal("needs --db and --to, and a positive --batch and --poll")
	}
	log.Fatal(relay(*db, *to, *schema, *batch, *poll))
}

// relay returns only on a failure.
func relay(db, to, schema string, batch int, poll time.Duration) error {
	broker, err := openSink(to)
	if err != nil {
		return err
	}
	subscriber, err := openSubscriber(db, schema, batch, poll, broker)
	if err != nil {
		return err
	}
	messages, err := subscriber.Subscribe(context.Background(), schema)
	if err != nil {
		return err
	}
	fmt.Printf("ready Watermill %s with watermill-sql %s\n", version("watermill"), version("watermill-sql/v4"))
	for message := range messages {
		broker.add(message)
		// This only asks for the next message. Progress is stored after flushBeforeAck has heard from the broker.
		message.Ack()
	}
	return errors.New("the subscription ended")
}

func version(module string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range build.Deps {
			if dependency.Path == "github.com/ThreeDotsLabs/"+module {
				return dependency.Version
			}
		}
	}
	return "unknown"
}
