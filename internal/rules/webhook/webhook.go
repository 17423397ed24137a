// Package webhook owns what a subscription is: which events it takes, when a call to its receiver is due,
// and how an event reads in a chat. Values go in and decisions come out; it knows no SQL, HTTP or clock.
package webhook

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Format says what the body of a delivery is.
type Format string

// The formats.
const (
	JSON  Format = "json"
	Slack Format = "slack"
)

// MaxWebhooks is how many a controller may have.
const MaxWebhooks = 100

const (
	maxURLBytes          = 2000
	maxDashboardURLBytes = 300
)

// Subscription is what an admin asked for.
type Subscription struct {
	// URL is the receiver's. All that follows its host may be a secret, so only Origin is shown.
	URL     string
	Kinds   []event.Kind
	Project string // It is "" for all projects.
	Format  Format
	// DashboardURL is what a chat's links start with.
	DashboardURL string
}

// Request is a subscription as it was written. Only its URLs are required.
type Request struct {
	URL, Project, Format, DashboardURL string
	Kinds                              []string
}

// Parse checks a request, and fills in its defaults.
func (r Request) Parse() (Subscription, error) {
	s := Subscription{URL: strings.TrimSpace(r.URL), Project: r.Project, Format: cmp.Or(Format(r.Format), JSON), DashboardURL: strings.TrimRight(r.DashboardURL, "/")}
	if err := checkURL(s.URL, maxURLBytes); err != nil {
		return s, err.At("url")
	}
	if err := checkURL(s.DashboardURL, maxDashboardURLBytes); err != nil {
		return s, err.At("dashboardUrl")
	}
	if strings.ContainsAny(s.DashboardURL, `<>|()@?#&"\`) {
		return s, problem.Invalidf("must be a plain address such as https://heddle.example.com, with no login, query or markup").At("dashboardUrl")
	}
	if s.Format != JSON && s.Format != Slack {
		return s, problem.Invalidf("must be %s or %s", JSON, Slack).At("format")
	}
	kinds, err := event.ParseKinds(r.Kinds)
	if err != nil {
		return s, problem.Under(err, "kinds")
	}
	s.Kinds = kinds
	if len(kinds) == 0 {
		s.Kinds = DefaultKinds(s.Project)
	}
	return s, nil
}

// checkURL never quotes the URL, which may hold a secret.
func checkURL(text string, maxBytes int) *problem.Error {
	if len(text) > maxBytes {
		return problem.Invalidf("may be at most %d bytes long", maxBytes)
	}
	if strings.ContainsFunc(text, unicode.IsSpace) {
		return problem.Invalidf("cannot contain a space or a line break")
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return problem.Invalidf("must be a URL that starts with http:// or https://, and names a host")
	}
	if port, err := strconv.ParseUint(cmp.Or(u.Port(), "80"), 10, 16); err != nil || port == 0 {
		return problem.Invalidf("its port must be between 1 and 65535")
	}
	return nil
}

// DefaultKinds are the kinds that a person usually wants to be told of. A project's webhook leaves out the fleet's.
func DefaultKinds(project string) []event.Kind {
	kinds := []event.Kind{"agent.offline", "change.landed", event.InboxAdded, event.ProjectFinished, "run.ended"}
	return slices.DeleteFunc(kinds, func(kind event.Kind) bool { return project != "" && kind.OfFleet() })
}

// Takes reports whether an event is one to deliver. Agents and runs belong to no
// project, so a project's webhook that names one of their kinds gets all such events.
func (s Subscription) Takes(kind event.Kind, project string) bool {
	return slices.Contains(s.Kinds, kind) && (s.Project == "" || s.Project == project || project == "" && kind.OfFleet())
}

// Repeats reports whether a notice would only tell a chat again what another event that it takes does. A program gets both.
// Of an offline agent the chat gets the item, which says what to do, and which a quick restart or a disabled agent does not cause.
func (s Subscription) Repeats(n Notice) bool {
	switch {
	case s.Format != Slack:
		return false
	case n.Kind == "agent.offline":
		return s.Takes(event.InboxAdded, "")
	case n.Facts.Item != nil && n.RunID != 0:
		return n.Facts.Item.Kind == string(inbox.Failed) && s.Takes("run.ended", "")
	}
	return false
}

// Origin is the part of a receiver's URL that anybody may see: its scheme, host and port.
func Origin(receiver string) string {
	u, err := url.Parse(receiver)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

// WithoutPassword is a receiver's URL as an admin is shown it.
func WithoutPassword(receiver string) string {
	u, err := url.Parse(receiver)
	if err != nil || u.User == nil {
		return receiver
	}
	return u.Redacted()
}
