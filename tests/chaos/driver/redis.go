package main

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// newRedis syncs its append-only file before each reply.
func newRedis() *broker {
	b := startBroker("redis")
	b.link = newLink(freeAddress(), b.url.Host)
	client := redis.NewClient(&redis.Options{Addr: b.url.Host, ReadTimeout: patience})
	ctx := context.Background()
	b.fill = func(length time.Duration) {
		check(client.ConfigSet(ctx, "maxmemory", "1").Err())
		time.Sleep(length)
		check(client.ConfigSet(ctx, "maxmemory", "0").Err())
	}
	b.read = func(visit func(string, []byte)) {
		for from := "-"; ; {
			page := must(client.XRangeN(ctx, destination(b.name), from, "+", 5000).Result())
			if len(page) == 0 {
				return
			}
			for _, entry := range page {
				visit(entry.Values["id"].(string), []byte(entry.Values["payload"].(string)))
				from = "(" + entry.ID
			}
		}
	}
	return b
}
