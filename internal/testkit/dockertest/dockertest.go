// Package dockertest gives tests the machine's Docker engine, images and
// networks of their own on it, and a proxy to make it misbehave. It reaches no
// outside registry, and removes what it made.
package dockertest

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"
	engine "github.com/docker/docker/client"

	"github.com/heddle-run/heddle/agentd/docker"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Engine returns a client of the engine that agentd would use. Without one, the test Lacks it.
func Engine(tb testing.TB) *engine.Client {
	tb.Helper()
	testkit.SkipIfShort(tb, "it uses Docker")
	api, err := docker.Endpoint{}.Connect()
	if err != nil {
		testkit.Lacks(tb, "Docker", err)
	}
	tb.Cleanup(func() { api.Close() })
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if _, err := api.Ping(ctx); err != nil {
		testkit.Lacks(tb, "Docker", err)
	}
	return api
}

// Containers lists the containers, running or not, that have all of the labels, each given as key=value.
func Containers(tb testing.TB, labels ...string) []container.Summary {
	tb.Helper()
	api := testkit.Must(docker.Endpoint{}.Connect())
	defer api.Close()
	match := filters.NewArgs()
	for _, label := range labels {
		match.Add("label", label)
	}
	return testkit.Must(api.ContainerList(context.Background(), container.ListOptions{All: true, Filters: match}))
}

// Network returns the name of a new bridge network. Call it before making the image, so that it is removed after the containers.
func Network(tb testing.TB) string {
	tb.Helper()
	api, name := Engine(tb), uniqueName()
	testkit.Must(api.NetworkCreate(context.Background(), name, network.CreateOptions{}))
	tb.Cleanup(func() {
		testkit.Eventually(tb, func() error { return api.NetworkRemove(context.Background(), name) })
	})
	return name
}

func uniqueName() string { return "heddle-test-" + strings.ToLower(rand.Text()[:12]) }
