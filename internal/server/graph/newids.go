package graph

import (
	"context"
	"crypto/rand"
	"fmt"
	"math/big"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// idSource gives out the ids of an edit's new beads, until its next Flush.
type idSource struct {
	edit      *Edit
	lastChild map[string]*big.Int // This is by parent. An imported child's number may have any length.
}

// next returns PARENT.n under a parent, and otherwise the prefix with a few random characters.
func (s *idSource) next(ctx context.Context, parent string) (string, error) {
	return s.nextExcept(ctx, parent, func(string) bool { return false })
}

// nextExcept is next for a caller that has given out ids which the edit does not know yet.
func (s *idSource) nextExcept(ctx context.Context, parent string, taken func(id string) bool) (string, error) {
	for parent != "" {
		id, err := s.nextChild(ctx, parent)
		if len(id) > bead.MaxIDBytes {
			break
		}
		if err != nil || s.edit.Taken(id) == nil && !taken(id) {
			return id, err
		}
	}
	for length := 5; ; length++ {
		id := bead.HashID(s.edit.Project.Prefix(), rand.Text(), length)
		if err := s.edit.TakeMany(ctx, []string{id}); err != nil || s.edit.Taken(id) == nil && !taken(id) {
			return id, err
		}
	}
}

func (s *idSource) nextChild(ctx context.Context, parent string) (string, error) {
	last := s.lastChild[parent]
	if last == nil {
		digits, err := s.edit.Tx.BeadLastChildNumber(ctx, parent, s.edit.Project.ID)
		if err != nil {
			return "", err
		}
		last, _ = new(big.Int).SetString(digits, 10) // The query gives only digits.
		if s.lastChild == nil {
			s.lastChild = map[string]*big.Int{}
		}
		s.lastChild[parent] = last
	}
	last.Add(last, big.NewInt(1))
	return fmt.Sprintf("%s.%s", parent, last), nil
}
