// Package gitmirror owns all that agentd does with git: it keeps one bare mirror of each repository, makes workers'
// checkouts from it, saves what they leave, and does the controller's git tasks. It knows nothing of peers or runtimes.
//
// Only the commands that reach a remote see the host's git configuration and login. No git command is ever pointed at
// a folder that a worker has had: Save reads the files itself, and gives git copies.
package gitmirror

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Mirrors holds the mirrors of one host. It is safe for concurrent use, but only one may use a folder at a time.
type Mirrors struct {
	dir          string
	stallTimeout time.Duration

	mu    sync.Mutex
	byDir map[string]*mirror
}

// Open returns the mirrors under dir. It touches nothing: a mirror is made when its remote is first read.
func Open(dir string) *Mirrors {
	// Git runs in many folders, so its paths must be absolute. Without a working folder, the first use fails anyway.
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Mirrors{dir: dir, stallTimeout: 2 * time.Minute, byDir: map[string]*mirror{}}
}

// mirror returns the mirror of a URL, which need not be on disk yet.
func (m *Mirrors) mirror(url string) *mirror {
	m.mu.Lock()
	defer m.mu.Unlock()
	dir := filepath.Join(m.dir, digest(url)+".git")
	if m.byDir[dir] == nil {
		m.byDir[dir] = newMirror(dir, url, m.stallTimeout)
	}
	return m.byDir[dir]
}

// digest returns a name for a file or a ref that stands for any text.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}

// RemoteError says why a remote could not be used, in git's words where it has any. It holds no credential.
type RemoteError struct {
	Message string
	// Missing is true if the remote was read, and lacks the commit that was to be checked out.
	Missing bool
}

func (e *RemoteError) Error() string { return e.Message }

func remoteErrorf(format string, args ...any) error {
	return &RemoteError{Message: fmt.Sprintf(format, args...)}
}

// Check returns an error unless git is on PATH and new enough.
func Check(ctx context.Context) error {
	// This version brought `merge-tree --write-tree`.
	const needMajor, needMinor = 2, 38
	cmd := exec.CommandContext(ctx, "git", "version")
	cmd.Env = localEnv()
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("this host needs git %d.%d or later: %w", needMajor, needMinor, err)
	}
	var major, minor int
	_, err = fmt.Sscanf(string(out), "git version %d.%d", &major, &minor)
	if err != nil || major < needMajor || major == needMajor && minor < needMinor {
		return fmt.Errorf("this host needs git %d.%d or later, and has %q", needMajor, needMinor, strings.TrimSpace(string(out)))
	}
	return nil
}
