// Package assets owns the stylesheet, the scripts and the icon that are built
// into the program, and the addresses that they are served at.
package assets

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"net/http"
	"sync"
)

//go:embed *.css *.js *.svg
var files embed.FS

// version changes with any of the files, so that a browser may keep them for good.
var version = sync.OnceValue(func() string {
	sum := sha256.New()
	entries, _ := files.ReadDir(".") // embedded files cannot fail
	for _, entry := range entries {
		data, _ := files.ReadFile(entry.Name())
		sum.Write(data)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
})

// Path is the address of the named file.
func Path(name string) string { return "/assets/" + version() + "/" + name }

// Serve serves /assets/{version}/{name}. During an upgrade, a page from one version may request its files from another.
// Those are served, but not marked as cacheable.
func Serve(w http.ResponseWriter, r *http.Request) {
	if r.PathValue("version") == version() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, r.PathValue("name"))
}

// ServeIcon answers the browser's own request on a page that can name no icon, such as a whole log.
func ServeIcon(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "icon.svg") }
