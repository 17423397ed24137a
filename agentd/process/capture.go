package process

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/heddle-run/heddle/agentd/output"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

// capture is the part of a shim that keeps its worker's output.
type capture struct {
	// streams maps the reading end of each of the worker's pipes to where its output goes.
	streams  map[*os.File]output.Stream
	activity io.Writer
	// transcript is nil unless the worker is a coder.
	transcript *output.Transcript
	copying    sync.WaitGroup

	mu sync.Mutex // held during each write
	// err is the first failure to keep the output.
	err error
}

// newCapture gives a worker pipes for its output. The caller must close their writing ends once it has started.
func newCapture(dir string, spec launchSpec, worker *exec.Cmd) (_ *capture, writingEnds []*os.File, _ error) {
	spool, err := output.Spool(dir).Append()
	if err != nil {
		return nil, nil, err
	}
	c := &capture{streams: map[*os.File]output.Stream{}, activity: io.Discard}
	if spec.TracksActivity {
		c.activity = output.Activity(dir)
	}
	// One pipe keeps the order of the two streams. A coder needs two, or a warning could land inside one of its events.
	streams := []output.Stream{redact.NewMasker(spool, spec.Secrets)}
	if spec.Coder != "" {
		c.transcript = output.NewTranscript(dir, spool, coder.NewReader(spec.Coder), spec.Secrets)
		streams = []output.Stream{c.transcript.Stdout, c.transcript.Stderr}
	}
	for _, stream := range streams {
		reader, writer, err := os.Pipe()
		if err != nil {
			return nil, nil, err
		}
		c.streams[reader], writingEnds = stream, append(writingEnds, writer)
	}
	worker.Stdout, worker.Stderr = writingEnds[0], writingEnds[len(writingEnds)-1]
	return c, writingEnds, nil
}

func (c *capture) start() {
	for pipe, stream := range c.streams {
		c.copying.Go(func() { c.copy(stream, pipe) })
	}
}

func (c *capture) copy(stream output.Stream, pipe *os.File) {
	for chunk := make([]byte, 32<<10); ; {
		n, err := pipe.Read(chunk)
		_, _ = c.activity.Write(chunk[:n]) // it never fails
		c.mu.Lock()
		// Reading goes on after a failure to write, since a full disk must not block the worker.
		_, writeErr := stream.Write(chunk[:n])
		c.err = cmp.Or(c.err, writeErr)
		if err != nil {
			c.err = cmp.Or(c.err, stream.Flush())
		}
		c.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// finish keeps the rest of a dead worker's output. The report is nil unless the worker is a coder.
func (c *capture) finish(exitCode int) (*coder.Report, error) {
	for pipe := range c.streams {
		_ = pipe.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	c.copying.Wait()
	if c.transcript == nil {
		return nil, c.err
	}
	return c.transcript.End(exitCode, time.Now())
}
