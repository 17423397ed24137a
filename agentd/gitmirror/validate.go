package gitmirror

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// heddleRefs is the only part of a remote that is ever forced or deleted.
const heddleRefs = "refs/heddle/"

var (
	objectID = lazyregexp.New(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	// badRef matches what git-check-ref-format(1) forbids, which includes all that has a meaning in a refspec.
	badRef = lazyregexp.New(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock(/|$)|[/.]$`)
)

func checkURL(url string) error {
	switch {
	case url == "":
		return errors.New("the repository's URL is empty")
	case strings.HasPrefix(url, "-"), strings.ContainsFunc(url, unicode.IsControl):
		return errors.New("the repository's URL begins with a dash or holds a control character")
	case strings.HasPrefix(url, "ext::"), strings.HasPrefix(url, "fd::"):
		return errors.New("the repository's URL uses git's ext or fd transport, which is not allowed")
	}
	return nil
}

func checkRemote(remote client.GitRemote) error {
	return cmp.Or(checkBranch(remote.Branch), optional(checkBranch, remote.Head), checkURL(remote.URL))
}

func checkBranch(name string) error {
	if badRef().MatchString("refs/heads/"+name) || strings.HasPrefix(name, "-") || name == "HEAD" {
		return fmt.Errorf("%q is not a valid name for a branch", name)
	}
	return nil
}

func branchRef(remote client.GitRemote) string { return "refs/heads/" + remote.Branch }

func checkRef(ref string) error {
	if !strings.HasPrefix(ref, heddleRefs) || badRef().MatchString(ref) {
		return fmt.Errorf("%q is not a valid ref under %s", ref, heddleRefs)
	}
	return nil
}

func checkID(id string) error {
	if !objectID().MatchString(id) {
		return fmt.Errorf("%q is not the full id of a commit", id)
	}
	return nil
}

func optional(check func(string) error, value string) error {
	if value == "" {
		return nil
	}
	return check(value)
}

func checkCommit(commit *client.GitCommit) error {
	if commit == nil {
		return nil
	}
	return cmp.Or(checkID(commit.Commit), optional(checkRef, commit.Ref))
}

func checkWork(work *client.GitWork) error {
	switch {
	case work == nil:
		return nil
	case work.Commit == "":
		return checkID(work.Merges)
	}
	return cmp.Or(checkID(work.Commit), checkID(work.Base), optional(checkRef, work.Ref), optional(checkID, work.Merges))
}

func checkTask(task client.GitTask) error {
	err := cmp.Or(checkRemote(task.Remote), checkCommit(task.Onto), optional(checkID, task.LastLanded))
	if task.Advance != nil {
		err = cmp.Or(err, checkID(task.Advance.From), checkCommit(&task.Advance.To))
	}
	for _, item := range task.Publish {
		err = cmp.Or(err, checkID(item.Commit), checkRef(item.Ref))
	}
	for _, id := range task.Ask {
		err = cmp.Or(err, checkID(id))
	}
	for _, build := range task.Builds {
		err = cmp.Or(err, checkWork(&build.Work), checkRef(build.Ref))
	}
	for _, ref := range task.Delete {
		err = cmp.Or(err, checkRef(ref))
	}
	return err
}
