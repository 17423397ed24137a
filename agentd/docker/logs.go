package docker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/agentd/output"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

const (
	// followAfter is the delay before a log is followed. It saves opening a stream for a short-lived container, and
	// spaces out the retries of a broken stream.
	followAfter = 700 * time.Millisecond
	// checkpointFile, in a peer's folder, holds a checkpoint, which advances after every checkpointEvery bytes.
	checkpointFile  = "mark.json"
	checkpointEvery = 16 << 10
	// coderCheckpointEvery is in bytes of a coder's own output. It is large, since the reader's state may be.
	coderCheckpointEvery = 1 << 20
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
				r.follow(ctx, peer, running)
			}
		}
	})
	exited, failed := r.api.ContainerWait(ctx, Name(peer), container.WaitConditionNotRunning)
	select {
	case <-exited:
	case err := <-failed:
		r.options.Log.Debug("a wait ended", "peer", peer.ID, "error", err)
	}
}

// follow copies a running container's output and tracks its activity, until ctx ends or the connection breaks.
func (r *Runtime) follow(ctx context.Context, peer host.Peer, ctr container.InspectResponse) {
	var listening sync.WaitGroup
	defer listening.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if ctr.Config.Labels[labelActivity] != "" {
		listening.Go(func() { r.trackActivity(ctx, peer, ctr.ID) })
	}
	_, _ = r.copyOutput(ctx, peer, ctr, true) // Collect makes up for what this misses
}

// copyOutput brings the spool up to date with the container's log, and with follow keeps it so. Without follow, it
// returns the report of a coder.
func (r *Runtime) copyOutput(ctx context.Context, peer host.Peer, ctr container.InspectResponse, follow bool) (*coder.Report, error) {
	spool, err := output.Spool(peer.Dir).Append()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", host.ErrOutputLost, err)
	}
	defer spool.Close()
	// The Since option is not used: the two streams' timestamps are not quite in order, so it would drop lines.
	log, err := r.api.ContainerLogs(ctx, ctr.ID, container.LogsOptions{ShowStdout: true, ShowStderr: true, Timestamps: true, Follow: follow})
	if err != nil {
		return nil, err
	}
	defer log.Close()
	replay := newReplay(peer.Dir, spool, coder.Name(ctr.Config.Labels[labelCoder]), secrets(ctr))
	source := &errorTrackingReader{Reader: log}
	_, err = stdcopy.StdCopy(replay.stdout, replay.stderr, source)
	if source.readErr != nil {
		return nil, source.readErr
	}
	var report *coder.Report
	if !follow {
		var endErr error
		report, endErr = replay.end(ctr.State.ExitCode)
		err = errors.Join(err, endErr)
	}
	if err != nil {
		return report, fmt.Errorf("%w: %w", host.ErrOutputLost, err)
	}
	return report, nil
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
// only taken at a line that is later than all before it, and where no secret or line of a coder's is split in two.
type checkpoint struct {
	Time     time.Time `json:"time"`
	Position int64     `json:"position"`
	// Reader is the state of a coder's reader.
	Reader *coder.Reader `json:"reader,omitempty"`
}

// replay reads a container's log from whatever is now its start, and adds to the spool only what is new.
type replay struct {
	path           string
	spool          *output.Writer
	stdout, stderr *stream
	checkpoint     checkpoint
	seeking        bool
	latest         time.Time
	// transcript is nil unless the worker is a coder. It reads with checkpoint.Reader.
	transcript *output.Transcript
	// sinceCheckpoint counts the bytes of the worker's own output.
	sinceCheckpoint int
}

func newReplay(dir string, spool *output.Writer, name coder.Name, secrets []string) *replay {
	r := &replay{path: filepath.Join(dir, checkpointFile), spool: spool}
	r.stdout = &stream{replay: r, out: redact.NewMasker(spool, secrets)}
	r.stderr = &stream{replay: r, out: redact.NewMasker(spool, secrets)}
	r.seeking = journal.Read(r.path, &r.checkpoint) == nil
	if !r.seeking {
		r.checkpoint = checkpoint{}
		spool.Rewind(0)
	}
	if name.Tool() != nil {
		r.checkpoint.Reader = cmp.Or(r.checkpoint.Reader, coder.NewReader(name))
		r.transcript = output.NewTranscript(dir, spool, r.checkpoint.Reader, secrets)
		r.stdout.out, r.stderr.out = r.transcript.Stdout, r.transcript.Stderr
	}
	return r
}

// end passes on what is held back of an ended container's output. The report is nil unless the worker is a coder.
func (r *replay) end(exitCode int) (*coder.Report, error) {
	if r.transcript != nil {
		return r.transcript.End(exitCode, time.Now().UTC())
	}
	return nil, errors.Join(r.stdout.out.Flush(), r.stderr.out.Flush())
}

// stream receives stdout or stderr from stdcopy, one line of the log with each Write.
type stream struct {
	replay *replay
	out    output.Stream
	// midLine means that the last Write was a piece of a long line, with more to come.
	midLine bool
}

// resumable reports whether a replay that began here would give the same bytes.
func (s *stream) resumable() bool { return !s.midLine && !s.out.Holding() }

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
	r.sinceCheckpoint += len(text)
	_, err = s.out.Write(text)
	return len(line), err
}

func endsLine(text []byte) bool { return bytes.HasSuffix(text, []byte("\n")) }

func (r *replay) advanceCheckpoint() {
	every := checkpointEvery
	if r.transcript != nil {
		every = coderCheckpointEvery
	}
	due := r.checkpoint.Time.IsZero() || r.sinceCheckpoint >= every
	if !due || !r.stdout.resumable() || !r.stderr.resumable() {
		return
	}
	r.checkpoint.Time, r.checkpoint.Position, r.sinceCheckpoint = r.latest, r.spool.Position(), 0
	// The write is frequent, so it is not synced. If it is lost, a replay starts from position 0, which repeats
	// nothing.
	if text, err := json.Marshal(r.checkpoint); err == nil {
		_ = output.Replace(r.path, text)
	}
}
