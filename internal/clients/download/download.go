// Package download owns bringing the files that peers left into a person's folder, without
// harm to what is there. It knows nothing of commands, or of whose the peers are.
package download

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const listsAtOnce = 8

// File is a file that a peer left. Its Path begins with the name of its folder, if that has one.
type File struct {
	client.KeptFile
	PeerID string `json:"peerId"`

	pathInPeer string
}

// List lists the files in the folders.
func List(ctx context.Context, api *client.Client, folders []client.FileFolder) ([]File, error) {
	lists := make([][]File, len(folders))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listsAtOnce)
	for i, folder := range folders {
		if folder.Files != nil {
			group.Go(func() (err error) {
				lists[i], err = listFolder(ctx, api, folder)
				return err
			})
		}
	}
	err := group.Wait()
	return append([]File{}, slices.Concat(lists...)...), err
}

func listFolder(ctx context.Context, api *client.Client, folder client.FileFolder) (list []File, _ error) {
	for kept, err := range api.PeerFiles(ctx, folder.PeerID, client.ListPeerFilesParams{Limit: new(client.MaxLimit)}) {
		if err != nil {
			return nil, err
		}
		if err := files.CheckPath(kept.Path); err != nil { // Joining would hide a "..".
			return nil, err
		}
		f := File{KeptFile: kept, PeerID: folder.PeerID, pathInPeer: kept.Path}
		f.Path = path.Join(folder.Name, kept.Path)
		list = append(list, f)
	}
	if len(list) != folder.Files.Count {
		return nil, fmt.Errorf("retention deleted the files of peer %s while they were being listed", folder.PeerID)
	}
	return list, nil
}

// ErrDiffers is in the chain of the error for local files that a download would replace.
var ErrDiffers = errors.New("nothing was written")

// Save writes the files into dir, verifies their sums, and counts those that were there already. So a download that
// was interrupted goes on where it stopped. Unless replace is set, it writes nothing if any local file differs.
func Save(ctx context.Context, api *client.Client, list []File, dir string, replace bool) (present int, err error) {
	wanted, differing, err := compare(list, dir)
	if err != nil {
		return 0, err
	}
	if len(differing) > 0 && !replace {
		return 0, fmt.Errorf("%s has something else as %s, so %w", dir, problem.Few(differing), ErrDiffers)
	}
	set, byPath := files.Set{}, map[string]File{}
	for _, f := range wanted {
		if other, taken := byPath[f.Path]; taken {
			return 0, fmt.Errorf("peers %s and %s both have %q: download them one by one", other.PeerID, f.PeerID, f.Path)
		}
		set, byPath[f.Path] = append(set, files.File{Path: f.Path, Size: f.Size, SHA256: files.Digest(f.Sha256), Executable: f.Executable}), f
	}
	return len(list) - len(wanted), transfer.Download(ctx, set, dir, func(ctx context.Context, f files.File, offset int64) (io.ReadCloser, error) {
		return api.OpenPeerFile(ctx, byPath[f.Path].PeerID, byPath[f.Path].pathInPeer, offset)
	})
}

// compare returns the files that dir lacks, and the paths of those among them in whose place it has something else.
func compare(list []File, dir string) (wanted []File, differing []string, err error) {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return list, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	for _, f := range list {
		switch info, err := root.Lstat(f.Path); {
		case err != nil: // Whatever is in the way of its folder, the download refuses before it writes a file.
			wanted = append(wanted, f)
		case !info.Mode().IsRegular() || info.Size() != f.Size || sumOf(root, f.Path) != files.Digest(f.Sha256):
			wanted, differing = append(wanted, f), append(differing, f.Path)
		}
	}
	return wanted, differing, nil
}

// sumOf returns "" for a file that cannot be read, which then counts as a different one.
func sumOf(root *os.Root, name string) files.Digest {
	content, err := root.Open(name)
	if err != nil {
		return ""
	}
	defer content.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return ""
	}
	return files.FromSum(hash.Sum(nil))
}
