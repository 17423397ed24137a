package peer

import (
	"path"
	"path/filepath"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// HasUpload reports whether files are copied to where the worker starts. Its relative paths then mean those copies.
func (w *Worker) HasUpload() bool { return len(w.Upload) > 0 || w.UploadID != "" }

// checkUpload refuses a worker that would not start among its uploaded files. They go where a checkout would.
func (w *Worker) checkUpload() error {
	workdir := path.Clean(w.Workdir)
	switch {
	case !w.HasUpload():
		return nil
	case !filepath.IsLocal(workdir) && (w.Image == "" || !path.IsAbs(workdir) || workdir == "/"):
		return problem.Invalidf("%q is not among the uploaded files: write a relative path inside them, or leave it out", w.Workdir).At("workdir")
	case w.Image != "" && overlapsHeddleFiles(w.CheckoutPath()):
		return heddleFilesConflict(w.CheckoutPath()).At("workdir")
	}
	return nil
}
