package docker_test

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/agentd/docker"
)

func TestADockerContextsTLSSettingsAreUsed(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	t.Setenv("DOCKER_HOST", "")
	t.Setenv("DOCKER_CONTEXT", "lab")
	id := fmt.Sprintf("%x", sha256.Sum256([]byte("lab")))

	for name, c := range map[string]struct{ hasAuthority, skipVerify, reachable bool }{
		"with its authority":   {hasAuthority: true, reachable: true},
		"with no verification": {skipVerify: true, reachable: true},
		"with neither":         {},
	} {
		endpoint := docker.Endpoint{ConfigDir: t.TempDir()}
		contexts := filepath.Join(endpoint.ConfigDir, "contexts")
		write(t, filepath.Join(contexts, "meta", id, "meta.json"),
			`{"Name": "lab", "Metadata": {"Description": "a lab"}, "Endpoints": {"docker": {"Host": "tcp://%s", "SkipTLSVerify": %t}}}`,
			server.Listener.Addr(), c.skipVerify)
		if c.hasAuthority {
			write(t, filepath.Join(contexts, "tls", id, "docker", "ca.pem"), "%s", authority)
		}
		if err := endpoint.Reachable(t.Context()); (err == nil) != c.reachable {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
