package docker

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/agentd/output"
	"github.com/heddle-run/heddle/internal/testkit"
)

func FuzzAUsersOwnerComesFromItsNumberOrTheAccounts(f *testing.F) {
	f.Add("node:staff", "root:x:0:0::/root:/bin/sh\nnode:x:1000:1001::/home/node:/bin/sh\n", "staff:x:50:\n")
	f.Add("1000", "short:x\nnode:x:1000\n", "")
	f.Add("00", "", "")
	f.Fuzz(func(t *testing.T, user, passwd, groups string) {
		found, err := lookUpOwner(user, passwd, groups)
		if err != nil {
			return
		}
		for _, id := range []int{found.uid, found.gid} {
			if id != 0 && !strings.Contains(user+" "+passwd+" "+groups, strconv.Itoa(max(id, -id))) {
				t.Errorf("the id %d is in none of them", id)
			}
		}
	})
}

func FuzzReadingALogAgainRepeatsAndLosesNothing(f *testing.F) {
	f.Add("one\ns3c|ret\n|two\n", uint8(1))
	f.Add(strings.Repeat("x", checkpointEvery)+"\n|a\n|s3cret\n|b", uint8(3))
	f.Fuzz(func(t *testing.T, log string, readFirst uint8) {
		lines := strings.Split(log, "|")
		// read gives a new replay the first n lines of the log, as an agentd does that is then restarted.
		read := func(dir string, n int) *replay {
			spool := testkit.Must(output.Spool(dir).Append())
			t.Cleanup(func() { spool.Close() })
			r := newReplay(dir, spool, "", []string{"s3cret"})
			for i, line := range lines[:n] {
				testkit.Must(fmt.Fprint([]*stream{r.stdout, r.stderr}[len(line)%2], time.Unix(int64(i+1), 0).UTC().Format(time.RFC3339Nano)+" "+line))
			}
			return r
		}
		spooled := func(dir string) []byte {
			testkit.Must(read(dir, len(lines)).end(0))
			return testkit.Must(output.Spool(dir).Read(0, testkit.Must(output.Spool(dir).End())))
		}
		restarted := t.TempDir()
		read(restarted, min(int(readFirst), len(lines)))
		if got, want := spooled(restarted), spooled(t.TempDir()); !bytes.Equal(got, want) {
			t.Errorf("after a restart %.200q, and without one %.200q", got, want)
		}
	})
}
