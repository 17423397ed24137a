package docker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/docker/docker/api/types/network"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
)

const (
	// forwarderFile, in the state folder, holds the address that running containers were given.
	forwarderFile = "forwarder.json"
	// desktopHost is Docker Desktop's name for the host's loopback.
	desktopHost = "host.docker.internal"
)

// route is how containers reach a controller on the host's loopback, which they cannot see.
type route struct {
	mu      sync.Mutex
	chosen  bool
	address string // of the forwarder; empty where desktopHost is used
	server  *http.Server
	// extraHosts defines desktopHost on an engine that does not.
	extraHosts []string
}

type forwarderRecord struct {
	Address string `json:"address"`
}

// workerURL returns the controller's address as the peer's container sees it, and any extra hosts that it needs.
func (r *Runtime) workerURL(ctx context.Context, spec host.Spec) (address string, extraHosts []string, err error) {
	if r.options.WorkerURL != "" {
		return r.options.WorkerURL, nil, nil
	}
	controller, err := url.Parse(spec.URL)
	if err != nil || !isLoopback(controller.Hostname()) || spec.Worker.Network == network.NetworkNone {
		return spec.URL, nil, err
	}
	r.route.mu.Lock()
	defer r.route.mu.Unlock()
	if !r.route.chosen {
		if err := r.retry(ctx, func() error { return r.chooseRoute(ctx) }); err != nil {
			return "", nil, err
		}
		r.route.chosen = true
	}
	onDesktop := r.route.address == "" && r.route.extraHosts == nil
	switch {
	case spec.Worker.Network == network.NetworkHost && !onDesktop:
		return spec.URL, nil, nil
	case r.route.address != "":
		return "http://" + r.route.address, nil, nil
	}
	controller.Host = strings.TrimSuffix(desktopHost+":"+controller.Port(), ":")
	return controller.String(), r.route.extraHosts, nil
}

func isLoopback(name string) bool {
	address, err := netip.ParseAddr(name)
	return name == "localhost" || (err == nil && (address.IsLoopback() || address.IsUnspecified()))
}

// chooseRoute prefers a forwarder on the default bridge's gateway. That is an
// address of the host, so containers on other networks reach it too.
func (r *Runtime) chooseRoute(ctx context.Context) error {
	info, err := r.api.Info(ctx)
	if err != nil || runtime.GOOS != "linux" || info.OperatingSystem == "Docker Desktop" {
		return err
	}
	bridge, err := r.api.NetworkInspect(ctx, network.NetworkBridge, network.InspectOptions{})
	if err != nil && !refused(err) {
		return err
	}
	gateway, err := gatewayOf(bridge)
	if err == nil {
		err = r.forward(netip.AddrPortFrom(gateway, 0).String())
	}
	if err == nil {
		return journal.Write(filepath.Join(r.options.StateDir, forwarderFile), forwarderRecord{Address: r.route.address})
	}
	r.options.Log.Warn("containers may not reach the controller, which is on this host's loopback: set HEDDLE_AGENT_WORKER_URL", "error", err)
	r.route.extraHosts = []string{desktopHost + ":host-gateway"}
	return nil
}

func gatewayOf(bridge network.Inspect) (netip.Addr, error) {
	for _, pool := range bridge.IPAM.Config {
		if gateway, err := netip.ParseAddr(pool.Gateway); err == nil && gateway.Is4() {
			return gateway, nil
		}
		// In its first run an engine lists no gateway, and uses the first address.
		if subnet, err := netip.ParsePrefix(pool.Subnet); err == nil && subnet.Addr().Is4() {
			return subnet.Masked().Addr().Next(), nil
		}
	}
	return netip.Addr{}, errors.New("the engine has no default bridge network")
}

// resumeForwarder serves the containers that an earlier agentd started.
func (r *Runtime) resumeForwarder() {
	var earlier forwarderRecord
	if journal.Read(filepath.Join(r.options.StateDir, forwarderFile), &earlier) != nil {
		return
	}
	if err := r.forward(earlier.Address); err != nil {
		r.options.Log.Warn("any container that is still running has lost its way to the controller", "error", err)
		return
	}
	r.route.chosen = true
}

func (r *Runtime) forward(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("forwarding to the controller: %w", err)
	}
	r.route.close()
	quiet := slog.NewLogLogger(r.options.Log.Handler(), slog.LevelDebug)
	r.route.address = listener.Addr().String()
	r.route.server = &http.Server{
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       time.Minute,
		ErrorLog:          quiet,
		Handler: &httputil.ReverseProxy{
			FlushInterval: -1,
			ErrorLog:      quiet,
			Rewrite: func(request *httputil.ProxyRequest) {
				if controller, err := url.Parse(r.options.Controller()); err == nil {
					request.SetURL(controller)
				}
				request.SetXForwarded()
			},
		},
	}
	go r.route.server.Serve(listener) //nolint:errcheck // it returns only when closed
	return nil
}

func (r *route) close() {
	if r.server != nil {
		r.server.Close()
	}
}
