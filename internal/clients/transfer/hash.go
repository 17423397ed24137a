package transfer

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-run/heddle/internal/rules/files"
)

const (
	// bufferBytes divides files.PartBytes.
	bufferBytes = 256 << 10
	hashers     = 4
)

var buffers = sync.Pool{New: func() any { return new([bufferBytes]byte) }}

// forEach calls do for 0 to n-1, with up to limit calls at a time, until one fails.
func forEach(ctx context.Context, n, limit int, do func(ctx context.Context, i int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < n && groupCtx.Err() == nil; i++ {
		group.Go(func() error { return do(groupCtx, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// hash fills in the digests of the folder's files, and takes out those that a screen withholds. newScreen may be nil.
func (f *Folder) hash(ctx context.Context, root *os.Root, newScreen func() Screen) error {
	screens := sync.Pool{New: func() any { return newScreen() }}
	withheld := make([]bool, len(f.Set))
	err := forEach(ctx, len(f.Set), hashers, func(ctx context.Context, i int) error {
		file := &f.Set[i]
		content, err := f.open(root, file.Path)
		if err != nil {
			return err
		}
		defer content.Close()
		from := io.Reader(content)
		if newScreen != nil {
			screen := screens.Get().(Screen)
			from = io.TeeReader(content, screen)
			defer func() {
				withheld[i] = screen.End()
				screens.Put(screen)
			}()
		}
		if err := hashFile(ctx, file, from); err != nil {
			return err
		}
		return f.checkUnchanged(content, file.Path)
	})
	kept := f.Set[:0]
	for i, file := range f.Set {
		if withheld[i] {
			f.Withheld = append(f.Withheld, file.Path)
		} else {
			kept = append(kept, file)
		}
	}
	f.Set = kept
	return err
}

// open opens a file of the set. It does not block on a pipe that has taken the file's place.
func (f *Folder) open(root *os.Root, name string) (*os.File, error) {
	content, err := root.OpenFile(f.sources[name].path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, unreadable(name, err)
	}
	if err := f.checkUnchanged(content, name); err != nil {
		content.Close()
		return nil, err
	}
	return content, nil
}

func (f *Folder) checkUnchanged(content *os.File, name string) error {
	now, err := content.Stat()
	if err != nil {
		return unreadable(name, err)
	}
	if !sameVersion(f.sources[name].info, now) {
		return changed(name)
	}
	return nil
}

func sameVersion(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && b.Mode().IsRegular() && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func changed(name string) error { return refuse("%.200q changed while it was being read", name) }

// readError explains a failure to read as much of a file as it had when it was listed.
func readError(name string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return changed(name)
	}
	return unreadable(name, err)
}

// hashFile reads the content once. It works out the digests of the parts and of the whole side by side.
func hashFile(ctx context.Context, file *files.File, content io.Reader) error {
	buffer := buffers.Get().(*[bufferBytes]byte)
	defer buffers.Put(buffer)
	whole, part := sha256.New(), sha256.New()
	for done := int64(0); done < file.Size; {
		if err := ctx.Err(); err != nil {
			return err
		}
		data := buffer[:min(bufferBytes, file.Size-done)]
		if _, err := io.ReadFull(content, data); err != nil {
			return readError(file.Path, err)
		}
		var hashing sync.WaitGroup
		if file.Size > files.PartBytes {
			hashing.Go(func() { whole.Write(data) })
		}
		part.Write(data)
		hashing.Wait()
		done += int64(len(data))
		if done%files.PartBytes == 0 || done == file.Size {
			file.Parts = append(file.Parts, files.FromSum(part.Sum(nil)))
			part.Reset()
		}
	}
	file.SHA256 = files.FromSum(whole.Sum(nil))
	if len(file.Parts) == 1 {
		file.SHA256 = file.Parts[0]
	}
	return nil
}
