package agentd_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// silentRemote takes git's requests, and never answers.
type silentRemote struct {
	*httptest.Server
	t       *testing.T
	waiting atomic.Int32
}

func newSilentRemote(t *testing.T) *silentRemote {
	t.Helper()
	s := &silentRemote{t: t}
	s.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		s.waiting.Add(1)
		defer s.waiting.Add(-1)
		<-r.Context().Done()
	}))
	t.Cleanup(func() { s.CloseClientConnections(); s.Close() })
	return s
}

func (s *silentRemote) awaitWaiting(want int32) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		if got := s.waiting.Load(); got != want {
			return fmt.Errorf("%d git commands are waiting, want %d", got, want)
		}
		return nil
	})
}

func TestAGitTaskThatHangsHoldsUpNoOtherAndEndsOnceItIsNotListed(t *testing.T) {
	t.Parallel()
	l, silent := newStage(t, agentd.Process, steady).newLander(), newSilentRemote(t)
	cfg := l.config("a")
	cfg.Repositories = []string{"*"}
	l.tasks["hangs"] = client.GitTask{Remote: client.GitRemote{URL: silent.URL, Branch: "heddle"}}
	var starts, finishes atomic.Int32
	l.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/start") {
			starts.Add(1)
		}
		refused := strings.HasSuffix(r.URL.Path, "/finish") && finishes.Add(1) <= 2
		if refused {
			refuse(w, http.StatusServiceUnavailable, "unavailable")
		}
		return refused
	}
	l.start(cfg)
	silent.awaitWaiting(1)
	l.set(func() { l.tasks["looks"] = client.GitTask{Remote: l.checkout.Remote} })
	if result := l.awaitResult("looks"); result.Error != "" || result.Seen.Tip != l.remote.Rev("main") {
		t.Errorf("the task gave %+v", result)
	}
	// A reply that was made just before the finish may list the task once more.
	if got := starts.Load(); got > 3 {
		t.Errorf("two tasks were started %d times", got)
	}
	l.set(func() { delete(l.tasks, "hangs") })
	silent.awaitWaiting(0)
}

func TestAGitTaskThatTakesTooLongReportsThat(t *testing.T) {
	t.Parallel()
	l, silent := newStage(t, agentd.Process, steady).newLander(), newSilentRemote(t)
	cfg := l.config("a")
	cfg.Repositories, cfg.Limits.Bulk = []string{"*"}, 100*time.Millisecond
	l.tasks["1"] = client.GitTask{Remote: client.GitRemote{URL: silent.URL, Branch: "heddle"}}
	l.start(cfg)
	if err := contains(l.awaitResult("1").Error, "took more than 100ms"); err != nil {
		t.Error(err)
	}
}
