package localstack

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// Home is the absolute path of the folder that a stack lives in. It holds:
//
//	admin-token   the controller's
//	stack.json    where the stack is, and what the next start must know
//	stack.log     the controller's and the agents' log
//	*.lock        held by the command that owns the stack, by its guests, and by one that waits to own it
//	postgres/     all projects, beads and runs
//	agents/       the agents' journals, and the folders of running workers
type Home string

// FindHome returns HEDDLE_HOME, else a folder among the user's data.
func FindHome() (Home, error) {
	dir := os.Getenv("HEDDLE_HOME")
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("set HEDDLE_HOME to a folder for the local stack: %w", err)
		}
		dir = filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(user, ".local", "share")), "heddle")
	}
	dir, err := filepath.Abs(dir)
	return Home(dir), err
}

// Exists reports whether the local stack has ever been started.
func Exists() bool {
	home, err := FindHome()
	if err == nil {
		_, err = os.Stat(home.TokenPath())
	}
	return err == nil
}

func (h Home) path(names ...string) string { return filepath.Join(string(h), filepath.Join(names...)) }

// TokenPath is the file that holds the admin token.
func (h Home) TokenPath() string { return h.path("admin-token") }

// LogPath is the file that the controller and the agents log to.
func (h Home) LogPath() string { return h.path("stack.log") }

func (h Home) unusable(cause error) error {
	return fmt.Errorf("the local stack cannot use its folder (HEDDLE_HOME): %w", cause)
}

func (h Home) token() (string, error) {
	text, err := os.ReadFile(h.TokenPath())
	return strings.TrimSpace(string(text)), err
}

// makeToken returns the token that is there, or a new one.
func (h Home) makeToken() (string, error) {
	token, err := h.token()
	if token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token = rand.Text()
	return token, renameio.WriteFile(h.TokenPath(), []byte(token+"\n"), 0o600, renameio.WithTempDir(string(h)))
}

// maxLogBytes is the size past which a start rotates the log. One older file is kept.
const maxLogBytes = 8 << 20

func (h Home) openLog() (*os.File, error) {
	if info, err := os.Stat(h.LogPath()); err == nil && info.Size() > maxLogBytes {
		if err := os.Rename(h.LogPath(), h.LogPath()+".1"); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(h.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// record is stack.json. Only the stack's owner writes it.
type record struct {
	// Owner is the zero value unless the stack takes guests.
	Owner Owner `json:"owner,omitzero"`
	// Address is kept, since workers that outlive a killed stack go on calling it.
	Address string `json:"address"`
	// UpAddress is where `heddle up` last listened.
	UpAddress string `json:"upAddress,omitempty"`
	// Drained lists the agents that a shutdown disabled, until it has enabled them again.
	Drained []string `json:"drained,omitempty"`
	// Join is the token that lets other hosts join.
	Join joinToken `json:"join,omitzero"`
}

// Owner is the process that a stack runs in.
type Owner struct {
	PID     int     `json:"pid"`
	Purpose Purpose `json:"purpose"`
	// Working is true once its agents are online.
	Working bool `json:"working"`
	// Version is that of its program. An early one recorded none.
	Version string `json:"version"`
}

func (o Owner) String() string {
	if o.Purpose == Command {
		return fmt.Sprintf("another heddle command (pid %d)", o.PID)
	}
	return fmt.Sprintf("`heddle %s` (pid %d)", o.Purpose, o.PID)
}

// read gives the zero value for a file that is missing or damaged: a start needs nothing in it.
func (h Home) read() (r record) {
	text, _ := os.ReadFile(h.path("stack.json"))
	if json.Unmarshal(text, &r) != nil {
		return record{}
	}
	return r
}

func (h Home) update(change func(*record)) error {
	r := h.read()
	change(&r)
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(h.path("stack.json"), append(text, '\n'), 0o600, renameio.WithTempDir(string(h)))
}
