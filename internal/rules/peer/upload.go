package peer

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// CodeUploadNotStored is the code of the problem that an upload without a stored file set gives.
const CodeUploadNotStored = "upload_not_stored"

// howToStore ends the refusal of an upload that is not stored.
const howToStore = "`heddle apply`, `heddle run` and `heddle runs start` store the files and set uploadId; " +
	"with the API, send each part to PUT /parts/{digest} and their list to POST /file-sets, and give its id as uploadId"

// UploadNotStored refuses a worker whose uploadId names no stored set.
func UploadNotStored(id string) error {
	return problem.New(problem.Invalid, CodeUploadNotStored, "there is no file set %s: %s", id, howToStore).At("uploadId")
}

// HasUpload reports whether files are copied to where the worker starts. Its relative paths then mean those copies.
func (w *Worker) HasUpload() bool { return len(w.Upload) > 0 || w.UploadID != "" }

// checkUpload refuses a worker that would not start among its uploaded files. They go where a checkout would.
func (w *Worker) checkUpload() error {
	workdir, root := path.Clean(w.Workdir), w.CheckoutPath()
	mount := slices.IndexFunc(w.Mounts, func(m Mount) bool { return within(root, path.Clean(m.Target)) })
	switch {
	case !w.HasUpload():
		return nil
	case w.UploadID == "":
		return problem.New(problem.Invalid, CodeUploadNotStored, "the controller cannot read these paths: %s", howToStore).At("upload")
	case !files.SetID(w.UploadID).Valid():
		return problem.Invalidf("%.100q is not the id of a file set, which is 64 lower-case hexadecimal digits", w.UploadID).At("uploadId")
	case !filepath.IsLocal(workdir) && (w.Image == "" || !path.IsAbs(workdir) || workdir == "/"):
		return problem.Invalidf("%q is not among the uploaded files: write a path inside them, or leave it out", w.Workdir).At("workdir")
	case w.Image != "" && overlapsHeddleFiles(root):
		return heddleFilesConflict(root).At("workdir")
	case mount >= 0:
		return problem.Invalidf("the upload goes to %s, so it would be written to the host, in %s: mount that elsewhere", root, w.Mounts[mount].Source).At("mounts", mount, "target")
	}
	return nil
}
