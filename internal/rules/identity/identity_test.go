package identity_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-run/heddle/internal/rules/identity"
)

type folder = identity.Folder

func list(items ...string) []string { return items }

func full(f folder) identity.Caller { return identity.Caller{Folder: f, FullHistory: true} }

func partial(f folder) identity.Caller { return identity.Caller{Folder: f} }

var (
	plain      = folder{Host: "lab", Path: "/alice/exp"}
	repository = folder{Host: "lab", Path: "/alice/exp", Roots: list("r1"), Remotes: list("forge/alice/exp")}
	shallow    = folder{Host: "ci", Path: "/build/exp", Remotes: list("forge/alice/exp")}
)

func TestWhichFoldersShareAProject(t *testing.T) {
	t.Parallel()
	const shares, otherRepository, otherSubfolder, otherFolder = identity.Shares, identity.OtherRepository, identity.OtherSubfolder, identity.OtherFolder
	part := folder{Host: "lab", Path: "/mono/a/exp", Subfolder: "a/exp", Roots: list("r1")}
	for name, c := range map[string]struct {
		bound             folder
		caller            identity.Caller
		derived, explicit identity.Verdict
	}{
		"the same plain folder":            {plain, partial(plain), shares, shares},
		"a plain namesake":                 {plain, partial(folder{Host: "lab", Path: "/bob/exp"}), otherFolder, shares},
		"the same path on another host":    {plain, partial(folder{Host: "desk", Path: "/alice/exp"}), otherFolder, shares},
		"a folder that became a repo":      {plain, full(repository), shares, shares},
		"a repo that lost its .git":        {repository, partial(plain), shares, shares},
		"a repo, and a plain namesake":     {repository, partial(folder{Host: "lab", Path: "/bob/exp"}), otherFolder, shares},
		"a plain folder, and a repo":       {plain, full(folder{Host: "lab", Path: "/bob/exp", Roots: list("r2")}), otherFolder, shares},
		"a clone of a fork":                {repository, full(folder{Path: "/b", Roots: list("r0", "r1"), Remotes: list("forge/bob/exp")}), shares, shares},
		"a rewritten history":              {repository, full(folder{Path: "/b", Roots: list("r2"), Remotes: repository.Remotes}), shares, shares},
		"an unrelated repo":                {repository, full(folder{Path: "/b", Roots: list("r2"), Remotes: list("forge/bob/exp")}), otherRepository, otherRepository},
		"an unrelated repo in its place":   {repository, full(plain), otherRepository, otherRepository},
		"a shallow clone":                  {repository, partial(shallow), shares, shares},
		"a full clone of a shallow one":    {shallow, full(repository), shares, shares},
		"a shallow clone of something":     {repository, partial(folder{Path: "/b", Remotes: list("mirror/exp")}), otherFolder, shares},
		"a shallow clone of the folder":    {repository, partial(folder{Host: "lab", Path: "/b", Remotes: list("lab:/alice/exp")}), shares, shares},
		"the origin of a shallow clone":    {folder{Host: "lab", Path: "/b", Remotes: list("lab:/alice/exp")}, full(repository), shares, shares},
		"a clone of that path elsewhere":   {repository, partial(folder{Host: "desk", Path: "/b", Remotes: list("desk:/alice/exp")}), otherFolder, shares},
		"the same part of a clone":         {part, full(folder{Path: "/c/a/exp", Subfolder: "a/exp", Roots: list("r1")}), shares, shares},
		"the same part of a shallow clone": {part, partial(folder{Path: "/c/a/exp", Subfolder: "a/exp", Remotes: list("lab:/mono")}), shares, shares},
		"another part of the repo":         {part, full(folder{Host: "lab", Path: "/mono/b/exp", Subfolder: "b/exp", Roots: list("r1")}), otherSubfolder, shares},
	} {
		if got := identity.Judge(c.bound, c.caller, false); got != c.derived {
			t.Errorf("%s, by the folder's name: got %d, want %d", name, got, c.derived)
		}
		if got := identity.Judge(c.bound, c.caller, true); got != c.explicit {
			t.Errorf("%s, by an explicit name: got %d, want %d", name, got, c.explicit)
		}
	}
}

func TestWhatACallerAddsToABinding(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		bound  folder
		caller identity.Caller
		want   folder
	}{
		"the folder became a repo": {plain, full(repository), repository},
		"git cannot be asked":      {repository, partial(plain), repository},
		"its first commit was amended, and its remote changed": {
			repository, full(folder{Host: "lab", Path: "/alice/exp", Roots: list("r2", "r1"), Remotes: list("forge/team/exp")}),
			folder{Host: "lab", Path: "/alice/exp", Roots: list("r1", "r2"), Remotes: list("forge/team/exp")},
		},
		"another repo took its place": {repository, full(folder{Host: "lab", Path: "/alice/exp", Roots: list("r2")}), repository},
		"a clone knows the roots":     {shallow, full(repository), folder{Host: "ci", Path: "/build/exp", Roots: list("r1"), Remotes: shallow.Remotes}},
		"a clone has other remotes":   {repository, full(folder{Path: "/b", Roots: list("r1", "r2"), Remotes: list("forge/bob/exp")}), repository},
		"a namesake":                  {plain, full(folder{Host: "lab", Path: "/bob/exp", Roots: list("r2")}), plain},
	} {
		if diff := cmp.Diff(c.want, identity.Learn(c.bound, c.caller), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestARemoteHasOneSpellingAndNoCredentials(t *testing.T) {
	t.Parallel()
	for want, urls := range map[string][]string{
		"forge.example/team/app": {
			"https://forge.example/team/app", "https://Forge.example:8443/Team/app.git/", "git@forge.example:team/app.git",
			"ssh://git@forge.example:22/team/app.git", "forge.example:/team/app", "https://ci:secret@forge.example/team/app.git",
			"https://secret@forge.example/team/app", "https://ci:se/cr@et@forge.example/team/app", "https://forge.example/team/app?token=secret",
			"persistent::https://ci:secret@forge.example/team/app",
		},
		"[::1]/app": {"ssh://git@[::1]:22/app", "ssh://[::1]/app"},
		"": {
			"https://ci:sec#ret@forge.example/app", "https://forge.example/app?token=se@cret", "ext::sshpass -p secret ssh forge %S app",
			"helper::secret", "https://ci:secret", "",
		},
	} {
		for _, url := range urls {
			if got := identity.Remote(url); got != want {
				t.Errorf("%s: got %q, want %q", url, got, want)
			}
		}
	}
}

func TestARemoteThatIsAFolderIsToldFromAURL(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"/srv/app.git": "/srv/app.git", "../app": "../app", "file:///srv/app": "/srv/app", "./a:b": "./a:b",
		"forge:app": "", "https://forge/app": "",
	} {
		if dir, isLocal := identity.LocalPath(url); isLocal != (want != "") || isLocal && dir != want {
			t.Errorf("%s: got %q, %t", url, dir, isLocal)
		}
	}
}

func FuzzARemoteKeepsNoCredentials(f *testing.F) {
	f.Add("https://", "alice:p/a#ss", "forge.example:8443/alice/exp.git")
	f.Add("", "git", "forge.example:alice/exp?token=1")
	f.Fuzz(func(t *testing.T, scheme, user, address string) {
		const secret = "s3cr3t"
		if scheme != "" && scheme != "https://" || strings.Contains(strings.ToLower(address), secret) {
			return
		}
		if remote := identity.Remote(scheme + secret + user + secret + "@" + address); strings.Contains(remote, secret) {
			t.Errorf("the remote is %q", remote)
		}
	})
}
