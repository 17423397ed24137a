package dashboard

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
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

func (d *dashboard) wholeLog(w http.ResponseWriter, v *visit) error {
	text := &logText{ResponseWriter: w}
	if err := d.forwardFrom(text, v, "/peers/"+url.PathEscape(v.PathValue("peer"))+"/logs"); err != nil {
		return err
	}
	_ = text.send(len(text.pending)) // fails only if the browser has gone
	return nil
}

// logText passes a log on as a page shows it. It goes by whole lines, so that it cuts no character or escape code in two.
type logText struct {
	http.ResponseWriter
	pending []byte
}

func (t *logText) Write(data []byte) (int, error) {
	t.pending = append(t.pending, data...)
	end := bytes.LastIndexByte(t.pending, '\n') + 1
	if len(t.pending)-end > logBytes {
		end = len(t.pending)
	}
	return len(data), t.send(end)
}

func (t *logText) send(end int) error {
	_, err := io.WriteString(t.ResponseWriter, view.Log{Output: t.pending[:end]}.Text())
	t.pending = slices.Delete(t.pending, 0, end)
	return err
}

// Unwrap lets the API flush the stream.
func (t *logText) Unwrap() http.ResponseWriter { return t.ResponseWriter }
