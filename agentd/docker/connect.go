package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/connhelper"
	dockercontext "github.com/docker/cli/cli/context"
	"github.com/docker/cli/cli/context/store"
	engine "github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"
)

// Endpoint says which engine to use. The zero value is the one that the docker command would use.
type Endpoint struct {
	// Host overrides DOCKER_HOST.
	Host string
	// ConfigDir overrides DOCKER_CONFIG, the folder of contexts and logins.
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

// resolve chooses the engine in the docker command's order: DOCKER_HOST, DOCKER_CONTEXT, the current context, the default socket.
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
	address, security, err = e.fromContext(name)
	if err != nil {
		return "", nil, fmt.Errorf("the Docker context %q: %w", name, err)
	}
	return address, security, nil
}

// fromContext reads a context from the docker command's store. The docker command's own
// helper for this is no use here, because it configures the client of another module.
func (e Endpoint) fromContext(name string) (address string, security engine.Opt, err error) {
	const endpointName = "docker"
	endpointType := store.EndpointTypeGetter(endpointName, func() any { return new(dockercontext.EndpointMetaBase) })
	contexts := store.New(filepath.Join(e.configDir(), "contexts"), store.NewConfig(nil, endpointType))
	metadata, err := contexts.GetMetadata(name)
	if err != nil {
		return "", nil, err
	}
	endpoint, ok := metadata.Endpoints[endpointName].(dockercontext.EndpointMetaBase)
	if !ok {
		return "", nil, errors.New("it has no Docker endpoint")
	}
	tlsFiles, err := contexts.ListTLSFiles(name)
	if err != nil {
		return "", nil, err
	}
	tlsPath := func(file string) string {
		if !slices.Contains(tlsFiles[endpointName], file) {
			return ""
		}
		return filepath.Join(contexts.GetStorageInfo(name).TLSPath, endpointName, file)
	}
	options := tlsconfig.Options{
		CAFile: tlsPath("ca.pem"), CertFile: tlsPath("cert.pem"), KeyFile: tlsPath("key.pem"),
		InsecureSkipVerify: endpoint.SkipTLSVerify, ExclusiveRootPools: true,
	}
	transport := &http.Transport{}
	if options.CAFile != "" || options.CertFile != "" || options.InsecureSkipVerify {
		transport.TLSClientConfig, err = tlsconfig.Client(options)
		if err != nil {
			return "", nil, err
		}
	}
	return endpoint.Host, engine.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: engine.CheckRedirect}), nil
}
