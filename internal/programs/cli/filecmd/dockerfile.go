package filecmd

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// dockerfileName leaves the plain name to the repository's own.
const dockerfileName = "Dockerfile.heddle"

//go:embed Dockerfile.tmpl
var dockerfileText string

var notInImageName = lazyregexp.New(`[^a-z0-9]+`)

func imageName(project string) string {
	return strings.TrimSuffix(notInImageName().ReplaceAllString("heddle-"+strings.ToLower(project), "-"), "-") + ":1"
}

func buildCommand(image string) string { return "docker build -t " + image + " - <" + dockerfileName }

// writeDockerfile writes one with the coder's tool, and with the toolchains that the folder's files call for. It leaves one that exists.
func writeDockerfile(dir string, setup *coderSetup) (written bool, err error) {
	path := filepath.Join(dir, dockerfileName)
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	var text strings.Builder
	err = template.Must(template.New("").Funcs(template.FuncMap{"has": has}).Parse(dockerfileText)).
		Execute(&text, map[string]string{"Build": buildCommand(setup.Image), "Package": setup.Coder.Tool().Package})
	if err != nil {
		return false, err
	}
	return true, projectfile.Replace(path, strings.NewReader(text.String()), nil)
}
