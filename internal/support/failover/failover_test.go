package failover_test

import (
	"context"
	"errors"
	"net/url"
	"testing"

	"github.com/heddle-run/heddle/internal/support/failover"
	"github.com/heddle-run/heddle/internal/testkit"
)

var errDown, errRefused = errors.New("down"), errors.New("refused")

func isDown(err error) bool { return errors.Is(err, errDown) }

func TestReplicasAreTriedInTurnUntilOneAnswers(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		ctx           context.Context
		n             int
		errs          map[string]error
		called, inUse string
		want          error
	}{
		"the first answers":     {t.Context(), 3, nil, "a", "a", nil},
		"the second answers":    {t.Context(), 3, map[string]error{"a": errDown}, "ab", "b", nil},
		"the second refuses":    {t.Context(), 3, map[string]error{"a": errDown, "b": errRefused}, "ab", "b", errRefused},
		"all are down":          {t.Context(), 3, map[string]error{"a": errDown, "b": errDown, "c": errDown}, "abc", "a", errDown},
		"only one try":          {t.Context(), 1, map[string]error{"a": errDown}, "a", "b", errDown},
		"the context has ended": {ended, 3, map[string]error{"a": errDown}, "a", "b", errDown},
	} {
		replicas := testkit.Must(failover.Parse("http://a, https://b/ ,http://c"))
		called := ""
		err := replicas.Try(c.ctx, c.n, isDown, func(u *url.URL) error {
			called += u.Host + u.Path
			return c.errs[u.Host]
		})
		if inUse := replicas.Current().Host; !errors.Is(err, c.want) || called != c.called || inUse != c.inUse {
			t.Errorf("%s: it called %s, got %v and now uses %s", name, called, err, inUse)
		}
	}
}

func TestOverlappingFailuresOfOneReplicaSkipNoOther(t *testing.T) {
	replicas := testkit.Must(failover.Parse("http://a,http://b,http://c"))
	_ = replicas.Try(t.Context(), 1, isDown, func(*url.URL) error {
		return replicas.Try(t.Context(), 1, isDown, func(*url.URL) error { return errDown })
	})
	if inUse := replicas.Current().Host; inUse != "b" {
		t.Errorf("it uses %s, want b", inUse)
	}
}
