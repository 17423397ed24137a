package api

import (
	"archive/tar"
	"context"
	"io"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/server/peerfiles"
)

// setAttachment has a browser save the reply. A worker chose its content and its name, so it must never be shown as a page.
func setAttachment(w http.ResponseWriter, contentType, name string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	w.Header().Set("X-Accel-Buffering", "no")
}

// fileDownload is the reply that holds one file, or a range of it.
type fileDownload struct {
	server *Server
	ctx    context.Context
	file   files.File
	ranges string // the request's Range header
}

func (d fileDownload) VisitGetPeerFileResponse(w http.ResponseWriter) error {
	content := d.server.Store.Open(d.ctx, d.file)
	defer content.Close()
	setAttachment(w, "application/octet-stream", path.Base(d.file.Path))
	w.Header().Set("ETag", `"`+string(d.file.SHA256)+`"`)
	request := &http.Request{Method: http.MethodGet, Header: http.Header{}}
	if !strings.Contains(d.ranges, ",") { // Thousands of small ranges would each cost a read from the store.
		request.Header.Set("Range", d.ranges)
	}
	// A read that fails leaves the reply shorter than its Content-Length, which every client notices.
	http.ServeContent(&rangeRefusals{ResponseWriter: w}, request, "", time.Time{}, content)
	return nil
}

// rangeRefusals makes a problem of the plain text with which http.ServeContent refuses a range.
type rangeRefusals struct {
	http.ResponseWriter
	refused bool
}

func (w *rangeRefusals) WriteHeader(status int) {
	w.refused = status == http.StatusRequestedRangeNotSatisfiable
	if !w.refused {
		w.ResponseWriter.WriteHeader(status)
		return
	}
	w.Header().Del("Content-Disposition")
	writeProblem(w.ResponseWriter, Problem{Status: status, Code: "bad_range", Detail: "the Range header names no bytes of this file: write it as bytes=FIRST-LAST, counting from 0"})
}

func (w *rangeRefusals) Write(data []byte) (int, error) {
	if w.refused {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

// archiveDownload is the reply that holds folders as a tar archive.
type archiveDownload struct {
	server  *Server
	ctx     context.Context
	name    string
	folders []peerfiles.Folder
}

func (d archiveDownload) VisitGetPeerArchiveResponse(w http.ResponseWriter) error { return d.serve(w) }

func (d archiveDownload) VisitGetBeadArchiveResponse(w http.ResponseWriter) error { return d.serve(w) }

func (d archiveDownload) VisitGetRunArchiveResponse(w http.ResponseWriter) error { return d.serve(w) }

func (d archiveDownload) serve(w http.ResponseWriter) error {
	if err := d.checkReadable(); err != nil {
		return err
	}
	setAttachment(w, "application/x-tar", files.FolderName(d.name)+".tar")
	if err := d.write(tar.NewWriter(w)); err != nil {
		if d.ctx.Err() == nil {
			d.server.Logger.Warn("an archive of files broke off", "error", err)
		}
		// The status may have been sent, and an archive that ends between two files would pass for a whole one.
		panic(http.ErrAbortHandler)
	}
	return nil
}

// checkReadable tries the first file, so that a store that is out of reach gives an error with its cause.
func (d archiveDownload) checkReadable() error {
	i := slices.IndexFunc(d.folders, func(f peerfiles.Folder) bool { return f.Files != nil })
	if i < 0 {
		return nil
	}
	first, err := d.server.Store.List(d.ctx, d.folders[i].Files.ID, "", 1)
	if err != nil || len(first) == 0 {
		return err
	}
	return d.server.Store.CheckReadable(d.ctx, first[0])
}

func (d archiveDownload) write(archive *tar.Writer) error {
	for _, folder := range d.folders {
		if folder.Files == nil {
			continue
		}
		for file, err := range d.server.Store.All(d.ctx, folder.Files.ID) {
			if err == nil {
				err = d.add(archive, folder, file)
			}
			if err != nil {
				return err
			}
		}
	}
	return archive.Close()
}

func (d archiveDownload) add(archive *tar.Writer, folder peerfiles.Folder, file files.File) error {
	header := &tar.Header{Typeflag: tar.TypeReg, Name: path.Join(folder.Name, file.Path), Size: file.Size, Mode: 0o644, ModTime: folder.Peer.ExitedAt.Truncate(time.Second)}
	if file.Executable {
		header.Mode = 0o755
	}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	content := d.server.Store.Open(d.ctx, file)
	defer content.Close()
	_, err := io.Copy(archive, content)
	return err
}
