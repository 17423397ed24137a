package agentd_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestAnyOutputKeepsAPeerFromItsIdleTimeout(t *testing.T) {
	for name, worker := range map[string]func(*stage) client.Worker{
		"dots with no line end": func(s *stage) client.Worker {
			return s.worker(`for i in $(seq 30); do printf .; sleep 0.2; done`)
		},
		"events that the log leaves out": func(s *stage) client.Worker {
			return s.coder("claude", `for i in $(seq 30); do echo '{"type":"unknown"}'; sleep 0.2; done; finish 0 done`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothRuntimes(t, steady, func(s *stage) {
				s.start(s.config("a"))
				w := worker(s)
				w.IdleTimeout = "3s"
				s.dispatch(w, 1, "w-1")
				s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
			})
		})
	}
}

func TestSilenceIsCountedOnAfterARestart(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		cfg := s.config("a")
		first := s.start(cfg)
		worker := s.worker(`echo ready; hold`)
		worker.IdleTimeout = "20s"
		s.dispatch(worker, 1, "w-1")
		s.awaitLogs(s.await("w-1", 0, client.PeerStateRunning), "ready")
		path := filepath.Join(peerFolders(cfg)[0], "record.json")
		var record journal.Record
		testkit.Eventually(s, func() error {
			if err := journal.Read(path, &record); err != nil || record.Silence.Mark == "" {
				return errors.Join(err, errors.New("no silence is journalled"))
			}
			return nil
		})
		first.stop()

		// A count that began again would outlast the test.
		if err := journal.Read(path, &record); err != nil {
			s.Fatal(err)
		}
		record.IdleTimeout *= 180
		record.Silence.Length = record.IdleTimeout
		if err := journal.Write(path, record); err != nil {
			s.Fatal(err)
		}
		s.start(cfg)
		if err := contains(s.awaitOutcome("w-1", 0, client.OutcomeTimedOut).Error, "printed nothing"); err != nil {
			s.Error(err)
		}
		s.wantNoLeak()
	})
}
