package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
)

// repository is a bare one on the lab's disk.
type repository struct {
	lab  *lab
	path string
}

// newRepository makes one whose main has one commit, of that many text files of 2 kB, 50 to a folder.
func (l *lab) newRepository(files int) repository {
	r := repository{l, l.newFolder()}
	r.git("", "init", "--bare", "--initial-branch=main")
	var stream strings.Builder
	stream.WriteString("commit refs/heads/main\ncommitter Bench <bench@example.com> 1893456000 +0000\ndata 5\nStart\n")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range files {
		fmt.Fprintf(&stream, "M 644 inline src/%d/%d.txt\ndata <<END\n", i/50, i)
		for range 64 {
			fmt.Fprintf(&stream, "const value = %016x;\n", random.Uint64())
		}
		stream.WriteString("END\n")
	}
	r.git(stream.String(), "fast-import", "--quiet")
	return r
}

// git runs a command in the repository, and returns the words that it printed.
func (r repository) git(input string, args ...string) []string {
	cmd := exec.CommandContext(r.lab.ctx, "git", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stdin, cmd.Stderr = r.path, strings.NewReader(input), &stderr
	out, err := cmd.Output()
	expect(err == nil, "git %s: %v: %s", strings.Join(args, " "), err, &stderr)
	return strings.Fields(string(out))
}

// newFolder makes an empty one for the current experiment.
func (l *lab) newFolder() string {
	dir := must(os.MkdirTemp(l.dir, "folder-"))
	l.later(func() { _ = os.RemoveAll(dir) })
	return dir
}
