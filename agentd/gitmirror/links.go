package gitmirror

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// maxLinkHops is how many links Linux follows in one path.
const maxLinkHops = 40

var errTooManyNames = refusal(fmt.Sprintf("nothing was saved, because the change has more than %d paths, counting those that reach its files through symbolic links", maxPaths))

// withAliases returns the changed paths, and every other path that reaches one of them through the links of one of
// the trees. A rule that protects a script by the name that a command gives it would otherwise miss a change to it.
func (g git) withAliases(ctx context.Context, changed []string, base, files string) ([]string, error) {
	all := changed
	for _, tree := range []string{base, files} {
		entries, err := g.list(ctx, tree)
		if err != nil {
			return nil, err
		}
		targets, err := g.linkTargets(ctx, entries)
		if err != nil {
			return nil, err
		}
		l := newLinks(targets)
		names := changed
		if tree == base {
			names = union(changed, l.formerlyReached(changed, entries))
		}
		all = union(all, l.aliases(names))
		if len(all) > maxPaths {
			return nil, errTooManyNames
		}
	}
	return all, nil
}

// linkTargets returns the target of each link, unless that is too long for any system to follow.
func (g git) linkTargets(ctx context.Context, entries map[string]entry) (map[string]string, error) {
	const longest = 4096
	ids := map[string]string{}
	for name, e := range entries {
		if e.mode == modeLink && e.size <= longest {
			ids[name] = e.id
		}
	}
	blobs, err := g.read(ctx, slices.Collect(maps.Values(ids)))
	targets := map[string]string{}
	for name, id := range ids {
		targets[name] = blobs[id].content
	}
	return targets, err
}

// links says where the symbolic links of one tree lead.
type links struct {
	// ends has the path that each link ends at, if that is in the tree.
	ends map[string]string
	// endingAt is the reverse of ends, and passing has the links that lead through each other link.
	endingAt, passing map[string][]string
}

func newLinks(targets map[string]string) links {
	l := links{ends: map[string]string{}, endingAt: map[string][]string{}, passing: map[string][]string{}}
	for _, link := range slices.Sorted(maps.Keys(targets)) {
		end, passed := follow(targets, link)
		if end != "" {
			l.ends[link], l.endingAt[end] = end, append(l.endingAt[end], link)
		}
		for _, other := range union(passed[1:], nil) {
			l.passing[other] = append(l.passing[other], link)
		}
	}
	return l
}

// follow returns the path that a link ends at, and the links on the way, of which it is the first. The path is empty
// if the link leaves the tree or never ends.
func follow(targets map[string]string, link string) (end string, passed []string) {
	at, rest := path.Dir(link), []string{path.Base(link)}
	for len(rest) > 0 {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		target, isLink := targets[next]
		if isLink {
			passed = append(passed, next)
		}
		switch {
		case next == "..", path.IsAbs(target), len(passed) > maxLinkHops:
			return "", passed
		case isLink:
			rest = append(strings.Split(target, "/"), rest...)
		default:
			at = next
		}
	}
	return at, passed
}

// formerlyReached returns the paths that led to a file through a link to a folder, which has changed or leads through
// a link that has. It stops once there are too many.
func (l links) formerlyReached(changed []string, entries map[string]entry) []string {
	moved := map[string][]string{}
	for _, name := range changed {
		for _, link := range append([]string{name}, l.passing[name]...) {
			if end := l.ends[link]; end != "" && !slices.Contains(moved[end], link) {
				moved[end] = append(moved[end], link)
			}
		}
	}
	var reached []string
	for name := range entries {
		for dir := name; dir != "." && len(moved) > 0 && len(reached) <= maxPaths; {
			dir = path.Dir(dir)
			for _, link := range moved[dir] {
				reached = append(reached, through(link, dir, name))
			}
		}
	}
	return reached
}

// through returns a path's name by way of a link to it, or to a folder above it.
func through(link, end, name string) string {
	if end == "." {
		return path.Join(link, name)
	}
	return link + strings.TrimPrefix(name, end)
}

// route is a name for a path, with the links that it takes.
type route struct {
	name  string
	taken []string
	// looped is set once it has taken a link to one of that link's own folders.
	looped bool
}

// aliases returns the names, and their other names. Links that form a cycle give a path names without end, so a name
// takes no link twice, and only one link to a folder above itself. It stops once there are too many.
func (l links) aliases(names []string) []string {
	var queue []route
	seen := map[string]bool{}
	add := func(r route) {
		if !seen[r.name] {
			seen[r.name], queue = true, append(queue, r)
		}
	}
	for _, name := range names {
		add(route{name: name})
		for _, link := range l.passing[name] {
			add(route{name: link})
		}
	}
	for ; len(queue) > 0 && len(seen) <= maxPaths; queue = queue[1:] {
		r := queue[0]
		for end, atTop := r.name, false; !atTop; end, atTop = path.Dir(end), end == "." {
			for _, link := range l.endingAt[end] {
				loops := end == "." || strings.HasPrefix(link, end+"/")
				if (!loops || !r.looped) && len(r.taken) < maxLinkHops && !slices.Contains(r.taken, link) {
					add(route{name: through(link, end, r.name), taken: append(slices.Clip(r.taken), link), looped: loops || r.looped})
				}
			}
		}
	}
	return slices.Collect(maps.Keys(seen))
}
