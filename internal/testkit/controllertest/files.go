package controllertest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Files are contents by path.
type Files map[string]string

// Write makes the files in a new temporary folder, and returns that.
func (f Files) Write(tb testing.TB) string {
	tb.Helper()
	dir := tb.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			tb.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

// Store stores the files as a set, and returns its id.
func (c *Cluster) Store(files Files) string {
	c.tb.Helper()
	folder := testkit.Must(transfer.Scan(c.tb.Context(), files.Write(c.tb), transfer.ScanOptions{}))
	to := testkit.Must(transfer.New(client.Config{URL: c.URL(), Token: AdminToken}))
	return string(testkit.Must(to.Store(c.tb.Context(), folder)).ID)
}

// Leave reports that the peer exited, leaving the file set in its output folder, and was removed.
func (p Peer) Leave(code int, setID string, notes ...string) client.PeerReport {
	report := p.Exit(code)
	report.Files = &client.FilesReport{ID: setID, Notes: notes}
	return report
}

// ExpireFiles does to a peer's files what retention does.
func (c *Cluster) ExpireFiles(peerID string) {
	c.tb.Helper()
	testkit.Must(c.Connect().Exec(c.tb.Context(), "UPDATE peer_files SET set_id = NULL, deleted_at = now() WHERE peer_id::text = $1", peerID))
}

// Older is an adjustment for Cluster.Agent, which makes it an agentd that keeps no files.
func Older(r *client.Registration) { r.Features = nil }
