package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const lease = 2 * time.Second

// service is a database with its writer and its relays. Each of those has a link of its own to the database.
type service struct {
	database *database
	writer   writer
	relays   []*program
	holder   *program // The relay that had the lease when this round began.
}

type writer struct {
	*program
	committed, unknown, blocked atomic.Int64
}

// program must not end unless it is told to.
type program struct {
	name    string
	command []string
	link    *link
	onLine  func(string)

	process *os.Process
	doomed  atomic.Bool
	ended   chan error
}

func (p *program) start() {
	command := exec.Command(p.command[0], p.command[1:]...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	logFile := must(os.OpenFile(scratchFile(p.name+".log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	command.Stderr = logFile
	lines := bufio.NewScanner(must(command.StdoutPipe()))
	check(command.Start())
	check(logFile.Close())
	p.process, p.ended = command.Process, make(chan error)
	p.doomed.Store(false)
	go func() {
		for lines.Scan() {
			p.onLine(lines.Text())
		}
		err := command.Wait()
		if !p.doomed.Load() {
			log.Panicf("%s ended by itself: %v", p.name, err)
		}
		p.ended <- err
	}()
}

func (p *program) end(signal syscall.Signal) error {
	p.doomed.Store(true)
	check(p.process.Signal(signal))
	select {
	case err := <-p.ended:
		return err
	case <-time.After(15 * time.Second):
		log.Panicf("%s took three times its deadline to stop", p.name)
		return nil
	}
}

func (p *program) killAndRestart(length time.Duration) {
	_ = p.end(syscall.SIGKILL)
	time.Sleep(length)
	p.start()
}

func (p *program) stopAndRestart(length time.Duration) {
	check(p.end(syscall.SIGTERM))
	time.Sleep(length)
	p.start()
}

func (w *writer) hear(line string) {
	switch word, rest, _ := strings.Cut(line, " "); word {
	case "committed":
		w.committed.Add(must(strconv.ParseInt(rest, 10, 64)))
	case "unknown":
		w.unknown.Add(1)
	default:
		w.blocked.Add(1)
		log.Printf("%s: %s", w.name, line)
	}
}

func (s *service) start(settings settings, brokers []*broker) {
	d := s.database
	outboxctl := filepath.Join(settings.programs, "outboxctl")
	s.createTables(outboxctl)

	// One relay has TLS and follows the log. The other polls, in plaintext, where a link can see its commits.
	for i, plain := range []bool{false, true} {
		relay := &program{name: fmt.Sprintf("%s-relay-%d", d.name, i+1), link: newLink(freeAddress(), d.url.Host)}
		relay.command = []string{outboxctl, "relay", "--lease", lease.String(), "--retention", "30s", "--db"}
		if plain {
			relay.command = append(relay.command, relay.link.through(*d.url)+"?"+d.plaintext)
		} else {
			relay.command = append(relay.command, relay.link.through(*d.url), d.wakeUp)
		}
		for _, b := range brokers {
			relay.command = append(relay.command, "--route", destination(b.name)+"="+b.link.through(*b.url))
		}
		relay.start()
		s.relays = append(s.relays, relay)
	}

	link := newLink(freeAddress(), d.url.Host)
	s.writer.program = &program{name: d.name + "-writer", link: link, onLine: s.writer.hear, command: []string{
		filepath.Join(settings.programs, "chaos_writer"), d.name, link.through(*d.url) + "?" + d.plaintext,
		strconv.Itoa(accounts), strconv.Itoa(settings.rate)}}
	for _, name := range brokerNames {
		s.writer.command = append(s.writer.command, destination(name))
	}
	s.writer.start()
}

func (s *service) createTables(outboxctl string) {
	d := s.database
	migrate := exec.Command(outboxctl, "migrate", "--db", d.url.String())
	if d.name == "postgres" {
		migrate.Args = append(migrate.Args, d.wakeUp)
	}
	if output, err := migrate.CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, output)
	}
	must(d.db.Exec("CREATE TABLE accounts (id INT PRIMARY KEY, version BIGINT NOT NULL)"))
	must(d.db.Exec("CREATE TABLE transfers (account INT, first_version BIGINT, last_version BIGINT, token BIGINT, " +
		"PRIMARY KEY (account, first_version))"))
	rows := make([]string, accounts)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, 0)", i)
	}
	must(d.db.Exec("INSERT INTO accounts VALUES " + strings.Join(rows, ", ")))
}

func (s *service) findHolder() {
	await("a lease holder", func() error {
		var name string
		err := s.database.db.QueryRow("SELECT lease_holder FROM outbox_messages_state").Scan(&name)
		for _, relay := range s.relays {
			if strings.Contains(name, fmt.Sprintf(":%d:", relay.process.Pid)) {
				s.holder = relay
				return nil
			}
		}
		return errors.Join(err, errors.New("the lease is with "+name))
	})
}

func (s *service) programs() []*program { return append([]*program{s.writer.program}, s.relays...) }

func (s *service) failOver(time.Duration) {
	s.database.failOver()
	for _, p := range s.programs() {
		p.link.leadTo(s.database.url.Host)
	}
}

// catchUp first waits for a commit, since an outbox that nobody writes to proves nothing.
func (s *service) catchUp() {
	before := s.writer.committed.Load()
	await(s.writer.name, func() error {
		if s.writer.committed.Load() == before {
			return errors.New("it commits nothing")
		}
		return nil
	})
	s.database.catchUp()
}

func (s *service) finish() {
	_ = s.writer.end(syscall.SIGKILL)
	// The server may still be at its last commits, which hold the lock on their accounts.
	await("the last commits", func() error {
		_, err := s.database.db.Exec("UPDATE accounts SET version = version")
		return err
	})
	s.database.catchUp()
	for _, relay := range s.relays {
		check(relay.end(syscall.SIGTERM))
	}
}
