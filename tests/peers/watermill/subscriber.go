package main

import (
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net/url"
	"strings"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wsql "github.com/ThreeDotsLabs/watermill-sql/v4/pkg/sql"
	"github.com/go-sql-driver/mysql"
)

// openSubscriber takes the schema's name as the topic, so the table is watermill_offsets or watermill_queue.
func openSubscriber(address, schema string, batch int, poll time.Duration, broker sink) (*wsql.Subscriber, error) {
	db, err := openDatabase(address)
	if err != nil {
		return nil, err
	}
	// A deadline costs a timer for each message.
	var noDeadline time.Duration
	config := wsql.SubscriberConfig{AckDeadline: &noDeadline, BackoffManager: backoff{poll}, InitializeSchema: true}
	blob := func(string) string { return "LONGBLOB" }
	switch schema {
	case "offsets":
		// With several writers this can pass a row that has its number but still waits for the reader's gap lock.
		// A new group starts at the first row, so one backlog serves many runs.
		config.ConsumerGroup = watermill.NewULID()
		config.SchemaAdapter = wsql.DefaultMySQLSchema{GeneratePayloadType: blob, SubscribeBatchSize: batch}
		config.OffsetsAdapter = flushBeforeAck{wsql.DefaultMySQLOffsetsAdapter{}, broker}
	case "queue":
		config.SchemaAdapter = wsql.MySQLQueueSchema{GeneratePayloadType: blob, SubscribeBatchSize: batch}
		// The column acked has no index, so every read would scan the rows that were kept.
		config.OffsetsAdapter = flushBeforeAck{wsql.MySQLQueueOffsetsAdapter{DeleteOnAck: true}, broker}
	default:
		return nil, fmt.Errorf("--schema is offsets or queue, not %q", schema)
	}
	return wsql.NewSubscriber(wsql.BeginnerFromStdSQL(db), config, errorsOnly{})
}

func openDatabase(address string) (*sql.DB, error) {
	parts, err := url.Parse(address)
	if err != nil || parts.Scheme != "mysql" || parts.Port() == "" {
		return nil, errors.New("--db is mysql://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	config := mysql.NewConfig()
	config.Net, config.Addr, config.DBName = "tcp", parts.Host, strings.TrimPrefix(parts.Path, "/")
	config.User = parts.User.Username()
	config.Passwd, _ = parts.User.Password()
	// Otherwise every statement is prepared, run and closed.
	config.InterpolateParams = true
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// flushBeforeAck lets a batch be pipelined and still be delivered at least once.
type flushBeforeAck struct {
	wsql.OffsetsAdapter
	broker sink
}

func (a flushBeforeAck) AckMessageQuery(params wsql.AckMessageQueryParams) (wsql.Query, error) {
	if err := a.broker.flush(); err != nil {
		return wsql.Query{}, err
	}
	return a.OffsetsAdapter.AckMessageQuery(params)
}

// ConsumedMessageQuery drops an optional write for each message, which only detects a rival in the same group.
func (flushBeforeAck) ConsumedMessageQuery(wsql.ConsumedMessageQueryParams) (wsql.Query, error) {
	return wsql.Query{}, nil
}

// backoff ends the program where Watermill's own would retry, so that a broken run cannot pass for a slow one.
type backoff struct{ poll time.Duration }

func (b backoff) HandleError(_ watermill.LoggerAdapter, idle bool, err error) time.Duration {
	const deadlock = 1213
	var refusal *mysql.MySQLError
	if err != nil && !(errors.As(err, &refusal) && refusal.Number == deadlock) {
		log.Fatal(err)
	}
	if idle {
		return b.poll
	}
	return 0
}

// errorsOnly spares the copy of its fields that Watermill's own logger makes for each message.
type errorsOnly struct{ watermill.NopLogger }

func (errorsOnly) Error(text string, err error, _ watermill.LogFields) {
	log.Printf("%s: %v", text, err)
}

func (l errorsOnly) With(watermill.LogFields) watermill.LoggerAdapter { return l }
