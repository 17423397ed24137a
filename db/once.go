package db

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Key makes a request safe to repeat. The zero Key does nothing.
type Key struct {
	ID      []byte // a hash of the caller and its Idempotency-Key
	Request []byte // a hash of what it asked
}

// Once runs fn, unless a committed transaction has done so under the same key,
// and then gives that result again. The result is stored as JSON, with fn's writes.
func Once[T any](ctx context.Context, tx *Tx, key Key, fn func() (T, error)) (result T, err error) {
	if key.ID == nil {
		return fn()
	}
	earlier, err := tx.IdempotencyKeyGet(ctx, key.ID)
	switch {
	case err == nil && !bytes.Equal(earlier.Request, key.Request):
		return result, problem.New(problem.Conflict, "idempotency_key_reused", "this Idempotency-Key was used for a different request")
	case err == nil:
		err = json.Unmarshal(earlier.Reply, &result)
		return result, err
	case !errors.Is(err, ErrNoRows):
		return result, err
	}
	result, err = fn()
	if err != nil {
		return result, err
	}
	reply, err := json.Marshal(result)
	if err != nil {
		return result, err
	}
	stored, err := tx.IdempotencyKeyInsert(ctx, key.ID, key.Request, reply)
	if err == nil && stored == 0 {
		err = ErrRetry // A request with the same key committed first. The next try finds its result.
	}
	return result, err
}
