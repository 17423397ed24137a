package placement_test

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/placement"
)

func FuzzARepositoryThatIsAllowedStaysBelowItsPrefix(f *testing.F) {
	f.Add("shop.git")
	f.Add("a/%2e%2E/..\\b")
	f.Fuzz(func(t *testing.T, rest string) {
		const prefix = "/srv/git/"
		if !placement.AllowsRepository([]string{prefix}, prefix+rest) {
			return
		}
		unescaped, _ := url.PathUnescape(rest)
		for _, reading := range []string{rest, unescaped, strings.ReplaceAll(unescaped, `\`, "/")} {
			if folder := path.Clean(prefix + reading); !strings.HasPrefix(folder+"/", prefix) {
				t.Fatalf("%q is allowed, and leads to %s", rest, folder)
			}
		}
	})
}
