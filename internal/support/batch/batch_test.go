package batch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestCallersThatComeDuringABatchShareTheNextOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		proceed := make(chan struct{})
		var sizes []int
		g := New(3, func(_ context.Context, inputs []int) (outputs []int, _ error) {
			<-proceed
			sizes = append(sizes, len(inputs))
			for _, n := range inputs {
				outputs = append(outputs, -n)
			}
			return outputs, nil
		})
		var callers sync.WaitGroup
		for n := range 6 {
			callers.Go(func() {
				if got, err := g.Do(t.Context(), n); got != -n || err != nil {
					t.Errorf("caller %d got %d, %v", n, got, err)
				}
			})
			synctest.Wait()
		}
		close(proceed)
		callers.Wait()
		if want := []int{1, 3, 2}; !slices.Equal(sizes, want) {
			t.Errorf("the batches had %v inputs, want %v", sizes, want)
		}
	})
}

func TestWorkIsDoneThoughItsCallerHasGone(t *testing.T) {
	proceed, done := make(chan struct{}), make(chan error)
	g := New(1, func(ctx context.Context, inputs []int) ([]int, error) {
		<-proceed
		done <- ctx.Err()
		return inputs, nil
	})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := g.Do(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("the caller got %v, want its own cancellation", err)
	}
	close(proceed)
	if err := <-done; err != nil {
		t.Errorf("the work was cancelled too: %v", err)
	}
}

func TestABatchThatPanicsOrHangsFailsOnlyItsOwnCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := New(1, func(ctx context.Context, inputs []string) ([]string, error) {
			switch inputs[0] {
			case "panic":
				panic("a bug")
			case "hang":
				<-ctx.Done()
			}
			return inputs, ctx.Err()
		})
		if _, err := g.Do(t.Context(), "panic"); err == nil || !strings.Contains(err.Error(), "a bug") {
			t.Errorf("got %v, want the panic's cause", err)
		}
		if _, err := g.Do(t.Context(), "hang"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a time-out", err)
		}
		if got, err := g.Do(t.Context(), "fine"); got != "fine" || err != nil {
			t.Errorf("the next caller got %q, %v", got, err)
		}
	})
}

// held is a group whose batches each wait for a token, and the inputs of those that have run.
func held(limit int) (g *Group[int, int], proceed chan struct{}, batches *[][]int) {
	proceed, batches = make(chan struct{}), new([][]int)
	return New(limit, func(_ context.Context, inputs []int) ([]int, error) {
		<-proceed
		*batches = append(*batches, inputs)
		return inputs, nil
	}), proceed, batches
}

func TestHeavyInputsFillABatchSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, proceed, batches := held(5)
		for _, weight := range []int{1, 2, 3, 1, 9, 4} {
			go g.DoWeighted(t.Context(), weight, weight) //nolint:errcheck // the batches tell
			synctest.Wait()
		}
		close(proceed)
		synctest.Wait()
		if want := [][]int{{1}, {2, 3}, {1}, {9}, {4}}; !slices.EqualFunc(*batches, want, slices.Equal) {
			t.Errorf("the batches were %v, want %v", *batches, want)
		}
	})
}

func TestABatchUnderWayDoesOnlyForItsOwnInputsAndAnInstantBeforeItBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, proceed, batches := held(10)
		early := time.Now()
		time.Sleep(time.Second)
		served := make(chan string, 4)
		call := func(name string, instant time.Time, input int) {
			go func() {
				if _, err := g.DoAfter(t.Context(), instant, input); err == nil {
					served <- name
				}
			}()
			synctest.Wait()
		}
		call("first", early, 1)
		call("alike", early, 1)
		call("other", early, 2)
		call("later", time.Now(), 1)
		for _, want := range [][]string{{"alike", "first"}, {"later", "other"}} {
			if len(served) > 0 || g.Pending() != (want[0] == "alike") {
				t.Fatalf("before the batch of %q ends, %d are served, and another is pending: %v", want, len(served), g.Pending())
			}
			proceed <- struct{}{}
			synctest.Wait()
			if got := slices.Sorted(slices.Values([]string{<-served, <-served})); !slices.Equal(got, want) {
				t.Errorf("a batch served %q, want %q", got, want)
			}
		}
		if want := [][]int{{1}, {2, 1}}; !slices.EqualFunc(*batches, want, slices.Equal) {
			t.Errorf("the batches were %v, want %v", *batches, want)
		}
	})
}
