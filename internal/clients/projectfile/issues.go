package projectfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
)

// Issues is a bd file as it was when it was read.
type Issues struct {
	Path string
	Text []byte // as UTF-8; empty if there is no file
	file *beadsfile.Skimmed
	// deletions holds the entries of the deletions.jsonl beside the file, converted to lines for import.
	deletions []byte
}

// ReadIssues reads and checks a bd file, with the list of deletions that older versions of bd keep beside it. One that does not exist is empty.
func ReadIssues(path string) (*Issues, error) {
	issues, err := readLines(path)
	if err != nil {
		return nil, err
	}
	issues.deletions, err = readDeletions(filepath.Join(filepath.Dir(path), "deletions.jsonl"))
	return issues, err
}

func readDeletions(path string) (lines []byte, err error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	for i, source := range bytes.Split(text, []byte("\n")) {
		if len(bytes.TrimSpace(source)) == 0 {
			continue
		}
		line, err := beadsfile.DeletionLine(source)
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", Display(path), i+1, err)
		}
		lines = append(append(lines, '\n'), line...)
	}
	return lines, nil
}

// HasBeads reports whether the file has a line for any bead.
func (i *Issues) HasBeads() bool { return len(i.file.Beads) > 0 }

// forController is the text to import.
func (i *Issues) forController() string { return string(i.Text) + string(i.deletions) }

func readLines(path string) (*Issues, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return ParseIssues(path, strings.NewReader(""))
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > beadsfile.MaxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", Display(path), beadsfile.MaxFileBytes>>20)
	}
	return ParseIssues(path, file)
}

// ParseIssues is ReadIssues for a stream. The path is for messages.
func ParseIssues(path string, r io.Reader) (*Issues, error) {
	var text bytes.Buffer
	file, err := beadsfile.Skim(io.TeeReader(beadsfile.Decode(r), &text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Display(path), err)
	}
	return &Issues{Path: path, Text: text.Bytes(), file: file}, nil
}

// readText returns what Issues.Text would be, without checking it.
func readText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(beadsfile.Decode(file))
}

// Import sends the file to the controller, which merges it into the graph.
func (i *Issues) Import(ctx context.Context, api *client.Client, project string) (client.ImportResult, error) {
	reply, err := api.ImportBeadsWithBodyWithResponse(ctx, project, "application/x-ndjson", strings.NewReader(i.forController()))
	if err != nil {
		return client.ImportResult{}, i.explain(err)
	}
	return *reply.JSON200, nil
}

// TryImport says what Import would do, and stores nothing.
func (i *Issues) TryImport(ctx context.Context, api *client.Client, project string) (client.ImportResult, error) {
	reply, err := api.ApplyPlanWithResponse(ctx, project, client.Plan{Issues: i.forController(), DryRun: true})
	if err != nil {
		return client.ImportResult{}, i.explain(err)
	}
	return *cmp.Or(reply.JSON200.Import, &client.ImportResult{}), nil
}

// explain adds the file's name to the controller's refusal of its content.
func (i *Issues) explain(err error) error {
	refusal, ok := errors.AsType[*client.Problem](err)
	if !ok || refusal.Status != http.StatusBadRequest && refusal.Status != http.StatusConflict {
		return err
	}
	named := *refusal
	named.Detail = Display(i.Path) + ": " + strings.TrimPrefix(refusal.Detail, "issues: ")
	return &named
}
