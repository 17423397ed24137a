package beadview

import (
	"cmp"
	"fmt"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// runningInStatus is how many attempts `status` prints for people.
const runningInStatus = 20

// LastPrinted says when a running peer last printed, which tells a hung one from one at work. It is "" for any other peer.
func LastPrinted(state client.PeerState, at, now time.Time) string {
	switch {
	case state != client.PeerStateRunning:
		return ""
	case at.IsZero():
		return "no output yet"
	}
	return "printed " + Duration(now.Sub(at)) + " ago"
}

// describePeer says where a peer runs and when it last printed. It returns "" for nil.
func describePeer(p *client.Peer) string {
	if p == nil {
		return ""
	}
	return fmt.Sprintf("%s on %s, %s", p.ID, p.AgentID, cmp.Or(LastPrinted(p.State, p.LastOutputAt, time.Now()), string(p.State)))
}

func printRunning(con *console.Console, attempts []client.RunningAttempt, now time.Time) {
	con.Printf("\n%s\n", con.Paint(console.Bold, "Running"))
	shown := attempts[:min(len(attempts), runningInStatus)]
	con.Table(nil, lists.Map(shown, func(a client.RunningAttempt) []any {
		where := fmt.Sprintf("%s on %s", attempt.Kind(a.Kind).Name(a.Attempt), a.AgentID)
		activity := cmp.Or(LastPrinted(a.State, a.LastOutputAt, now), string(a.State))
		return []any{"  " + con.Paint(console.Cyan, a.BeadID), where, Duration(now.Sub(a.Since)), activity, a.Title}
	}))
	if len(shown) < len(attempts) {
		con.Printf("  and more: heddle peers list\n")
	}
}
