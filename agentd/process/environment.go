package process

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/internal/rules/coder"
)

// inherited lists the agent's variables that every worker inherits, besides those that start with LC_. It has none that
// can hold a credential, which rules out the proxy variables.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR",
}

// Inherits reports whether a host process gets the agent's variable of that name.
func Inherits(name string) bool {
	return slices.Contains(inherited, name) || strings.HasPrefix(name, "LC_")
}

func (r *Runtime) launchSpecFor(spec host.Spec) launchSpec {
	l := launchSpec{
		Command: spec.Worker.Command,
		Workdir: filepath.Join(spec.Dir, defaultWorkdir, spec.Worker.Workdir),
		Env:     map[string]string{},
		Secrets: spec.Secrets(),
		Grace:   spec.Grace,
		Coder:   coder.Name(spec.Worker.Coder),

		TracksActivity: spec.TracksActivity,
		FolderProgram:  spec.IsFolderProgram(spec.Worker.Command[0]),
	}
	if filepath.IsAbs(spec.Worker.Workdir) {
		l.Workdir = spec.Worker.Workdir
	}
	maps.Copy(l.Env, spec.DefaultEnv)
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); Inherits(name) {
			l.Env[name] = value
		}
	}
	maps.Copy(l.Env, spec.Env)
	l.Env["PATH"] = r.binDir + string(filepath.ListSeparator) + cmp.Or(l.Env["PATH"], "/usr/local/bin:/usr/bin:/bin")
	l.Env["PWD"], l.Env[host.EnvURL] = l.Workdir, spec.URL
	l.Env[host.EnvOutputDir] = cmp.Or(l.Env[host.EnvOutputDir], filepath.Join(spec.Dir, outputDir))
	if spec.BeadFile != nil {
		l.Env[host.EnvInputDir] = cmp.Or(l.Env[host.EnvInputDir], filepath.Join(spec.Dir, inputDir))
		l.Env[host.EnvBeadFile] = filepath.Join(spec.Dir, beadFile)
		l.Env[host.EnvResultFile] = filepath.Join(spec.Dir, resultFile)
	}
	return l
}

// LinkTools creates the symlinks heddle and bd in the runtime's bin folder. They point to the given heddle binary, else
// to the one beside this program, else to the one on PATH.
func (r *Runtime) LinkTools(binary string) error {
	binary, err := findHeddle(binary)
	if err != nil {
		return err
	}
	binary, err = filepath.Abs(binary)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.binDir, 0o700); err != nil {
		return err
	}
	for _, name := range []string{"heddle", "bd"} {
		if err := renameio.Symlink(binary, filepath.Join(r.binDir, name)); err != nil {
			return err
		}
	}
	return nil
}

func findHeddle(given string) (string, error) {
	if given != "" {
		return exec.LookPath(given)
	}
	if self, err := os.Executable(); err == nil {
		if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), "heddle")); err == nil {
			return beside, nil
		}
	}
	return exec.LookPath("heddle")
}
