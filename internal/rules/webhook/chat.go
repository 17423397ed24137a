package webhook

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// These bound users' text in a line, in characters. Escaped, it stays below the 2,000 that Discord takes.
const (
	maxNameRunes   = 60
	maxDetailRunes = 200
)

// Notice is what a chat is told of an event.
type Notice struct {
	Kind                     event.Kind
	Detail                   string
	Project, BeadID, AgentID string
	RunID                    int64
	Facts                    event.Facts
}

// ChatMessage is the body of a delivery to a Slack-compatible chat.
type ChatMessage struct {
	// Text is one line of Slack's markup, which ends in a link. Chats that know no blocks show it, as do Slack's notifications.
	Text string `json:"text"`
	// Blocks have the same words as plain text. Slack's markup has no escape for *, _, ~, ` or :emoji:.
	Blocks []chatBlock `json:"blocks"`
}

type chatBlock struct {
	Type     string     `json:"type"`
	Text     chatText   `json:"text,omitzero"`
	Elements []chatText `json:"elements,omitempty"`
}

type chatText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji *bool  `json:"emoji,omitempty"`
}

// Chat formats a notice for a chat, with a link to the dashboard.
func Chat(n Notice, dashboardURL string) ChatMessage {
	words, link := escapeChat(n.line()), "<"+dashboardURL+n.path()+"|Open in Heddle>"
	return ChatMessage{Text: words + " " + link, Blocks: []chatBlock{
		{Type: "section", Text: chatText{Type: "plain_text", Text: words, Emoji: new(false)}},
		{Type: "context", Elements: []chatText{{Type: "mrkdwn", Text: link}}},
	}}
}

func (n Notice) line() string {
	line := n.headline()
	if n.Project != "" {
		line += " in " + n.Project
	}
	if subject := n.subject(); subject != "" {
		line += ": " + subject
	}
	if detail := clip(n.detail(), maxDetailRunes); detail != "" {
		line += " — " + detail
	}
	return line
}

func (n Notice) headline() string {
	switch {
	case n.Facts.Item != nil:
		return "Needs a person (" + n.Facts.Item.Kind + ")"
	case n.Kind == event.ProjectFinished:
		return "Work finished (" + n.Facts.Outcome + ")"
	}
	noun := n.Kind.Noun()
	return strings.ToUpper(noun[:1]) + noun[1:] + " " + strings.ReplaceAll(n.Kind.Verb(), "-", " ")
}

// timestamp finds a time as details give it.
var timestamp = lazyregexp.New(`\b(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)Z\b`)

// detail leaves out the words that would repeat the headline or the subject.
func (n Notice) detail() string {
	if n.Facts.Counts != nil {
		return n.Facts.Counts.Describe()
	}
	detail := n.Detail
	if opening, rest, found := strings.Cut(detail, ": "); found && strings.EqualFold(opening, n.subject()) {
		detail = rest
	}
	return timestamp().ReplaceAllString(detail, "$1 $2 UTC")
}

// subject names the thing that the notice is about.
func (n Notice) subject() string {
	name, title := cmp.Or(n.BeadID, n.AgentID), n.Facts.Title
	switch {
	case n.Facts.Item != nil:
		name, title = n.BeadID, n.Facts.Item.Title // The title of any other item names its subject.
	case n.RunID != 0:
		name = "run " + strconv.FormatInt(n.RunID, 10)
	}
	name, title = clip(name, maxNameRunes), clip(title, maxNameRunes)
	if name == "" || title == "" {
		return name + title
	}
	return name + " “" + title + "”"
}

// path is the dashboard's page for the thing, or the nearest one that still exists.
func (n Notice) path() string {
	project := "/projects/" + pathSegment(n.Project)
	switch {
	case n.Kind.Noun() == "webhook":
		return "/webhooks"
	case n.Kind == "project.deleted":
		return "/projects"
	case n.Kind == "agent.forgotten":
		return "/agents"
	case n.Project != "" && n.Facts.ChangeID != 0:
		return project + "/changes/" + strconv.FormatInt(n.Facts.ChangeID, 10)
	case n.Project != "" && n.BeadID != "" && n.Kind != "bead.deleted":
		return project + "/beads/" + pathSegment(n.BeadID)
	case n.RunID != 0:
		return "/runs/" + strconv.FormatInt(n.RunID, 10)
	case n.AgentID != "":
		return "/agents/" + pathSegment(n.AgentID)
	case n.Facts.Item != nil:
		return "/inbox"
	case n.Project != "":
		return project
	}
	return "/"
}

// pathSegment also escapes @ and &, which url.PathEscape leaves, and which a chat would read.
func pathSegment(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

// clip makes text one line of at most so many characters, with nothing in it that reorders what follows.
func clip(text string, limit int) string {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	})
	runes := []rune(strings.Join(words, " "))
	if len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return string(runes)
}

// markdownLink finds the middle of [words](address), with whatever a chat may ignore between its halves.
var markdownLink = lazyregexp.New(`\]([\pZ\pM\p{Cf}]*\()`)

// escapeChat keeps text from mentioning anybody, and from making a link whose words hide its address.
//
// Slack needs only &, < and > escaped. Mattermost, Rocket.Chat and Discord also read a bare @all or @everyone, and
// Markdown's [words](address). Those get the full-width forms of their marks. An invisible character after
// the mark would look better, but Discord strips some of those before it looks for mentions.
func escapeChat(text string) string {
	text = markdownLink().ReplaceAllString(text, "］$1")
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "＠").Replace(text)
}
