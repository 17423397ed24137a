package docker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/agentd/output"
)

const (
	// followAfter spares a short-lived container a stream, and paces new tries of a broken one.
	followAfter = 700 * time.Millisecond
	// markFile, in a peer's folder, holds a mark that moves on with every markEvery bytes.
	markFile  = "mark.json"
	markEvery = 16 << 10
	// pieceSize is where the engine cuts a long line.
	pieceSize = 16 << 10
)

// Watch implements host.Runtime.
func (r *Runtime) Watch(ctx context.Context, peer host.Peer) {
	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	following.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(followAfter):
			}
			if running, err := r.find(ctx, peer); err == nil {
				_ = r.copyOutput(ctx, peer, running, true) // Collect makes up for what this misses
			}
		}
	})
	exited, failed := r.api.ContainerWait(ctx, Name(peer), container.WaitConditionNotRunning)
	select {
	case <-exited:
	case err := <-failed:
		r.Log.Debug("a wait ended", "peer", peer.ID, "error", err)
	}
}

// copyOutput brings the spool up to date with the container's log, and with follow keeps it so.
func (r *Runtime) copyOutput(ctx context.Context, peer host.Peer, made container.InspectResponse, follow bool) error {
	spool, err := output.Spool(peer.Dir).Append()
	if err != nil {
		return fmt.Errorf("%w: %w", host.ErrOutputLost, err)
	}
	defer spool.Close()
	// Not Since: the two streams' times are not quite in order, and it would drop lines from the middle.
	log, err := r.api.ContainerLogs(ctx, made.ID, container.LogsOptions{ShowStdout: true, ShowStderr: true, Timestamps: true, Follow: follow})
	if err != nil {
		return err
	}
	defer log.Close()
	replay := newReplay(peer.Dir, spool, secrets(made))
	source := &watchedReader{Reader: log}
	_, err = stdcopy.StdCopy(replay.stdout, replay.stderr, source)
	if source.broke != nil {
		return source.broke
	}
	if !follow {
		err = errors.Join(err, replay.stdout.masker.Flush(), replay.stderr.masker.Flush())
	}
	if err != nil {
		return fmt.Errorf("%w: %w", host.ErrOutputLost, err)
	}
	return nil
}

// watchedReader tells a broken connection, which is worth another try, from a broken log.
type watchedReader struct {
	io.Reader
	broke error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.broke = err
	}
	return n, err
}

// mark ties the engine's log, which has times and loses its start, to the spool, which has positions.
// It is of a line that is later than all before it, and that cuts no secret in two.
type mark struct {
	Time     time.Time `json:"time"`
	Position int64     `json:"position"`
}

// replay reads a container's log from whatever is now its start, and adds to the spool only what is new.
type replay struct {
	path           string
	spool          *output.Writer
	stdout, stderr *stream
	mark           mark
	seeking        bool
	latest         time.Time
}

func newReplay(dir string, spool *output.Writer, secrets []string) *replay {
	r := &replay{path: filepath.Join(dir, markFile), spool: spool}
	r.stdout = &stream{replay: r, masker: output.NewMasker(spool, secrets)}
	r.stderr = &stream{replay: r, masker: output.NewMasker(spool, secrets)}
	if r.seeking = journal.Read(r.path, &r.mark) == nil; !r.seeking {
		spool.Rewind(0)
	}
	return r
}

// stream takes one line of the log with each Write, as stdcopy gives them.
type stream struct {
	*replay
	masker *output.Masker
	// midLine means that the last Write was a piece of a long line, with more to come.
	midLine bool
}

// settled reports whether a replay that began here would give the same bytes.
func (s *stream) settled() bool { return !s.midLine && !s.masker.Holding() }

func (s *stream) Write(line []byte) (int, error) {
	stamp, text, _ := bytes.Cut(line, []byte(" "))
	at, err := time.Parse(time.RFC3339Nano, string(stamp))
	if err != nil {
		return 0, fmt.Errorf("a line of the engine's log has no time: %w", err)
	}
	if s.seeking {
		if at.Before(s.mark.Time) {
			return len(line), nil
		}
		// If the marked line has rotated away, all that is left counts as new.
		s.seeking = false
		if at.Equal(s.mark.Time) {
			s.spool.Rewind(s.mark.Position)
		} else if err := s.spool.NoteGap("an unknown amount", "the engine's own log rotated before it was read"); err != nil {
			return 0, err
		}
	}
	if at.After(s.latest) {
		s.latest = at
		s.moveMark()
	}
	if s.midLine && !endsLine(text) && len(text) < pieceSize {
		text = append(slices.Clip(text), '\n') // engine 20.10 drops it from a long line's last piece
	}
	s.midLine = !endsLine(text)
	_, err = s.masker.Write(text)
	return len(line), err
}

func endsLine(text []byte) bool { return bytes.HasSuffix(text, []byte("\n")) }

func (r *replay) moveMark() {
	due := r.mark.Time.IsZero() || r.spool.Position() >= r.mark.Position+markEvery
	if !due || !r.stdout.settled() || !r.stderr.settled() {
		return
	}
	r.mark = mark{Time: r.latest, Position: r.spool.Position()}
	// Not durable, being written often: without it a replay starts from position 0, which repeats nothing.
	if text, err := json.Marshal(r.mark); err == nil {
		_ = os.WriteFile(r.path, text, 0o600)
	}
}
