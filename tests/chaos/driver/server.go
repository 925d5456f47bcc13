package main

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// server is one of those that tools/dev/server controls.
type server string

func (s server) control(action string, arguments ...string) string {
	command := exec.Command(os.Getenv("OUTBOX_SERVER_SCRIPT"), append([]string{action, string(s)}, arguments...)...)
	command.Stderr = os.Stderr
	return strings.TrimSpace(string(must(command.Output())))
}

func (s server) url(listener ...string) *url.URL {
	return must(url.Parse(s.control("url", listener...)))
}

func scratchFile(names ...string) string {
	return filepath.Join(append([]string{os.Getenv("OUTBOX_SERVERS")}, names...)...)
}

// outage ends the server by "stop" or "kill", and starts it again.
func (s server) outage(action string) func(time.Duration) {
	return func(length time.Duration) {
		s.control(action)
		time.Sleep(length / 4)
		s.control("start")
	}
}

func (s server) freeze(length time.Duration) {
	freeze(must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(scratchFile(string(s), "pid"))))))), length)
}

// freeze takes in the children, since PostgreSQL has one for each connection.
func freeze(pid int, length time.Duration) {
	check(syscall.Kill(pid, syscall.SIGSTOP))
	frozen := []int{pid}
	for _, word := range strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", pid))))) {
		// It may have ended just now.
		if child := must(strconv.Atoi(word)); syscall.Kill(child, syscall.SIGSTOP) == nil {
			frozen = append(frozen, child)
		}
	}
	time.Sleep(length)
	for _, each := range frozen {
		_ = syscall.Kill(each, syscall.SIGCONT)
	}
}
