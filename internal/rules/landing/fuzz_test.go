package landing_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/landing"
)

func FuzzSettingsThatAreAcceptedHaveNoPasswordAndNothingThatGitTakesForAFlag(f *testing.F) {
	f.Add("https://me@example.com/r.git", "agents", "ci/**")
	f.Add("ssh://me:pass@example.com/r", "-b", "[")
	f.Fuzz(func(t *testing.T, repository, branch, pattern string) {
		s := landing.Settings{URL: repository, Branch: branch, Gate: landing.NoGate, Protected: []string{pattern}}
		if s.Check() != nil {
			return
		}
		hasPassword := false
		if u, err := url.Parse(repository); err == nil {
			_, hasPassword = u.User.Password()
		}
		if hasPassword || strings.HasPrefix(repository, "-") || strings.HasPrefix(branch, "-") || strings.ContainsAny(branch, ": \n") {
			t.Fatalf("it was accepted: %+v", s)
		}
		if touched := landing.NewProtection(&s).Touched([]string{"a/Heddle.yaml"}); len(touched) != 1 {
			t.Fatalf("the pattern %q lifts a default protection", pattern)
		}
	})
}
