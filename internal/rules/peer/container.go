package peer

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/go-units"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// These are the limits of Docker and of Linux, which no host can lift.
const (
	minMemory         = 6 << 20
	minCPUs, maxCPUs  = 0.01, 8192
	minHealthInterval = time.Millisecond
	maxArgumentBytes  = 128<<10 - 1
)

var (
	// heddleFiles are where agentd puts a bead and its inputs, and looks for its result and its output files.
	heddleFiles = []string{"/heddle/bead.json", "/heddle/result.json", "/heddle/input", "/heddle/output"}
	// enginePaths are mounted by the engine, over whatever was copied there.
	enginePaths = []string{"/dev", "/proc", "/sys", "/etc/hostname", "/etc/hosts", "/etc/resolv.conf"}
	userPattern = lazyregexp.New(`^[^:\s]*(:[^:\s]*)?$`)
)

func (w *Worker) checkContainer() error {
	var image, workdir error
	if _, err := reference.ParseAnyReference(w.Image); err != nil {
		image = problem.Invalidf("%q is not the name of an image: %v", w.Image, err).At("image")
	}
	if w.Workdir != "" && !path.IsAbs(w.Workdir) {
		workdir = notAbsolute(w.Workdir).At("workdir")
	}
	return errors.Join(
		image, workdir, problem.Under(checkMemory(w.Memory), "memory"), problem.Under(checkCPUs(w.CPUs), "cpus"), problem.Under(checkUser(w.User), "user"),
		problem.Under(checkShmSize(w.ShmSize), "shmSize"), problem.Under(checkCapabilities(w.Capabilities), "capabilities"),
		problem.Under(w.HealthCheck.check(), "healthCheck"), w.checkLengths(), w.checkMounts(), w.checkFiles(),
	)
}

func checkMemory(memory string) error {
	size, err := units.RAMInBytes(cmp.Or(memory, "0"))
	switch {
	case err != nil:
		return problem.Invalidf("%q is not a size, such as 512m or 2g", memory)
	case size == 0 && !strings.ContainsAny(memory, "123456789"), size >= minMemory:
		return nil
	}
	switch number, err := strconv.ParseFloat(memory, 64); {
	case err != nil || number >= 1<<20:
		return problem.Invalidf("%q is outside what Docker takes: the least is 6m", memory)
	case number <= 64:
		return problem.Invalidf("%[1]s with no unit is in bytes, and the least that Docker takes is 6m: did you mean %[1]sg?", memory)
	default:
		return problem.Invalidf("%[1]s with no unit is in bytes, and the least that Docker takes is 6m: did you mean %[1]sm?", memory)
	}
}

func checkCPUs(cpus float64) error {
	switch {
	case cpus < 0:
		return problem.Invalidf("cannot be negative")
	case cpus > 0 && cpus < minCPUs:
		return problem.Invalidf("%g is less than %g, the least that Docker takes: it counts whole CPUs, so half of one is 0.5", cpus, minCPUs)
	case cpus > maxCPUs:
		return problem.Invalidf("no host has %g CPUs: it counts whole CPUs, so half of one is 0.5", cpus)
	}
	return nil
}

func checkUser(user string) error {
	if !userPattern().MatchString(user) {
		return problem.Invalidf("%q is not USER or USER:GROUP, such as node or 1000:1000", user)
	}
	for part := range strings.SplitSeq(user, ":") {
		if id, err := strconv.ParseInt(part, 10, 64); err == nil && (id < 0 || id > math.MaxInt32) {
			return problem.Invalidf("%s is not an id between 0 and %d", part, math.MaxInt32)
		}
	}
	return nil
}

func (h *HealthCheck) check() error {
	switch {
	case h == nil:
		return nil
	case len(h.Command) == 0 || h.Command[0] == "":
		return problem.Invalidf("it needs a command")
	case h.Interval != 0 && h.Interval.Std() < minHealthInterval:
		return problem.Invalidf("%s is less than %s, the least that Docker takes", h.Interval, minHealthInterval).At("interval")
	}
	return nil
}

func (w *Worker) checkLengths() error {
	tooLong := problem.Invalidf("Linux starts no program with an argument or a variable of 128 KiB or more: put the text in `files`")
	isTooLong := func(text string) bool { return len(text) > maxArgumentBytes }
	if i := slices.IndexFunc(w.Entrypoint, isTooLong); i >= 0 {
		return tooLong.At("entrypoint", i)
	}
	if i := slices.IndexFunc(w.Command, isTooLong); i >= 0 {
		return tooLong.At("command", i)
	}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		if isTooLong(name + "=" + w.Env[name]) {
			return tooLong.At("env", name)
		}
	}
	return nil
}

func (w *Worker) checkMounts() error {
	var mistakes []error
	for i, m := range w.Mounts {
		target := path.Clean(m.Target)
		switch {
		case !path.IsAbs(m.Source):
			mistakes = append(mistakes, notAbsolute(m.Source).At("mounts", i, "source"))
		case !path.IsAbs(m.Target):
			mistakes = append(mistakes, notAbsolute(m.Target).At("mounts", i, "target"))
		case target == "/" || target == "/proc":
			mistakes = append(mistakes, problem.Invalidf("Docker mounts nothing at %s: choose a folder such as /src", target).At("mounts", i, "target"))
		case overlapsHeddleFiles(target):
			mistakes = append(mistakes, heddleFilesConflict(m.Target).At("mounts", i, "target"))
		case slices.ContainsFunc(w.Mounts[:i], func(earlier Mount) bool { return path.Clean(earlier.Target) == target }):
			mistakes = append(mistakes, problem.Invalidf("another mount is at %s already", target).At("mounts", i, "target"))
		}
	}
	return errors.Join(mistakes...)
}

func (w *Worker) checkFiles() error {
	var mistakes []error
	names, written := slices.Sorted(maps.Keys(w.Files)), map[string]string{}
	for _, name := range names {
		written[path.Clean(name)] = name
	}
	for _, name := range names {
		if err := w.checkFile(name, written); err != nil {
			mistakes = append(mistakes, err.At("files", name))
		}
	}
	return errors.Join(mistakes...)
}

// checkFile checks one of the worker's files. written maps the clean path of each file to its name as written.
func (w *Worker) checkFile(name string, written map[string]string) *problem.Error {
	file := path.Clean(name)
	switch {
	case !path.IsAbs(name):
		return notAbsolute(name)
	case file == "/" || strings.HasSuffix(name, "/"):
		return problem.Invalidf("%q names a folder: add the file's name", name)
	case written[file] != name:
		return problem.Invalidf("%q is the same file", written[file])
	case overlapsHeddleFiles(file):
		return heddleFilesConflict(name)
	case within(path.Clean(w.Workdir), file):
		return problem.Invalidf("the workdir %s needs a folder there", w.Workdir)
	}
	for _, m := range w.Mounts {
		switch target := path.Clean(m.Target); {
		case within(file, target):
			return problem.Invalidf("it is in the mount at %s, so it would be written to the host, in %s: choose a path outside the mount", m.Target, m.Source)
		case within(target, file):
			return problem.Invalidf("the mount at %s needs a folder there", m.Target)
		}
	}
	for _, mounted := range enginePaths {
		if within(file, mounted) {
			return problem.Invalidf("the engine mounts its own %s, so no file can be put there", mounted)
		}
	}
	for folder := path.Dir(file); folder != "/"; folder = path.Dir(folder) {
		if other := written[folder]; other != "" {
			return problem.Invalidf("%q is a file, so it cannot hold this one", other)
		}
	}
	return nil
}

// within reports whether one clean path is at or under another.
func within(name, folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }

func overlapsHeddleFiles(name string) bool {
	return slices.ContainsFunc(heddleFiles, func(file string) bool { return within(file, name) || within(name, file) })
}

func heddleFilesConflict(p string) *problem.Error {
	return problem.Invalidf("%q is in the way of Heddle's own %s: choose another path", p, strings.Join(heddleFiles, ", "))
}

func notAbsolute(p string) *problem.Error { return problem.Invalidf("%q is not an absolute path", p) }
