package dashboard

import (
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
	filerules "github.com/heddle-run/heddle/internal/rules/files"
)

// A card on a bead's or a peer's page has the first few files or folders, and a page of files has more.
const (
	filesOnCard = 12
	filesOnPage = 200
)

func loadPeerFiles(v *visit, id string, after *string, limit int) (view.Files, error) {
	reply, err := v.api.ListPeerFilesWithResponse(v.Context(), id, &client.ListPeerFilesParams{After: after, Limit: &limit})
	if err != nil {
		return view.Files{}, err
	}
	return view.PeerFiles(*reply.JSON200), nil
}

// loadBeadFiles reads a matrix's folders, or the files of any other bead.
func loadBeadFiles(v *visit, b client.Bead, after *string, limit int) (files view.Files, err error) {
	params := client.ListBeadFilesParams{Limit: &limit}
	if b.IsMatrix {
		params.After = after
	}
	reply, err := v.api.ListBeadFilesWithResponse(v.Context(), v.project(), b.ID, &params)
	if client.Code(err) == filerules.CodeElsewhere {
		return view.Files{Owner: view.BeadPath(v.project(), b.ID), Bead: &b, Elsewhere: err.Error()}, nil
	} else if err != nil {
		return files, err
	}
	folders := reply.JSON200.Items
	if b.IsMatrix || len(folders) == 0 {
		files.Folders = folders
		files.Next, _ = reply.JSON200.Next.Get()
	} else {
		files, err = loadPeerFiles(v, folders[0].PeerID, after, limit)
	}
	files.Owner, files.Bead = view.BeadPath(v.project(), b.ID), &b
	return files, err
}

func showPeerFiles(v *visit) (view.Page, error) {
	id := v.PathValue("peer")
	files, err := loadPeerFiles(v, id, v.optional("after"), filesOnPage)
	if err != nil {
		return view.Page{}, err
	}
	section := "/projects"
	if files.Folders[0].BeadID == "" {
		section = "/runs"
	}
	return view.FilesPage("Peer "+id, section, files), nil
}

func showBeadFiles(v *visit) (view.Page, error) {
	b, err := loadBead(v)
	if err != nil {
		return view.Page{}, err
	}
	files, err := loadBeadFiles(v, b, v.optional("after"), filesOnPage)
	return view.FilesPage(b.ID, "/projects", files), err
}

func showRunFiles(v *visit) (view.Page, error) {
	id := v.PathValue("run")
	reply, err := v.api.ListRunFilesWithResponse(v.Context(), id, &client.ListRunFilesParams{After: v.optional("after"), Limit: new(filesOnPage)})
	if err != nil {
		return view.Page{}, err
	}
	next, _ := reply.JSON200.Next.Get()
	return view.FilesPage("Run "+id, "/runs", view.Files{Owner: view.RunPath(id), Folders: reply.JSON200.Items, Next: next}), nil
}
