package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const adminToken = "the-admin-token-of-the-bench"

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 20_000, DisableCompression: true}}

// process is a program that runs until its experiment ends.
type process struct{ *exec.Cmd }

func (l *lab) start(program string, env []string, args ...string) process {
	cmd := exec.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &stderr
	check(cmd.Start())
	l.later(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		if err := cmd.Wait(); err != nil || strings.Contains(stderr.String(), "ERROR") || strings.Contains(stderr.String(), "WARN") {
			fmt.Fprintf(os.Stderr, "%s ended with %v, having said:\n%.4000s", program, err, &stderr)
		}
	})
	return process{cmd}
}

// memory returns, in MiB, the process's resident size: VmRSS for now, VmHWM for its peak.
func (p process) memory(field string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]), 64)) / 1024
}

// replica is a running `heddle serve`.
type replica struct {
	process
	*database
	address string
}

// serve starts a replica, and returns once it has answered.
func (d *database) serve(env ...string) *replica {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	check(listener.Close())
	r := &replica{database: d, address: "http://" + listener.Addr().String()}
	program := d.program("heddle")
	if d.profile != "" {
		program = must(os.Executable())
	}
	r.process = d.start(program, append([]string{
		"HEDDLE_DATABASE_URL=" + d.url, "HEDDLE_ADMIN_TOKEN=" + adminToken, "HEDDLE_LISTEN=" + listener.Addr().String(), "BENCH_PROFILE=" + d.profile,
	}, env...), "serve")
	d.await(time.Millisecond, func() bool {
		_, err := r.send(adminToken, http.MethodGet, "/projects", nil)
		return err == nil
	})
	return r
}

func (r *replica) env() []string {
	return []string{"HEDDLE_URL=" + r.address, "HEDDLE_TOKEN=" + adminToken}
}

func (r *replica) send(token, method, path string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(r.ctx, method, r.address+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	resp, err := web.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s", method, path, reply)
	}
	return reply, err
}

// call makes an admin's request, and returns the reply's fields.
func (r *replica) call(method, path, body string) (fields map[string]any) {
	check(json.Unmarshal(must(r.send(adminToken, method, path, []byte(body))), &fields))
	return fields
}
