// Standin behaves as the coder that it is named after. Package codertest describes its script.
// It shares no code with Heddle's readers, so that each is a check on the other.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// tool is how one coder speaks.
type tool interface {
	// start checks the command line and the task, and prints the first events.
	start(args []string, task string)
	allows(command string) bool
	say(text string)
	wrote(path, text string)
	running(command string)
	ran(command, output string, exitCode int)
	// end prints the last events, and returns the exit code.
	end(e ending, used spending) int
}

type endKind int

const (
	succeeded endKind = iota
	failed
	limited
	refused
	capped
	interrupted
)

type ending struct {
	kind    endKind
	message string
	reset   time.Duration // of a rate limit, or 0 if that is not known
}

type spending struct {
	cost          float64
	input, output int64
}

var name = filepath.Base(os.Args[0])

// session is one run. Its lock is held except while a step waits, so that a signal ends it between two events.
type session struct {
	sync.Mutex
	tool tool
	used spending
}

func main() {
	s := &session{tool: map[string]tool{"claude": &claude{}, "codex": &codex{}, "gemini": &gemini{}}[name]}
	if s.tool == nil {
		die(2, "name this program claude, codex or gemini")
	}
	if slices.Contains(os.Args, "--version") {
		fmt.Println("0.0.0 (stand-in)")
		return
	}
	task, err := io.ReadAll(os.Stdin)
	check(err)
	s.Lock()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go s.stopOn(signals)
	s.tool.start(os.Args[1:], string(task))
	s.follow(string(task))
	s.end(ending{})
}

func (s *session) stopOn(signals <-chan os.Signal) {
	received := <-signals
	s.Lock()
	if received == syscall.SIGTERM && name != "gemini" {
		os.Exit(128 + int(syscall.SIGTERM))
	}
	s.end(ending{kind: interrupted})
}

func (s *session) end(e ending) { os.Exit(s.tool.end(e, s.used)) }

// wait lets a signal end the run while something slow goes on.
func (s *session) wait(slow func()) {
	s.Unlock()
	defer s.Lock()
	slow()
}

type object = map[string]any

// emit prints an event, with its type first as the tools have it.
func emit(kind string, fields object) {
	rest, err := json.Marshal(fields)
	check(err)
	if len(fields) == 0 {
		fmt.Printf("{\"type\":%q}\n", kind)
		return
	}
	fmt.Printf("{\"type\":%q,%s\n", kind, rest[1:])
}

func role() string { return cmp.Or(os.Getenv("CODERTEST_ROLE"), "coder") }

// record adds the usage that is about to be printed to the ledger, if there is one.
func record(used spending) {
	dir := os.Getenv("CODERTEST_LEDGER")
	if dir == "" {
		return
	}
	syscall.Umask(0)
	file, err := os.OpenFile(filepath.Join(dir, "ledger.jsonl"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	check(err)
	defer file.Close()
	check(json.NewEncoder(file).Encode(object{
		"tool": name, "role": role(), "bead": os.Getenv("HEDDLE_BEAD_ID"), "attempt": os.Getenv("HEDDLE_ATTEMPT"), "peer": os.Getenv("HEDDLE_PEER_ID"),
		"costUsd": used.cost, "inputTokens": used.input, "outputTokens": used.output,
	}))
}

// How many values a flag takes.
const (
	none = iota
	one
	many
)

// flags has the values of each flag that was given. The other arguments are under "".
type flags map[string][]string

// parseFlags returns the flags, and the first one that is unknown or lacks its value.
func parseFlags(args []string, known map[string]int) (given flags, bad string) {
	given = flags{}
	isValue := func() bool { return len(args) > 0 && (args[0] == "-" || !strings.HasPrefix(args[0], "-")) }
	for len(args) > 0 {
		flag, count := "", one
		if !isValue() {
			var ok bool
			flag, args = args[0], args[1:]
			count, ok = known[flag]
			if !ok || count != none && !isValue() {
				return nil, flag
			}
		}
		if count == none {
			given[flag] = []string{"true"}
		}
		for more := count != none; more; more = count == many && isValue() {
			given[flag], args = append(given[flag], args[0]), args[1:]
		}
	}
	return given, ""
}

func (f flags) last(flag string) string {
	if values := f[flag]; len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func die(exitCode int, format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	os.Exit(exitCode)
}

func check(err error) {
	if err != nil {
		die(70, "stand-in: %v", err)
	}
}
