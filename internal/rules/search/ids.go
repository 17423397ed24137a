// Package search owns the rules for finding beads: which bead a typed id means,
// and how a list is sorted and counted. It knows no SQL, HTTP or clock.
package search

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// TypedID is an id as a person typed it, in a project whose new ids start with Prefix and a hyphen.
type TypedID struct {
	Text, Prefix string
}

// Prefixed returns the id that the text stands for if the prefix was left out.
func (t TypedID) Prefixed() string { return t.Prefix + "-" + t.Text }

func (t TypedID) withoutPrefix(id string) string { return strings.TrimPrefix(id, t.Prefix+"-") }

// PartialMatches returns, in order, the ids that the text could mean as a part of an id.
// An id that is the text after some prefix outranks those that only contain it.
func (t TypedID) PartialMatches(ids []string) []string {
	var whole, partial []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		switch {
		case strings.HasSuffix(id, "-"+t.Text):
			whole = append(whole, id)
		case strings.Contains(id, t.Text+".") && !strings.HasSuffix(id, t.Text):
			// The text a1b means app-a1b, and never its child app-a1b.1.
		case strings.Contains(id, t.Text):
			partial = append(partial, id)
		}
	}
	if len(whole) > 0 {
		return whole
	}
	return partial
}

// Fragments returns the texts to search ids for, to find those worth giving to Suggestions.
// A single typo leaves one half of an id as it was.
func (t TypedID) Fragments() []string {
	short := t.withoutPrefix(t.Text)
	letters := []rune(strings.ToLower(short))
	if len(letters) == 0 {
		return nil
	}
	return []string{short, string(letters[:(len(letters)+1)/2]), string(letters[len(letters)/2:])}
}

// Suggestions returns the ids that contain the text or are a typo away from it, the nearest first.
func (t TypedID) Suggestions(ids []string) []string {
	short := t.withoutPrefix(t.Text)
	maxDistance := 1 + len([]rune(short))/6
	var near []string
	distances := map[string]int{}
	for _, id := range ids {
		distance := problem.Distance(t.withoutPrefix(id), short)
		if distance <= maxDistance || strings.Contains(id, t.Text) || strings.HasPrefix(t.withoutPrefix(id), short) {
			near = append(near, id)
			distances[id] = distance
		}
	}
	slices.SortFunc(near, func(a, b string) int { return cmp.Or(distances[a]-distances[b], strings.Compare(a, b)) })
	return near
}
