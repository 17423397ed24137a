package filestore

import (
	"context"
	"errors"
	"iter"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// PutSet stores a set whose parts are all stored. It sorts the set in place.
func (s *Store) PutSet(ctx context.Context, set files.Set) (files.Summary, error) {
	set.Sort()
	if err := set.Check(files.OutputLimits); err != nil {
		return files.Summary{}, err
	}
	sizes, err := set.PartSizes()
	if err != nil {
		return files.Summary{}, err
	}
	summary := set.Summary()
	return summary, s.write(ctx, func(tx *db.Tx) error {
		if found, err := tx.FileSetTouch(ctx, summary.ID); err != nil || found > 0 {
			return err
		}
		digests, err := lockParts(ctx, tx, sizes)
		if err != nil {
			return err
		}
		seq, err := tx.FileSetInsert(ctx, summary.ID, summary.Count, summary.Bytes)
		if errors.Is(err, db.ErrNoRows) {
			return db.ErrRetry
		}
		if err != nil {
			return err
		}
		if err := tx.FileSetInsertParts(ctx, seq, digests); err != nil {
			return err
		}
		_, err = tx.FileSetInsertFiles(ctx, lists.Map(set, func(f files.File) db.FileSetInsertFilesParams {
			return db.FileSetInsertFilesParams{SetSeq: seq, Path: f.Path, Size: f.Size, Sha256: f.SHA256, Executable: f.Executable, Parts: db.NotNull(f.Parts)}
		}))
		return err
	})
}

// lockParts keeps the parts from the collector, checks that they are stored with these sizes, and lists them.
func lockParts(ctx context.Context, tx *db.Tx, sizes map[files.Digest]int64) ([]string, error) {
	digests := make([]string, 0, len(sizes))
	for digest := range sizes {
		digests = append(digests, string(digest))
	}
	stored, err := tx.PartLock(ctx, digests)
	if err != nil {
		return nil, err
	}
	for _, part := range stored {
		if int64(part.Size) != sizes[part.Digest] {
			return nil, problem.Invalidf("the part %s has %d bytes, and its file's size gives it %d", part.Digest, part.Size, sizes[part.Digest])
		}
	}
	if missing := len(digests) - len(stored); missing > 0 {
		return nil, problem.New(problem.Conflict, "parts_missing", "%d of the set's parts are not stored: send them first", missing)
	}
	return digests, nil
}

// Use returns a set's summary, and keeps the set from the collector until tx ends.
// A transaction calls it before it stores a reference to the set.
func Use(ctx context.Context, tx *db.Tx, id files.SetID) (_ files.Summary, found bool, _ error) {
	if !id.Valid() {
		return files.Summary{}, false, nil
	}
	row, err := tx.FileSetLock(ctx, id)
	if errors.Is(err, db.ErrNoRows) {
		return files.Summary{}, false, nil
	}
	if err != nil {
		return files.Summary{}, false, err
	}
	return files.Summary{ID: id, Count: row.Count, Bytes: row.Bytes}, true, nil
}

// readSet runs fn on one snapshot that has the set, so that a set that is being collected never seems to have fewer files.
func (s *Store) readSet(ctx context.Context, id files.SetID, fn func(tx *db.Tx, set *db.FileSetGetRow) error) error {
	if err := s.connections.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.connections.Release(1)
	return s.db.Read(ctx, func(tx *db.Tx) error {
		set, err := tx.FileSetGet(ctx, id)
		if errors.Is(err, db.ErrNoRows) {
			return problem.New(problem.NotFound, "file_set_not_found", "there is no file set %.100q", id)
		}
		if err != nil {
			return err
		}
		return fn(tx, set)
	})
}

// Summary returns a set's totals.
func (s *Store) Summary(ctx context.Context, id files.SetID) (summary files.Summary, err error) {
	err = s.readSet(ctx, id, func(_ *db.Tx, set *db.FileSetGetRow) error {
		summary = files.Summary{ID: id, Count: set.Count, Bytes: set.Bytes}
		return nil
	})
	return summary, err
}

// List returns up to limit of a set's files, beginning after a path.
func (s *Store) List(ctx context.Context, id files.SetID, after string, limit int) (list files.Set, err error) {
	err = s.readSet(ctx, id, func(tx *db.Tx, set *db.FileSetGetRow) error {
		rows, err := tx.FileSetListFiles(ctx, set.Seq, after, limit)
		list = lists.Map(rows, fileOf)
		return err
	})
	return list, err
}

// Page is List for a cursor.
func (s *Store) Page(ctx context.Context, id files.SetID, paging db.Paging) (db.Page[files.File], error) {
	var after string
	if err := paging.Position(&after); err != nil {
		return db.Page[files.File]{}, err
	}
	list, err := s.List(ctx, id, after, paging.Fetch())
	return db.PageOf(paging, list, func(f files.File) string { return f.Path }), err
}

// All walks a set's files, and holds few of them in memory. It ends after an error.
func (s *Store) All(ctx context.Context, id files.SetID) iter.Seq2[files.File, error] {
	const pageSize = 200
	return func(yield func(files.File, error) bool) {
		for after := ""; ; {
			list, err := s.List(ctx, id, after, pageSize)
			if err != nil {
				yield(files.File{}, err)
				return
			}
			for _, f := range list {
				if !yield(f, nil) {
					return
				}
				after = f.Path
			}
			if len(list) < pageSize {
				return
			}
		}
	}
}

// File returns one file of a set.
func (s *Store) File(ctx context.Context, id files.SetID, path string) (file files.File, err error) {
	err = s.readSet(ctx, id, func(tx *db.Tx, set *db.FileSetGetRow) error {
		row, err := tx.FileSetGetFile(ctx, set.Seq, path)
		if errors.Is(err, db.ErrNoRows) {
			return problem.Missing("file", path)
		}
		if err == nil {
			file = fileOf(row)
		}
		return err
	})
	return file, err
}

func fileOf(row *db.SetFile) files.File {
	return files.File{Path: row.Path, Size: row.Size, SHA256: row.Sha256, Executable: row.Executable, Parts: row.Parts}
}
