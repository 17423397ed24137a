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
	// followAfter is the delay before a log is followed. It saves opening a stream for a short-lived container, and
	// spaces out the retries of a broken stream.
	followAfter = 700 * time.Millisecond
	// checkpointFile, in a peer's folder, holds a checkpoint, which advances after every checkpointEvery bytes.
	checkpointFile  = "mark.json"
	checkpointEvery = 16 << 10
	// pieceSize is the length at which the engine splits a long line.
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
func (r *Runtime) copyOutput(ctx context.Context, peer host.Peer, ctr container.InspectResponse, follow bool) error {
	spool, err := output.Spool(peer.Dir).Append()
	if err != nil {
		return fmt.Errorf("%w: %w", host.ErrOutputLost, err)
	}
	defer spool.Close()
	// The Since option is not used: the two streams' timestamps are not quite in order, so it would drop lines.
	log, err := r.api.ContainerLogs(ctx, ctr.ID, container.LogsOptions{ShowStdout: true, ShowStderr: true, Timestamps: true, Follow: follow})
	if err != nil {
		return err
	}
	defer log.Close()
	replay := newReplay(peer.Dir, spool, secrets(ctr))
	source := &errorTrackingReader{Reader: log}
	_, err = stdcopy.StdCopy(replay.stdout, replay.stderr, source)
	if source.readErr != nil {
		return source.readErr
	}
	if !follow {
		err = errors.Join(err, replay.stdout.masker.Flush(), replay.stderr.masker.Flush())
	}
	if err != nil {
		return fmt.Errorf("%w: %w", host.ErrOutputLost, err)
	}
	return nil
}

// errorTrackingReader remembers a read error, to distinguish a broken connection, which is worth a retry, from a
// corrupt log.
type errorTrackingReader struct {
	io.Reader
	readErr error
}

func (r *errorTrackingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.readErr = err
	}
	return n, err
}

// checkpoint maps a timestamp in the engine's log, whose start is lost to rotation, to a position in the spool. It is
// only taken at a line that is later than all before it, and where no secret is split in two.
type checkpoint struct {
	Time     time.Time `json:"time"`
	Position int64     `json:"position"`
}

// replay reads a container's log from whatever is now its start, and adds to the spool only what is new.
type replay struct {
	path           string
	spool          *output.Writer
	stdout, stderr *stream
	checkpoint     checkpoint
	seeking        bool
	latest         time.Time
}

func newReplay(dir string, spool *output.Writer, secrets []string) *replay {
	r := &replay{path: filepath.Join(dir, checkpointFile), spool: spool}
	r.stdout = &stream{replay: r, masker: output.NewMasker(spool, secrets)}
	r.stderr = &stream{replay: r, masker: output.NewMasker(spool, secrets)}
	r.seeking = journal.Read(r.path, &r.checkpoint) == nil
	if !r.seeking {
		spool.Rewind(0)
	}
	return r
}

// stream receives stdout or stderr from stdcopy, one line of the log with each Write.
type stream struct {
	replay *replay
	masker *output.Masker
	// midLine means that the last Write was a piece of a long line, with more to come.
	midLine bool
}

// resumable reports whether a replay that began here would give the same bytes.
func (s *stream) resumable() bool { return !s.midLine && !s.masker.Holding() }

func (s *stream) Write(line []byte) (int, error) {
	stamp, text, _ := bytes.Cut(line, []byte(" "))
	at, err := time.Parse(time.RFC3339Nano, string(stamp))
	if err != nil {
		return 0, fmt.Errorf("a line of the engine's log has no time: %w", err)
	}
	r := s.replay
	if r.seeking {
		if at.Before(r.checkpoint.Time) {
			return len(line), nil
		}
		// If the checkpoint's line has rotated away, all that is left counts as new.
		r.seeking = false
		if at.Equal(r.checkpoint.Time) {
			r.spool.Rewind(r.checkpoint.Position)
		} else if err := r.spool.NoteGap("an unknown amount", "the engine's own log rotated before it was read"); err != nil {
			return 0, err
		}
	}
	if at.After(r.latest) {
		r.latest = at
		r.advanceCheckpoint()
	}
	if s.midLine && !endsLine(text) && len(text) < pieceSize {
		text = append(slices.Clip(text), '\n') // engine 20.10 drops it from a long line's last piece
	}
	s.midLine = !endsLine(text)
	_, err = s.masker.Write(text)
	return len(line), err
}

func endsLine(text []byte) bool { return bytes.HasSuffix(text, []byte("\n")) }

func (r *replay) advanceCheckpoint() {
	due := r.checkpoint.Time.IsZero() || r.spool.Position() >= r.checkpoint.Position+checkpointEvery
	if !due || !r.stdout.resumable() || !r.stderr.resumable() {
		return
	}
	r.checkpoint = checkpoint{Time: r.latest, Position: r.spool.Position()}
	// The write is frequent, so it is not synced. If it is lost, a replay starts from position 0, which repeats
	// nothing.
	if text, err := json.Marshal(r.checkpoint); err == nil {
		_ = os.WriteFile(r.path, text, 0o600)
	}
}
