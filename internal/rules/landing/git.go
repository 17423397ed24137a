package landing

import (
	"cmp"
	"strings"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file has what the queue and a host's git say to each other. openapi.yaml describes each field.

// Remote is a repository and its branch.
type Remote struct {
	URL         string `json:"url"`
	Branch      string `json:"branch"`
	FollowsHead bool   `json:"followsHead,omitempty"`
	Head        string `json:"head,omitempty"`
}

// Commit is a commit and the ref that the remote has it under. With no ref, it is on the branch.
type Commit struct {
	Commit string `json:"commit"`
	Ref    string `json:"ref,omitempty"`
}

// Instructions are what a git task is to do.
type Instructions struct {
	Remote      Remote         `json:"remote"`
	Publish     []Unpublished  `json:"publish,omitempty"`
	Advance     *Advance       `json:"advance,omitempty"`
	FastForward bool           `json:"fastForward,omitempty"`
	Ask         []string       `json:"ask,omitempty"`
	LastLanded  string         `json:"lastLanded,omitempty"`
	Onto        *Commit        `json:"onto,omitempty"`
	Builds      []BuildRequest `json:"builds,omitempty"`
	Delete      []string       `json:"delete,omitempty"`
}

// Unpublished is work that is only in a host's mirror of URL.
type Unpublished struct {
	URL    string `json:"url"`
	Commit string `json:"commit"`
	Ref    string `json:"ref"`
}

// Advance is a fast-forward of the branch, to be made only if its tip is still From.
type Advance struct {
	From string `json:"from"`
	To   Commit `json:"to"`
}

// BuildRequest asks for a commit to be made of a change.
type BuildRequest struct {
	Change  int64  `json:"changeId,string"`
	Work    Work   `json:"work"`
	Message string `json:"message"`
	Ref     string `json:"ref"`
}

// Report is what a git task found and did.
type Report struct {
	Error     string   `json:"error,omitempty"`
	Published []string `json:"published,omitempty"`
	Missing   []string `json:"missing,omitempty"`
	Seen      *Seen    `json:"seen,omitempty"`
	Refusal   string   `json:"refusal,omitempty"`
	Builds    []Built  `json:"builds,omitempty"`
	Deleted   []string `json:"deleted,omitempty"`
}

// Seen is the remote at one instant.
type Seen struct {
	Tip        string   `json:"tip"`
	Exists     bool     `json:"exists,omitempty"`
	Created    bool     `json:"created,omitempty"`
	Head       string   `json:"head,omitempty"`
	HeadCommit string   `json:"headCommit,omitempty"`
	Ahead      int      `json:"ahead,omitempty"`
	Behind     int      `json:"behind,omitempty"`
	Dropped    bool     `json:"dropped,omitempty"`
	Contains   []string `json:"contains,omitempty"`
}

// Built is the answer to a BuildRequest.
type Built struct {
	Change    int64    `json:"changeId,string"`
	Parent    string   `json:"parent"`
	Commit    string   `json:"commit,omitempty"`
	Files     []string `json:"files,omitempty"`
	Conflicts []string `json:"conflicts,omitempty"`
}

const maxSubjectBytes, maxBodyBytes = 200, 4000

var (
	// beadTrailer matches a line of users' text that a reader of the history would take for another bead's trailer.
	beadTrailer = lazyregexp.New(`(?im)^(\s*bead)\s*:`)
	// divider matches a line after which git looks for no trailers.
	divider = lazyregexp.New(`(?m)^(---(\s|$)|# -+ >8 -+$)`)
)

// message is for the one commit that the change lands as: its bead's title, what its worker said or else what the bead asks, and the trailer.
func (c *Change) message() string {
	text := problem.Clean(strings.Join(strings.Fields(c.Bead.Title), " "), maxSubjectBytes)
	if body := strings.TrimSpace(cmp.Or(c.Reason, c.Bead.Description)); body != "" {
		text += "\n\n" + problem.Clean(strings.ReplaceAll(body, "\r\n", "\n"), maxBodyBytes)
	}
	return divider().ReplaceAllString(beadTrailer().ReplaceAllString(text, "$1 -"), " $0") + "\n\nBead: " + c.BeadID + "\n"
}
