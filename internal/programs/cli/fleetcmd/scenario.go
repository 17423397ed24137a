package fleetcmd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
)

// RunScenario starts a run and shows its progress to its end. It is an
// error if the run fails or is canceled, and ErrStuck if shouldGiveUp says so. If ctx
// ends first, the run is told to stop. The id is set once the run has started.
func RunScenario(ctx context.Context, con *console.Console, launch Launch, shouldGiveUp GivesUp) (runID string, err error) {
	c := commands{con}
	// An interrupt in mid-request would leave a run whose id nobody knows.
	run, err := c.launch(context.WithoutCancel(ctx), launch)
	if err != nil {
		return "", err
	}
	err = c.watchToEnd(ctx, run.ID, shouldGiveUp)
	if ctx.Err() == nil {
		return run.ID, err
	}
	if _, err := c.stop(context.WithoutCancel(ctx), run.ID); err != nil {
		return run.ID, fmt.Errorf("%s goes on, as it could not be stopped: %w", title(run), err)
	}
	c.Notef("Stopping %s.\n", title(run))
	return run.ID, ctx.Err()
}

// CheckScenario reads a scenario file and prints its summary. It calls no controller.
func CheckScenario(con *console.Console, path string) error {
	s, err := commands{con}.load(path)
	if err != nil {
		return err
	}
	return con.Result(client.ScenarioSummary{Name: s.Name, Phases: len(s.Phases), Peers: s.Peers()}, func() {
		con.Confirmf("%s is valid: %s, %s", path, console.Count(len(s.Phases), "phase"), console.Count(s.Peers(), "peer"))
	})
}

func (c commands) start(ctx context.Context, path string, seed *int64) (*client.Run, error) {
	s, err := c.load(path)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	api, err := c.Writer(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := api.StartRunWithBodyWithResponse(ctx, &client.StartRunParams{Seed: seed}, "application/json", bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	return reply.JSON202, nil
}

// load reads and checks a scenario here, where a mistake can be named by its
// file, and a relative path be taken from that file's folder.
func (c commands) load(path string) (*scenario.Scenario, error) {
	from, name := c.In, "stdin"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from, name = file, path
	}
	text, readErr := scenario.Text(from)
	folder, err := filepath.Abs(filepath.Dir(path))
	if err := errors.Join(readErr, err); err != nil {
		return nil, err
	}
	return scenario.ParseWith(name, text, func(w *peer.Worker) error {
		resolvePaths(w, folder)
		return nil
	})
}

func resolvePaths(w *peer.Worker, folder string) {
	paths := client.Worker{Image: w.Image, Command: w.Command, Workdir: w.Workdir}
	for _, mount := range w.Mounts {
		paths.Mounts = append(paths.Mounts, client.Mount{Source: mount.Source})
	}
	paths = projectfile.ResolvePaths(paths, folder)
	w.Command, w.Workdir = paths.Command, paths.Workdir
	for i, mount := range paths.Mounts {
		w.Mounts[i].Source = mount.Source
	}
}
