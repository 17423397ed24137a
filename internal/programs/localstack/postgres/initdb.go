package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

const stagePrefix = "init-"

// initData makes the data in a staging folder and moves it into place when it is
// whole, so that an interruption leaves nothing to repair.
func (s *Server) initData(ctx context.Context) error {
	s.cfg.notify("setting up PostgreSQL %d in %s", s.programs.major, s.folder)
	s.folder.removeStages()
	defer s.folder.removeStages()

	// The name is new each time, because the initdb of a killed process may still be writing to the last one.
	stage, err := os.MkdirTemp(string(s.folder), stagePrefix)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(stage, passwordFile), []byte(rand.Text()), 0o600); err != nil {
		return err
	}
	if err := s.account.chown(stage); err != nil {
		return err
	}
	if err := s.initdb(ctx, stage); err != nil {
		return s.folder.withLog(fmt.Errorf("set up PostgreSQL: %w", err))
	}
	if err := os.Rename(filepath.Join(stage, passwordFile), filepath.Join(stage, "data", passwordFile)); err != nil {
		return err
	}
	if err := os.Remove(s.folder.data()); err != nil && !errors.Is(err, fs.ErrNotExist) { // empty, if it is there
		return err
	}
	return os.Rename(filepath.Join(stage, "data"), s.folder.data())
}

func (s *Server) initdb(ctx context.Context, stage string) error {
	dir, err := os.Open(stage)
	if err != nil {
		return err
	}
	defer dir.Close()
	log, err := s.folder.newLog()
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := s.account.command(ctx, s.programs.initdb(),
		"--username", superuser, "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C")
	childPath := s.account.passDir(cmd, dir)
	cmd.Args = append(cmd.Args, "--pgdata", filepath.Join(childPath, "data"), "--pwfile", filepath.Join(childPath, passwordFile))
	if s.cfg.Settings["fsync"] == "off" {
		cmd.Args = append(cmd.Args, "--no-sync")
	}
	cmd.Stderr = log
	p, err := spawn(cmd)
	if err != nil {
		return err
	}
	<-p.exited
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !cmd.ProcessState.Success() {
		return fmt.Errorf("%s: %s", cmd.Path, cmd.ProcessState)
	}
	return nil
}

// removeStages clears away unfinished data. It ignores errors, because a
// staging folder that is left does no harm.
func (f folder) removeStages() {
	entries, _ := os.ReadDir(string(f))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), stagePrefix) {
			_ = os.RemoveAll(f.path(entry.Name()))
		}
	}
}
