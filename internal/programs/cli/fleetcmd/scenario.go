package fleetcmd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/clients/upload"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/scenario"
)

// RunScenario starts a run and shows its progress to its end. It is an
// error if the run fails or is canceled, and ErrStuck if shouldGiveUp says so. If ctx
// ends first, the run is told to stop. The id is set once the run has started.
func RunScenario(ctx context.Context, con *console.Console, launch Launch, shouldGiveUp GivesUp) (runID string, err error) {
	c := commands{con}
	run, err := c.launch(ctx, launch)
	if err != nil {
		return "", err
	}
	err = c.watchToEnd(ctx, run.ID, shouldGiveUp, launch.RemovePeers)
	if ctx.Err() == nil {
		return run.ID, err
	}
	api, err := c.Writer(context.WithoutCancel(ctx))
	if err == nil {
		_, err = stop(context.WithoutCancel(ctx), api, run.ID)
	}
	if err != nil {
		return run.ID, fmt.Errorf("%s goes on, as it could not be stopped: %w", title(run), err)
	}
	c.Notef("Stopping %s.\n", title(run))
	return run.ID, ctx.Err()
}

// CheckScenario reads a scenario file and prints its summary. It calls no controller.
func CheckScenario(ctx context.Context, con *console.Console, path string) error {
	s, _, err := commands{con}.load(ctx, path)
	if err != nil {
		return err
	}
	return con.Result(client.ScenarioSummary{Name: s.Name, Phases: len(s.Phases), Peers: s.Peers()}, func() {
		con.Confirmf("%s is valid: %s, %s", console.InputName(path), console.Count(len(s.Phases), "phase"), console.Count(s.Peers(), "peer"))
	})
}

func (c commands) start(ctx context.Context, path string, seed *int64) (*client.Run, error) {
	s, uploads, err := c.load(ctx, path)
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
	for _, u := range uploads {
		if err := u.Store(ctx, api); err != nil {
			return nil, fmt.Errorf("storing the scenario's upload: %w", err)
		}
	}
	// An interrupt in mid-request would leave a run whose id nobody knows.
	reply, err := api.StartRunWithBodyWithResponse(context.WithoutCancel(ctx), &client.StartRunParams{Seed: seed}, "application/json", bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	return reply.JSON202, nil
}

// load reads and checks a scenario here, where a mistake can be named by its
// file, and a relative path be taken from that file's folder. It reads the uploads, and stores nothing.
func (c commands) load(ctx context.Context, path string) (_ *scenario.Scenario, uploads []*upload.Upload, _ error) {
	from := c.In
	if path != console.StdinPath {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		defer file.Close()
		from = file
	}
	text, readErr := scenario.Text(from)
	folder, err := filepath.Abs(filepath.Dir(path))
	if err := errors.Join(readErr, err); err != nil {
		return nil, nil, err
	}
	packer, pinned := upload.NewPacker(folder, filepath.Base(path)), false
	s, err := scenario.ParseWith(console.InputName(path), text, func(w *peer.Worker) error {
		resolvePaths(w, folder)
		if w.UploadID != "" || len(w.Upload) == 0 { // With its id, a scenario that was printed from a run starts as that did.
			pinned = pinned || len(w.Upload) > 0
			return nil
		}
		u, err := packer.Pack(ctx, w.Upload)
		if err != nil {
			w.UploadID = string(files.Set{}.ID()) // Its lack would be listed as a second mistake.
			return err
		}
		w.UploadID = string(u.ID)
		if !slices.Contains(uploads, u) {
			uploads = append(uploads, u)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	if pinned {
		c.Warnf("a peer has an uploadId, so it gets the files that were stored under that; take it out to send the folder as it is now")
	}
	for _, u := range uploads {
		if u.Warning() != "" {
			c.Warnf("an upload %s", u.Warning())
		}
	}
	return s, uploads, nil
}

func resolvePaths(w *peer.Worker, folder string) {
	paths := client.Worker{Image: w.Image, Command: w.Command, Workdir: w.Workdir, Upload: w.Upload, UploadID: w.UploadID}
	for _, mount := range w.Mounts {
		paths.Mounts = append(paths.Mounts, client.Mount{Source: mount.Source})
	}
	paths = projectfile.ResolvePaths(paths, folder)
	w.Command, w.Workdir = paths.Command, paths.Workdir
	for i, mount := range paths.Mounts {
		w.Mounts[i].Source = mount.Source
	}
}
