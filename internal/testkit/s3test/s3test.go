// Package s3test runs a real S3 server on loopback: versitygw, which checks signatures, and keeps each
// object as a file. It is built from the module in tools/s3, so that Heddle does not depend on it.
package s3test

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Server has one bucket.
type Server struct {
	Config filestore.BucketConfig
	// Dir is the bucket's folder.
	Dir string
	// Stop kills the server. It may be called again.
	Stop func()
}

var program = sync.OnceValues(func() (string, error) {
	root, err := goOutput("list", "-m", "-f", "{{.Dir}}", "github.com/heddle-run/heddle")
	if err != nil {
		return "", err
	}
	return goOutput("-C", filepath.Join(root, "tools", "s3"), "tool", "-n", "versitygw")
})

func goOutput(args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Start starts a server, which stops when the test ends.
func Start(tb testing.TB) *Server {
	tb.Helper()
	testkit.SkipIfShort(tb, "it builds an S3 server")
	s, err := Launch(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(s.Stop)
	return s
}

// Launch starts a server that keeps its data in an empty folder, and returns once it listens.
func Launch(dir string) (*Server, error) {
	path, err := program()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	listener.Close()
	s := &Server{Dir: filepath.Join(dir, "results"), Config: filestore.BucketConfig{
		Bucket: "results", Endpoint: "http://" + address, AccessKeyID: "the-tests-key-id", SecretAccessKey: "the-tests-secret-key",
	}}
	if err := os.Mkdir(s.Dir, 0o755); err != nil {
		return nil, err
	}
	var output strings.Builder
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, path, "--port", address, "--quiet", "--keep-alive", "posix", "--nometa", dir)
	cmd.Env = []string{"ROOT_ACCESS_KEY_ID=" + s.Config.AccessKeyID, "ROOT_SECRET_ACCESS_KEY=" + s.Config.SecretAccessKey, "AWS_EC2_METADATA_DISABLED=true"}
	cmd.Stdout, cmd.Stderr = &output, &output
	exited := make(chan struct{})
	go func() {
		err = cmd.Run()
		close(exited)
	}()
	s.Stop = func() {
		kill()
		<-exited
	}
	defer time.AfterFunc(testkit.Timeout, kill).Stop()
	for {
		if conn, err := net.Dial("tcp", address); err == nil {
			return s, conn.Close()
		}
		select {
		case <-exited:
			return nil, fmt.Errorf("the S3 server did not start: %w\n%s", err, &output)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Objects returns the file of each of Heddle's objects.
func (s *Server) Objects() (paths []string) {
	for _, name := range testkit.Must(fs.Glob(os.DirFS(s.Dir), "heddle/*/*")) {
		if filepath.Base(name) != filestore.MarkObject {
			paths = append(paths, filepath.Join(s.Dir, name))
		}
	}
	return paths
}
