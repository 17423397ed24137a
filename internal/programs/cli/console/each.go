package console

import (
	"cmp"
	"context"

	"github.com/heddle-run/heddle/client"
)

// Each acts on every id in turn, and returns the results of those that went well. As in bd, a refusal is
// reported and stops no other, and the command then fails. An outage or an interrupt stops them all.
func Each[ID, T any](ctx context.Context, c *Console, ids []ID, act func(ID) (T, error)) (results []T, failure error) {
	results = []T{}
	for _, id := range ids {
		result, err := act(id)
		switch {
		case err == nil:
			results = append(results, result)
		case client.Transient(err) || ctx.Err() != nil:
			return results, err
		default:
			c.Report(err)
			failure = ErrReported
		}
	}
	return results, failure
}

// PrintEach prints what Each returned, and passes its failure on.
func PrintEach[T any](c *Console, results []T, failure error, printText func(T)) error {
	if len(results) == 0 && failure != nil {
		return failure
	}
	err := c.Result(results, func() {
		for _, result := range results {
			printText(result)
		}
	})
	return cmp.Or(err, failure)
}
