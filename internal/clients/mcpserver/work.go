package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/rules/landing"
)

type change struct {
	ID         string   `json:"id"`
	State      string   `json:"state"`
	Commit     string   `json:"commit,omitempty"`
	Files      int      `json:"files,omitempty"`
	Protected  []string `json:"protected,omitempty"`
	ApprovedBy string   `json:"approvedBy,omitempty"`
	Detail     string   `json:"detail,omitempty"`
}

func changeOf(c *client.Change) *change {
	if c == nil {
		return nil
	}
	return &change{c.ID, c.State, landing.Short(c.Commit), c.FileCount, few(c.Protected), c.ApprovedBy, clip(c.Detail, maxText)}
}

type diffArgs struct {
	ID     string `json:"id" jsonschema:"The bead's id"`
	Change string `json:"change,omitempty" jsonschema:"One of its changes; default the latest"`
	Offset int    `json:"offset,omitempty"`
}

func diff(ctx context.Context, p tracker.Project, args diffArgs) (document, error) {
	b, err := p.Find(ctx, args.ID)
	if err != nil {
		return document{}, err
	}
	c, err := p.ChangeOf(ctx, b.ID, args.Change)
	if err != nil {
		return document{}, err
	}
	reply, err := p.API.GetChangeDiffWithResponse(ctx, p.Name, c.ID)
	if err != nil {
		return document{}, err
	}
	text, more, err := page(string(reply.Body), args.Offset)
	if more != "" {
		more += " and change " + c.ID // Otherwise the next page could be of a later change.
	}
	return document{text: text, facts: struct {
		ID     string  `json:"id"`
		Change *change `json:"change"`
		More   string  `json:"more,omitempty"`
	}{b.ID, changeOf(c), more}}, err
}

const defaultLines = 50

type logsArgs struct {
	ID      string `json:"id" jsonschema:"The bead's id"`
	Of      string `json:"of,omitempty" jsonschema:"work (default), gate or review"`
	Attempt int    `json:"attempt,omitempty" jsonschema:"From 1; default the last"`
	Tail    int    `json:"tail,omitempty" jsonschema:"Lines; default 50"`
	Offset  int    `json:"offset,omitempty" jsonschema:"Lines to skip at the end"`
}

func logs(ctx context.Context, p tracker.Project, args logsArgs) (document, error) {
	judge, known := map[string]landing.CheckKind{"": "", "work": "", "gate": landing.Gate, "review": landing.Review}[args.Of]
	switch {
	case !known:
		return document{}, fmt.Errorf("of is work, gate or review, not %q", args.Of)
	case args.Offset < 0:
		return document{}, errNegativeOffset
	case args.Tail <= 0:
		args.Tail = defaultLines
	}
	b, err := p.Find(ctx, args.ID)
	if err != nil {
		return document{}, err
	}
	id, err := p.FindPeer(ctx, b.ID, tracker.PeerQuery{Attempt: args.Attempt, Judge: judge})
	if err != nil {
		return document{}, err
	}
	peer, err := p.API.GetPeerWithResponse(ctx, id)
	if err != nil {
		return document{}, err
	}
	log, err := p.API.GetPeerLogsWithResponse(ctx, id, &client.GetPeerLogsParams{TailBytes: new(int64(maxLogRead))})
	if err != nil {
		return document{}, err
	}
	text, more := tail(string(log.Body), args.Tail, args.Offset)
	if more == "" && peer.JSON200.LogBytes > maxLogRead {
		more = "earlier lines are given by the command: heddle logs " + id
	}
	return document{text: text, facts: struct {
		ID       string           `json:"id"`
		Attempt  int              `json:"attempt,omitempty"`
		Agent    string           `json:"agent,omitempty"`
		State    client.PeerState `json:"state"`
		Outcome  client.Outcome   `json:"outcome,omitempty"`
		ExitCode *int             `json:"exitCode,omitempty"`
		Error    string           `json:"error,omitempty"`
		More     string           `json:"more,omitempty"`
	}{
		b.ID, peer.JSON200.Attempt, peer.JSON200.AgentID, peer.JSON200.State, peer.JSON200.Outcome, peer.JSON200.ExitCode,
		clip(peer.JSON200.Error, maxDetail), more,
	}}, nil
}

// maxLogRead is how much of a log's end can be paged through.
const maxLogRead = 8 << 20

// tail returns the n lines before the last skip, or as many as fit a page, and says how to get those before them.
// It drops colours, and keeps of a line that was redrawn only how it ended.
func tail(log string, n, skip int) (text, more string) {
	if log == "" {
		return "", ""
	}
	lines := strings.Split(strings.TrimSuffix(ansi.Strip(strings.ToValidUTF8(log, "\uFFFD")), "\n"), "\n")
	end := max(len(lines)-skip, 0)
	start, bytes := end, 0
	for start > 0 && end-start < n {
		line := strings.TrimRight(lines[start-1], "\r")
		line = clip(line[strings.LastIndexByte(line, '\r')+1:], maxText)
		bytes += len(line) + 1
		if bytes > maxPage {
			break
		}
		start--
		lines[start] = line
	}
	if start > 0 {
		more = fmt.Sprintf("%d earlier lines: call again with offset %d", start, len(lines)-start)
	}
	return strings.Join(lines[start:end], "\n"), more
}
