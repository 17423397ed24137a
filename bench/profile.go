package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/internal/programs/controller"
)

// serveProfiled stands in for `heddle serve`, which has no way to be profiled.
// Each pair of SIGUSR1 brackets a CPU profile, and is followed by one of the heap.
func serveProfiled() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	brackets := make(chan os.Signal, 2)
	signal.Notify(brackets, syscall.SIGUSR1)
	go func() {
		for n := 1; ; n++ {
			<-brackets
			create := func(kind string) *os.File {
				return must(os.Create(filepath.Join(os.Getenv("BENCH_PROFILE"), fmt.Sprintf("%s-%d.pprof", kind, n))))
			}
			check(pprof.StartCPUProfile(create("cpu")))
			<-brackets
			pprof.StopCPUProfile()
			check(pprof.WriteHeapProfile(create("heap")))
		}
	}()
	controller.TuneGC()
	cfg := must(controller.ConfigFromEnv())
	check(must(controller.New(ctx, cfg, slog.Default())).Serve(ctx, must(controller.Listen(cfg.Listen))))
}

// watch profiles the replica and its SQL until stop is called, if the run asks for that.
func (r *replica) watch() (stop func()) {
	if r.profile == "" {
		return func() {}
	}
	check(os.MkdirAll(r.profile, 0o755))
	r.server.exec("CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT pg_stat_statements_reset()")
	check(r.Process.Signal(syscall.SIGUSR1))
	return func() {
		check(r.Process.Signal(syscall.SIGUSR1))
		log.Print("the costliest SQL: ms to run, ms to plan, calls, rows, blocks")
		for _, line := range must(pgx.CollectRows(must(r.server.pool.Query(r.ctx, `
			SELECT format('%8s %6s %7s %8s %9s  %s', round(total_exec_time), round(total_plan_time), calls, rows, shared_blks_hit + shared_blks_read,
			              left(regexp_replace(query, '\s+', ' ', 'g'), 60))
			FROM pg_stat_statements ORDER BY total_exec_time + total_plan_time DESC LIMIT 20`)), pgx.RowTo[string])) {
			fmt.Fprintln(os.Stderr, line)
		}
		time.Sleep(500 * time.Millisecond) // for the profiles to be written
	}
}
