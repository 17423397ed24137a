package filecmd

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/binding"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
)

// writeFiles writes heddle.yaml if file is nil, and whatever a coder needs.
func (in *initRun) writeFiles(ctx context.Context, match *binding.Match, file *projectfile.Project) error {
	options := in.setup
	// A project or a file that exists is somebody's choice, so only a flag adds a coder to it.
	options.detect = options.detect && file == nil && match.Project == nil
	if file != nil && !options.explicit() {
		return nil
	}
	configured := file != nil && (len(file.Settings.Workers) > 0 || file.Settings.Repository != nil)
	if configured {
		options.ask = false
		options.coder = cmp.Or(options.coder, firstCoder(file))
	}
	guess, _ := projectfile.Propose(ctx, in.dir) // If git will not read the repository, prepareFolder warns of it.
	var proposal *projectfile.Proposal
	if guess != nil {
		proposal = new(*guess)
	}
	setup, err := options.choose(ctx, in.con, match.Name, proposal)
	if err != nil {
		return err
	}
	if file == nil {
		in.done.CreatedFile, in.done.Written = true, []string{projectfile.Name}
		if err := writeStarter(in.dir, match.Name, cmp.Or(in.statedPrefix(match), in.folder.Prefix()), guess); err != nil {
			return err
		}
	}
	if !configured {
		in.done.Coder, in.done.Proposal = setup, proposal
	}
	if setup == nil {
		return nil
	}
	if setup.Ready && !configured {
		if err := addCoder(in.dir, setup, guess, proposal); err != nil {
			return err
		}
		in.done.Written = []string{projectfile.Name}
	}
	if configured && (in.setup.gate != "" || in.setup.coder != "") {
		in.con.Warnf("%s has workers or a repository already, and is left as it is: change the coder or the gate there", projectfile.Name)
	}
	if setup.Image == "" {
		return nil
	}
	written, err := writeDockerfile(in.dir, setup)
	if written {
		in.done.Written = append(in.done.Written, dockerfileName)
	}
	if configured {
		in.done.byHand = setup
	}
	return err
}

// firstCoder returns one of the tools that a file's workers use, or "".
func firstCoder(file *projectfile.Project) string {
	for _, name := range installableCoders() {
		if slices.ContainsFunc(slices.Collect(maps.Values(file.Settings.Workers)), func(w client.Worker) bool { return w.Coder == string(name) }) {
			return string(name)
		}
	}
	return ""
}
