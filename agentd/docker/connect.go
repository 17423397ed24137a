package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/connhelper"
	engine "github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
)

// Endpoint says which engine to use. The zero value is the one that the docker command would use.
type Endpoint struct {
	// Host stands in for DOCKER_HOST.
	Host string
	// ConfigDir stands in for DOCKER_CONFIG: the folder of contexts and logins.
	ConfigDir string
}

func (e Endpoint) configDir() string { return cmp.Or(e.ConfigDir, config.Dir()) }

// Connect makes a client for the engine. It sends nothing.
func (e Endpoint) Connect() (*engine.Client, error) {
	address, security, err := e.resolve()
	if err != nil {
		return nil, err
	}
	options := []engine.Opt{security, engine.WithVersionFromEnv(), engine.WithAPIVersionNegotiation()}
	tunnel, err := connhelper.GetConnectionHelper(address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the Docker host %q: %w", address, err)
	case tunnel != nil:
		options = append(options, engine.WithHost(tunnel.Host), engine.WithDialContext(tunnel.Dialer))
	default:
		options = append(options, engine.WithHost(address))
	}
	return engine.NewClientWithOpts(options...)
}

// Reachable returns nil if the engine answers.
func (e Endpoint) Reachable(ctx context.Context) error {
	api, err := e.Connect()
	if err != nil {
		return err
	}
	defer api.Close()
	_, err = api.Ping(ctx)
	return err
}

// resolve chooses as the docker command does: DOCKER_HOST, DOCKER_CONTEXT, the current context, the usual socket.
func (e Endpoint) resolve() (address string, security engine.Opt, err error) {
	if address := cmp.Or(e.Host, os.Getenv(engine.EnvOverrideHost)); address != "" {
		return address, engine.WithTLSClientConfigFromEnv(), nil
	}
	settings, err := config.Load(e.configDir())
	if err != nil {
		return "", nil, err
	}
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), settings.CurrentContext, "default")
	if name == "default" {
		return engine.DefaultDockerHost, engine.WithTLSClientConfigFromEnv(), nil
	}
	if address, security, err = e.context(name); err != nil {
		return "", nil, fmt.Errorf("the Docker context %q: %w", name, err)
	}
	return address, security, nil
}

// context reads the docker command's store. Its own reader makes clients of another module only.
func (e Endpoint) context(name string) (string, engine.Opt, error) {
	store, key := filepath.Join(e.configDir(), "contexts"), fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	text, err := os.ReadFile(filepath.Join(store, "meta", key, "meta.json"))
	if err != nil {
		return "", nil, err
	}
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	if err := json.Unmarshal(text, &meta); err != nil {
		return "", nil, err
	}
	material := func(file string) string {
		path := filepath.Join(store, "tls", key, "docker", file)
		if _, err := os.Stat(path); err != nil {
			return ""
		}
		return path
	}
	target := meta.Endpoints.Docker
	options := tlsconfig.Options{
		CAFile: material("ca.pem"), CertFile: material("cert.pem"), KeyFile: material("key.pem"),
		InsecureSkipVerify: target.SkipTLSVerify, ExclusiveRootPools: true,
	}
	transport := &http.Transport{}
	if options.CAFile != "" || options.CertFile != "" || options.InsecureSkipVerify {
		if transport.TLSClientConfig, err = tlsconfig.Client(options); err != nil {
			return "", nil, err
		}
	}
	return target.Host, engine.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: engine.CheckRedirect}), nil
}
