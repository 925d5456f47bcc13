package main

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"

	mysqldriver "github.com/go-sql-driver/mysql"
	_ "github.com/lib/pq"
)

// database is a primary whose commits wait for a replica, until that is promoted.
type database struct {
	name             string
	primary, replica server
	plaintext        string // The URL's parameter for it.
	wakeUp           string // outboxctl's option for following its log.
	open             func(*url.URL) *sql.DB
	follow           func(replica *sql.DB, primary *url.URL)
	promote          func(replica *sql.DB)

	url *url.URL
	db  *sql.DB
}

func mysql() *database {
	check(mysqldriver.SetLogger(&mysqldriver.NopLogger{}))
	return &database{
		name: "mysql", primary: "mysql-primary", replica: "mysql-replica",
		plaintext: "ssl-mode=disabled", wakeUp: "--binlog",
		open: func(u *url.URL) *sql.DB {
			return must(sql.Open("mysql", fmt.Sprintf("%s@tcp(%s)%s?interpolateParams=true", u.User, u.Host, u.Path)))
		},
		follow: func(replica *sql.DB, primary *url.URL) {
			password, _ := primary.User.Password()
			must(replica.Exec("SET GLOBAL read_only = ON"))
			must(replica.Exec("CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = "+primary.Port()+
				", SOURCE_USER = ?, SOURCE_PASSWORD = ?, SOURCE_SSL = 1, SOURCE_AUTO_POSITION = 1, "+
				"SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 0", primary.User.Username(), password))
			must(replica.Exec("START REPLICA"))
		},
		promote: func(replica *sql.DB) {
			must(replica.Exec("STOP REPLICA IO_THREAD"))
			await("the replica to apply what it has", func() error {
				return holds(replica, "SELECT COUNT(*) > 0 FROM performance_schema.threads "+
					"WHERE name = 'thread/sql/replica_sql' AND processlist_state LIKE '%has read all relay log%' "+
					"AND GTID_SUBSET((SELECT received_transaction_set "+
					"FROM performance_schema.replication_connection_status), @@gtid_executed)")
			})
			for _, statement := range []string{"STOP REPLICA", "RESET REPLICA ALL", "SET GLOBAL read_only = OFF"} {
				must(replica.Exec(statement))
			}
		},
	}
}

func postgres() *database {
	return &database{
		name: "postgres", primary: "postgres-primary", replica: "postgres-replica",
		plaintext: "sslmode=disable", wakeUp: "--listen-notify",
		open:    func(u *url.URL) *sql.DB { return must(sql.Open("postgres", u.String()+"?sslmode=disable")) },
		follow:  func(*sql.DB, *url.URL) {}, // It starts as a copy that does.
		promote: func(replica *sql.DB) { check(holds(replica, "SELECT pg_promote(true, 300)")) },
	}
}

func holds(db *sql.DB, query string) error {
	var answer bool
	if err := db.QueryRow(query).Scan(&answer); err != nil || answer {
		return err
	}
	return errors.New("not so: " + query)
}

func (d *database) start() {
	d.primary.control("start")
	d.replica.control("start")
	d.url = d.primary.url()
	d.db = d.open(d.url)
	d.follow(d.open(d.replica.url()), d.url)
}

func (d *database) failOver() {
	d.primary.control("kill")
	d.primary = d.replica
	d.url = d.primary.url()
	d.db = d.open(d.url)
	d.promote(d.db)
}

// catchUp returns once every row that is there now has been marked.
func (d *database) catchUp() {
	var last int64
	await(d.name, func() error { return d.db.QueryRow("SELECT COALESCE(MAX(id), 0) FROM outbox_messages").Scan(&last) })
	await("the outbox on "+d.name, func() error {
		return holds(d.db, fmt.Sprintf(
			"SELECT NOT EXISTS (SELECT 1 FROM outbox_messages WHERE status = 'PENDING' AND id + 0 <= %d)", last))
	})
}

func (d *database) transfers(visit func(transfer)) {
	rows := must(d.db.Query("SELECT account, first_version, last_version, token FROM transfers"))
	for rows.Next() {
		var t transfer
		check(rows.Scan(&t.account, &t.firstVersion, &t.lastVersion, &t.token))
		visit(t)
	}
	check(rows.Err())
}
