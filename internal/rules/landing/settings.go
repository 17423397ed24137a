// Package landing owns the rules by which a worker's change reaches a project's branch: what it must pass, the
// speculative queue, and what is asked of a host's git. Values go in and decisions come out; it knows no git, SQL, HTTP or clock.
package landing

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Settings are the repository section of a project's settings. They are stored in this form.
type Settings struct {
	URL       string   `json:"url,omitempty"`
	Branch    string   `json:"branch,omitempty"`
	Gate      string   `json:"gate,omitempty"`
	Review    string   `json:"review,omitempty"`
	Land      Mode     `json:"land,omitempty"`
	Protected []string `json:"protected,omitempty"`
}

// Mode says whether a change needs a person's approval to land.
type Mode string

// The modes.
const (
	Auto    Mode = "auto"
	Approve Mode = "approve"
)

const (
	// DefaultBranch is a branch of Heddle's own.
	DefaultBranch = "heddle"
	// NoGate stands in place of a worker's name, and lets changes land untested.
	NoGate = "none"
)

// WithDefaults fills in what was left out. It returns nil for nil.
func (s *Settings) WithDefaults() *Settings {
	if s == nil {
		return nil
	}
	filled := *s
	filled.Branch, filled.Land = cmp.Or(s.Branch, DefaultBranch), cmp.Or(s.Land, Auto)
	return &filled
}

// GateWorker names the worker that tests commits, or "". The settings may be nil.
func (s *Settings) GateWorker() string {
	if s == nil || s.Gate == NoGate {
		return ""
	}
	return s.Gate
}

// ReviewWorker names the worker that reads changes, or "". The settings may be nil.
func (s *Settings) ReviewWorker() string {
	if s == nil {
		return ""
	}
	return s.Review
}

// Check refuses settings with which nothing could land. It does not know the project's workers.
func (s *Settings) Check() error {
	if err := cmp.Or(problem.Under(CheckURL(s.URL), "url"), problem.Under(checkBranch(s.Branch), "branch")); err != nil {
		return err
	}
	if s.Gate == "" {
		return problem.Invalidf("it needs a gate: name the worker that tests each commit, or write gate: %s", NoGate)
	}
	if s.Land != "" && s.Land != Auto && s.Land != Approve {
		return problem.Invalidf("%.100q is not a way to land: use %s or %s", s.Land, Auto, Approve).At("land")
	}
	for i, pattern := range s.Protected {
		if strings.Trim(pattern, "./ ") == "" || strings.HasPrefix(pattern, "!") || strings.Contains("/"+pattern+"/", "/../") || !doublestar.ValidatePattern(pattern) {
			return problem.Invalidf("%.200q is not a pattern of paths in the repository, such as test.sh or ci/**", pattern).At("protected", i)
		}
	}
	return nil
}

var (
	// webLogin is all between a URL's scheme and its last @, unless a host's name and a slash come first. A parser would miss a password with a slash in it.
	webLogin = lazyregexp.New(`://(?:([^/]*:.*)|([^/]*))@`)
	// scpPassword is user:password@host:path, which git would take for a host named user.
	scpPassword = lazyregexp.New(`^[^/@:]+:[^/@]+@[^/]+:`)
	// token is a user's name that is really an access token, as hosted services take it.
	token = lazyregexp.New(`^(gh[a-z]_|github_pat_|glpat-|[A-Za-z0-9_-]{32,}$)`)
	// tokenParameter is a token in a URL's query.
	tokenParameter = lazyregexp.New(`(?i)://.*[?&][a-z_]*(token|password|key)=`)
)

func hasCredential(repository string) bool {
	login := ""
	if match := webLogin().FindStringSubmatch(repository); match != nil {
		login = match[1] + match[2]
	}
	hasPassword := strings.Contains(login, ":") || strings.Contains(strings.ToLower(login), "%3a")
	return hasPassword || token().MatchString(login) || scpPassword().MatchString(repository) || tokenParameter().MatchString(repository)
}

// CheckURL refuses a repository's URL that holds a credential, or that means something else on each host. Its error never quotes a credential.
func CheckURL(repository string) error {
	beforeSlash, _, _ := strings.Cut(repository, "/")
	switch {
	case repository == "":
		return problem.Invalidf("it is needed: write whatever git clone takes")
	case hasCredential(repository):
		return problem.Invalidf("it has a password or a token in it, which would be stored: take that out, and give each host's git the login")
	case strings.HasPrefix(repository, "-") || strings.HasPrefix(repository, "ext::") || strings.TrimSpace(repository) != repository || strings.ContainsFunc(repository, unicode.IsControl):
		return problem.Invalidf("%.200q is not the URL or the path of a repository", repository)
	case beforeSlash != "" && !strings.Contains(beforeSlash, ":"):
		return problem.Invalidf("%.200q is a relative path, which a host cannot find: write a URL or an absolute path", repository)
	}
	return nil
}

// badBranch matches what git check-ref-format --branch refuses, and a whole ref.
var badBranch = lazyregexp.New(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/.]|/\.|[/.]$|\.lock(/|$)|^(@|HEAD)$|^refs/`)

func checkBranch(name string) error {
	if badBranch().MatchString(name) {
		return problem.Invalidf("%.200q cannot name a branch", name)
	}
	return nil
}

// Policy is all that the queue reads of a project's settings.
type Policy struct {
	Settings
	GateSpec   string // identifies the gate's worker as it is written
	Protection Protection
	MaxReviews int // how often a reviewer may fail to answer before a person is asked
}
