package dockertest

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

// The login that a Registry asks for.
const (
	RegistryUser     = "puller"
	RegistryPassword = "open-sesame"
)

// Registry is an image registry on loopback, which the engine trusts without TLS.
type Registry struct {
	// Host starts the names of its images.
	Host string
	// Image is its one image, which is like Busybox's, and which the engine does not have yet.
	Image string
	// Corrupt spoils the layer, so that a pull fails after it has begun.
	Corrupt atomic.Bool
}

// NewRegistry starts a registry. The image, if it was pulled, is removed as Busybox's is.
func NewRegistry(tb testing.TB) *Registry {
	tb.Helper()
	const manifestType = "application/vnd.docker.distribution.manifest.v2+json"
	api, name := Engine(tb), uniqueName()
	archive := busybox(tb).finish(name).Bytes()
	var layer bytes.Buffer
	zipper := testkit.Must(gzip.NewWriterLevel(&layer, gzip.NoCompression))
	testkit.Must(zipper.Write(archive))
	zipper.Close()
	config := fmt.Appendf(nil, `{"architecture": %q, "os": "linux", "config": {"Env": ["PATH=/bin"], "Labels": {%q: %q}},
		"rootfs": {"type": "layers", "diff_ids": [%q]}}`, runtime.GOARCH, imageLabel, name, digest(archive))
	manifest := fmt.Appendf(nil, `{"schemaVersion": 2, "mediaType": %q,
		"config": {"mediaType": "application/vnd.docker.container.image.v1+json", "size": %d, "digest": %q},
		"layers": [{"mediaType": "application/vnd.docker.image.rootfs.diff.tar.gzip", "size": %d, "digest": %q}]}`,
		manifestType, len(config), digest(config), layer.Len(), digest(layer.Bytes()))

	r := &Registry{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != RegistryUser || password != RegistryPassword {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, `{"errors": [{"code": "UNAUTHORIZED", "message": "log in first"}]}`, http.StatusUnauthorized)
			return
		}
		switch strings.TrimPrefix(request.URL.Path, "/v2/"+name) {
		case "/v2/":
		case "/manifests/1", "/manifests/" + digest(manifest):
			w.Header().Set("Content-Type", manifestType)
			w.Header().Set("Docker-Content-Digest", digest(manifest))
			_, _ = w.Write(manifest)
		case "/blobs/" + digest(config):
			_, _ = w.Write(config)
		case "/blobs/" + digest(layer.Bytes()):
			if r.Corrupt.Load() {
				_, _ = w.Write(make([]byte, layer.Len()))
				return
			}
			_, _ = w.Write(layer.Bytes())
		default:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusNotFound)
			_, _ = io.WriteString(w, `{"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown"}]}`)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Start()
	r.Host = server.Listener.Addr().String()
	r.Image = r.Host + "/" + name + ":1"
	tb.Cleanup(func() {
		server.Close()
		if _, err := api.ImageInspect(context.Background(), r.Image); err == nil {
			removeImage(tb, api, r.Image, name, true)
		}
	})
	return r
}

func digest(blob []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(blob)) }
