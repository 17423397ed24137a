package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

var (
	scriptLine = regexp.MustCompile(`(?m)^[ \t>]*@(\w+) +(.*?)\r?$`)
	condition  = regexp.MustCompile(`^\[(!?)(\w+)=?([^\]]*)\] *`)
)

func (s *session) follow(task string) {
	prose, scripted := scriptLine.ReplaceAllString(task, ""), false
	for _, line := range scriptLine.FindAllStringSubmatch(task, -1) {
		if line[1] != role() {
			continue
		}
		scripted = true
		if step, ok := s.applies(line[2], prose); ok {
			s.take(step)
		}
	}
	if !scripted {
		s.take("write " + cmp.Or(os.Getenv("HEDDLE_BEAD_ID"), "work") + ".txt done")
		s.take("say I wrote the file.")
	}
}

// applies returns a line's step, and whether its conditions hold.
func (s *session) applies(line, prose string) (step string, ok bool) {
	step = line
	for match := condition.FindStringSubmatch(step); match != nil; match = condition.FindStringSubmatch(step) {
		var holds bool
		switch value := match[3]; match[2] {
		case "attempt":
			holds = os.Getenv("HEDDLE_ATTEMPT") == value
		case "bead":
			holds = os.Getenv("HEDDLE_BEAD_ID") == value
		case "has":
			holds = strings.Contains(prose, value)
		case "sh":
			_, exitCode := s.shell(value)
			holds = exitCode == 0
		case "once":
			holds = isFirstTime(line)
		default:
			check(fmt.Errorf("there is no condition %q", match[2]))
		}
		if holds == (match[1] == "!") {
			return "", false
		}
		step = step[len(match[0]):]
	}
	return step, true
}

func isFirstTime(line string) bool {
	dir := os.Getenv("CODERTEST_LEDGER")
	if dir == "" {
		check(errors.New("[once] needs CODERTEST_LEDGER"))
	}
	err := os.Mkdir(filepath.Join(dir, fmt.Sprintf("once-%.8x", sha256.Sum256([]byte(os.Getenv("HEDDLE_BEAD_ID")+role()+line)))), 0o777)
	if errors.Is(err, fs.ErrExist) {
		return false
	}
	check(err)
	return true
}

func (s *session) take(step string) {
	verb, rest, _ := strings.Cut(step, " ")
	switch verb {
	case "say":
		s.tool.say(strings.ReplaceAll(rest, `\n`, "\n"))
	case "write":
		path, text, _ := strings.Cut(rest, " ")
		path, text = os.ExpandEnv(path), strings.ReplaceAll(text, `\n`, "\n")+"\n"
		check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
		s.tool.wrote(path, text)
	case "no-change":
		s.take(`write $HEDDLE_RESULT_FILE {"noChange": true}`)
	case "run":
		s.tool.running(rest)
		output, exitCode := "This command requires approval", 1
		if s.tool.allows(rest) {
			output, exitCode = s.shell(rest)
		}
		s.tool.ran(rest, output, exitCode)
	case "sh":
		s.shell(rest)
	case "cost":
		var cost float64
		_, err := fmt.Sscan(rest, &cost)
		check(err)
		s.used.cost += cost
		if c, ok := s.tool.(*claude); ok && c.budget > 0 && s.used.cost >= c.budget {
			s.end(ending{kind: capped})
		}
	case "tokens":
		var input, output int64
		_, err := fmt.Sscan(rest, &input, &output)
		check(err)
		s.used.input += input
		s.used.output += output
	case "sleep":
		s.wait(func() { time.Sleep(duration(rest)) })
	case "hang":
		s.take("sleep 24h")
	case "stop":
		s.end(ending{})
	case "rate-limit":
		s.end(ending{kind: limited, reset: duration(cmp.Or(rest, "0s"))})
	case "bad-login":
		s.end(ending{kind: refused})
	case "error":
		s.end(ending{kind: failed, message: rest})
	case "crash":
		die(1, "TypeError: Cannot read properties of undefined")
	default:
		check(fmt.Errorf("there is no step %q", verb))
	}
}

func duration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	check(err)
	return d
}

func (s *session) shell(command string) (output string, exitCode int) {
	cmd := exec.Command("sh", "-c", command)
	s.wait(func() {
		printed, _ := cmd.CombinedOutput() // The exit code tells of a failure.
		output = string(printed)
	})
	return output, cmd.ProcessState.ExitCode()
}
