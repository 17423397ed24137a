package filestore

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// UseUpload refuses a worker whose upload is not stored, and otherwise keeps that from being collected.
// It belongs in the transaction that stores the worker.
func UseUpload(ctx context.Context, tx *db.Tx, w *peer.Worker) error {
	if w == nil || w.UploadID == "" {
		return nil
	}
	_, found, err := Use(ctx, tx, files.SetID(w.UploadID))
	if err == nil && !found {
		return peer.UploadNotStored(w.UploadID)
	}
	return err
}
