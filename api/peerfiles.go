package api

import (
	"context"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/peerfiles"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

func (s *Server) ListPeerFiles(ctx context.Context, req ListPeerFilesRequestObject) (ListPeerFilesResponseObject, error) {
	folder, err := s.Folders.OfPeer(ctx, req.Peer)
	if err != nil {
		return nil, err
	}
	var page db.Page[files.File]
	if folder.Files != nil {
		page, err = s.Store.Page(ctx, folder.Files.ID, paging(req.Params.After, req.Params.Limit))
	}
	return ListPeerFiles200JSONResponse{Folder: fileFolderOf(folder), Items: lists.Map(page.Items, keptFileOf), Next: orNull(page.Next)}, err
}

func (s *Server) GetPeerFile(ctx context.Context, req GetPeerFileRequestObject) (GetPeerFileResponseObject, error) {
	folder, err := s.keptFolder(ctx, req.Peer)
	if err != nil {
		return nil, err
	}
	if folder.Files == nil {
		return nil, problem.Missing("file", req.Params.Path)
	}
	file, err := s.Store.File(ctx, folder.Files.ID, req.Params.Path)
	if err != nil {
		return nil, err
	}
	return fileDownload{s, ctx, file, req.Params.Range}, s.Store.CheckReadable(ctx, file)
}

func (s *Server) GetPeerArchive(ctx context.Context, req GetPeerArchiveRequestObject) (GetPeerArchiveResponseObject, error) {
	folder, err := s.keptFolder(ctx, req.Peer)
	return archiveDownload{s, ctx, "peer-" + req.Peer, []peerfiles.Folder{folder}}, err
}

func (s *Server) keptFolder(ctx context.Context, peerID string) (peerfiles.Folder, error) {
	folder, err := s.Folders.OfPeer(ctx, peerID)
	if err != nil {
		return folder, err
	}
	return folder, folder.CheckKept()
}

func (s *Server) ListBeadFiles(ctx context.Context, req ListBeadFilesRequestObject) (ListBeadFilesResponseObject, error) {
	page, err := s.Folders.OfBead(ctx, graph.Ref{Project: req.Project, ID: req.ID}, req.Params.Attempt, paging(req.Params.After, req.Params.Limit))
	return ListBeadFiles200JSONResponse{Items: lists.Map(page.Items, fileFolderOf), Next: orNull(page.Next)}, err
}

func (s *Server) GetBeadArchive(ctx context.Context, req GetBeadArchiveRequestObject) (GetBeadArchiveResponseObject, error) {
	folders, err := peerfiles.All(func(page db.Paging) (db.Page[peerfiles.Folder], error) {
		return s.Folders.OfBead(ctx, graph.Ref{Project: req.Project, ID: req.ID}, req.Params.Attempt, page)
	})
	return archiveDownload{s, ctx, req.ID, folders}, err
}

func (s *Server) ListRunFiles(ctx context.Context, req ListRunFilesRequestObject) (ListRunFilesResponseObject, error) {
	page, err := s.Folders.OfRun(ctx, req.Run, paging(req.Params.After, req.Params.Limit))
	return ListRunFiles200JSONResponse{Items: lists.Map(page.Items, fileFolderOf), Next: orNull(page.Next)}, err
}

func (s *Server) GetRunArchive(ctx context.Context, req GetRunArchiveRequestObject) (GetRunArchiveResponseObject, error) {
	folders, err := peerfiles.All(func(page db.Paging) (db.Page[peerfiles.Folder], error) { return s.Folders.OfRun(ctx, req.Run, page) })
	return archiveDownload{s, ctx, "run-" + req.Run, folders}, err
}

func fileFolderOf(f peerfiles.Folder) FileFolder {
	return FileFolder{
		Name: f.Name, PeerID: f.Peer.ID.String(), BeadID: f.Peer.BeadID, Attempt: f.Peer.Attempt, Outcome: f.Peer.Outcome,
		Files: f.Files, Notes: f.Notes, NotKept: f.Peer.FilesNotKept, DeletedAt: f.DeletedAt,
	}
}

func keptFileOf(f files.File) KeptFile {
	return KeptFile{Path: f.Path, Size: f.Size, Sha256: string(f.SHA256), Executable: f.Executable}
}
