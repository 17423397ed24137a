package main

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

type job struct{ Number int }

func (job) Kind() string { return "job" }

// newRiver makes a client that is tuned as River's own bench command tunes it.
func newRiver(d *database, work func()) *river.Client[pgx.Tx] {
	pool := must(pgxpool.New(d.ctx, d.url+"&pool_max_conns=50"))
	d.later(pool.Close)
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	must(must(rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: logger})).Migrate(d.ctx, rivermigrate.DirectionUp, nil))
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[job]) error {
		work()
		return nil
	}))
	client := must(river.NewClient(riverpgxv5.New(pool), &river.Config{
		FetchCooldown: 2 * time.Millisecond, FetchPollInterval: 20 * time.Millisecond,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 2000}}, Workers: workers, Logger: logger,
	}))
	d.later(func() { _ = client.Stop(d.ctx) })
	return client
}

// riverThroughput inserts jobs in batches, then times a client from its start until all are stored as completed.
func riverThroughput(l *lab) figures {
	n, d := l.sized(100_000), l.newDatabase()
	client := newRiver(d, func() {})
	jobs := make([]river.InsertManyParams, n)
	for i := range jobs {
		jobs[i].Args = job{i}
	}
	began := time.Now()
	for batch := range slices.Chunk(jobs, 5000) {
		must(client.InsertMany(l.ctx, batch))
	}
	inserts := float64(n) / time.Since(began).Seconds()
	d.exec("VACUUM ANALYZE river_job") // on no statistics it would be slower than it need be

	var completed atomic.Int64
	events, cancel := client.SubscribeConfig(&river.SubscribeConfig{ChanSize: n, Kinds: []river.EventKind{river.EventKindJobCompleted}})
	defer cancel()
	go func() {
		for range events {
			completed.Add(1)
		}
	}()
	began = time.Now()
	check(client.Start(l.ctx))
	l.await(2*time.Millisecond, func() bool { return completed.Load() == int64(n) })
	worked := float64(n) / time.Since(began).Seconds()
	d.expectCount(n, "river_job WHERE state = 'completed'")
	return figures{"river jobs": worked, "river inserts": inserts}
}

// riverLatency times one job after another, from just before its insert to the start of its work.
func riverLatency(l *lab) figures {
	started := make(chan time.Time, 1)
	client := newRiver(l.newDatabase(), func() { started <- time.Now() })
	check(client.Start(l.ctx))
	samples := make([]float64, 200)
	for i := range samples {
		time.Sleep(pace)
		began := time.Now()
		must(client.Insert(l.ctx, job{i}, nil))
		select {
		case at := <-started:
			samples[i] = milliseconds(at.Sub(began))
		case <-l.ctx.Done():
			check(l.ctx.Err())
		}
	}
	return figures{"river latency": median(samples)}
}
