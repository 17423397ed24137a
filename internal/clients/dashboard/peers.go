package dashboard

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/logtext"
)

// These bound how much of a log a page shows.
const (
	logLines = 500
	logBytes = 1 << 20
)

func showPeer(v *visit) (view.Page, error) {
	p, err := v.api.GetPeerWithResponse(v.Context(), v.PathValue("peer"))
	if err != nil {
		return view.Page{}, err
	}
	files, err := loadPeerFiles(v, p.JSON200.ID, nil, filesOnCard)
	if err != nil {
		return view.Page{}, err
	}
	log, err := loadLog(v, *p.JSON200)
	return view.Peer(log, files), err
}

func loadLog(v *visit, p client.Peer) (view.Log, error) {
	log, err := v.api.GetPeerLogsWithResponse(v.Context(), p.ID, &client.GetPeerLogsParams{TailBytes: new(int64(logBytes))})
	if err != nil {
		return view.Log{}, err
	}
	lines := slices.Collect(bytes.Lines(log.Body))
	tail := bytes.Join(lines[max(0, len(lines)-logLines):], nil)
	return view.Log{Peer: p, Output: tail, Dropped: p.LogBytes > peer.MaxLogBytes || logtext.HasNote(log.Body), Unread: p.LogBytes > logBytes}, nil
}

func wholeLog(w http.ResponseWriter, v *visit) error {
	log, err := v.api.GetPeerLogsWithResponse(v.Context(), v.PathValue("peer"), &client.GetPeerLogsParams{})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write([]byte(view.Log{Output: log.Body}.Text())) // fails only if the browser has gone
	return nil
}
