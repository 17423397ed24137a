// Package projectfile owns a project's folder: heddle.yaml, which it turns into
// a plan for the controller, and .beads/issues.jsonl, which it keeps in step
// with the graph. It checks only the form of either; what they mean is the
// controller's to judge. It knows nothing of commands or terminals.
package projectfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/upload"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

// The files of a project, relative to its folder. The bd file may have another name: see BdFolder.
const (
	Name       = "heddle.yaml"
	IssuesName = ".beads/issues.jsonl"
)

// Project is a heddle.yaml, with its paths made absolute.
type Project struct {
	Path     string // of the file, as it was given
	Dir      string // absolute
	Name     string
	Named    bool // the name comes from the file, and not from the folder
	Settings client.Settings
	Beads    []client.NewBead

	setsEnabled bool
	doc         *yamldoc.Doc
	packer      *upload.Packer // It keeps a second Apply from reading the uploads again.
}

// IsSetting reports whether a dotted key, such as dispatch.width, lies in one of the sections of heddle.yaml.
func IsSetting(key string) bool {
	section, _, dotted := strings.Cut(key, ".")
	return dotted && slices.ContainsFunc(reflect.VisibleFields(reflect.TypeFor[client.Settings]()), func(f reflect.StructField) bool {
		return strings.HasPrefix(f.Tag.Get("json"), section+",")
	})
}

// document is the structure of heddle.yaml. It redeclares some fields of the client's types, to distinguish absent from
// zero, or to accept more spellings than the API does.
type document struct {
	Name string `json:"name"`
	client.Settings
	Dispatch struct {
		client.Dispatch
		Enabled     *bool `json:"enabled"`
		Width       *int  `json:"width"`
		MaxAttempts *int  `json:"maxAttempts"`
	} `json:"dispatch"`
	EpicValidation struct {
		client.EpicValidation
		MaxRounds *int `json:"maxRounds"`
	} `json:"epicValidation"`
	Beads []struct {
		client.NewBead
		Priority   beadsfile.Priority `json:"priority"`
		DeferUntil localTime          `json:"deferUntil"`
		DueAt      localTime          `json:"dueAt"`
		Params     param.Values       `json:"params"`
		Matrix     param.Matrix       `json:"matrix"`
	} `json:"beads"`
}

// Load reads the file at path or, if that is a folder, its heddle.yaml.
func Load(path string) (*Project, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, Name)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	doc, err := parseFile(path)
	if err != nil {
		return nil, withoutURLs(err)
	}
	var d document
	if err := doc.Check(&d).Err(); err != nil {
		return nil, withoutURLs(err)
	}
	p := &Project{Path: path, Dir: dir, Named: d.Name != "", Name: cmp.Or(d.Name, DefaultName(dir)), setsEnabled: d.Dispatch.Enabled != nil, doc: doc}
	if err := CheckName(p.Name); err != nil {
		return nil, doc.Locate(problem.Under(err, "name"))
	}
	p.Settings, err = d.settings()
	if err == nil {
		err = resolveSettings(&p.Settings, dir)
	}
	if err != nil {
		return nil, doc.Locate(err)
	}
	for i, b := range d.Beads {
		b.NewBead.Params, b.NewBead.Matrix, err = encodeParams(b.Params, b.Matrix)
		if err != nil {
			return nil, doc.Locate(problem.Under(err, "beads", i))
		}
		b.NewBead.Priority, b.NewBead.DeferUntil, b.NewBead.DueAt = b.Priority.Level, b.DeferUntil.at, b.DueAt.at
		p.Beads = append(p.Beads, b.NewBead)
	}
	return p, nil
}

var urlInText = lazyregexp.New(`://[^\s"]+`)

// withoutURLs cuts short each URL that an error quotes from the file, since a URL under the wrong key may hold a password.
func withoutURLs(err error) error {
	if err == nil || !urlInText().MatchString(err.Error()) {
		return err
	}
	return errors.New(urlInText().ReplaceAllString(err.Error(), "://…"))
}

// encodeParams gives an entry's parameters and matrix as the client takes them. It checks them first, since the request could not show an empty matrix.
func encodeParams(values param.Values, matrix param.Matrix) (p client.Params, m client.Matrix, err error) {
	if err := values.Check(); err != nil {
		return nil, nil, problem.Under(err, "params")
	}
	if len(values) > 0 {
		err = json.Unmarshal([]byte(values.Set()), &p)
	}
	if err != nil || matrix == nil {
		return p, nil, err
	}
	if err := matrix.Check(values); err != nil {
		return nil, nil, problem.Under(err, "matrix")
	}
	err = json.Unmarshal([]byte(bead.EncodeJSON(matrix)), &m)
	return p, m, err
}

// parseFile reads no more of a file than a document may hold.
func parseFile(path string) (*yamldoc.Doc, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, yamldoc.MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return yamldoc.Parse(Display(path), text)
}

func (d *document) settings() (_ client.Settings, err error) {
	// A zero would be left out of the request, and so mean the default.
	positive := func(n *int, path ...any) int {
		if n == nil {
			return 0
		}
		if *n < 1 {
			err = problem.Invalidf("must be at least 1, or left out").At(path...)
		}
		return *n
	}
	s := d.Settings
	s.Dispatch, s.EpicValidation = d.Dispatch.Dispatch, d.EpicValidation.EpicValidation
	s.Dispatch.Mode = client.DispatchMode(strings.ToLower(string(s.Dispatch.Mode)))
	s.Dispatch.Enabled = d.Dispatch.Enabled != nil && *d.Dispatch.Enabled
	s.Dispatch.Width = positive(d.Dispatch.Width, "dispatch", "width")
	s.Dispatch.MaxAttempts = positive(d.Dispatch.MaxAttempts, "dispatch", "maxAttempts")
	s.EpicValidation.MaxRounds = positive(d.EpicValidation.MaxRounds, "epicValidation", "maxRounds")
	return s, err
}

// IssuesPath is where the project's bd file is, or would be.
func (p *Project) IssuesPath() string { return ReadBdFolder(p.Dir).IssuesPath() }

// localTime is a time as a person writes it, which is in their own zone unless it says otherwise.
type localTime struct{ at time.Time }

// UnmarshalText takes and refuses the same spellings as beadsfile.Date.
func (t *localTime) UnmarshalText(text []byte) error {
	t.at, _ = beadsfile.ParseTime(string(text), time.Local)
	return new(beadsfile.Date).UnmarshalText(text)
}
