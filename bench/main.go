// Command bench measures Heddle beside River and a bare Docker loop, on one
// PostgreSQL with fsync on, and prints the table in docs/performance.md. It needs Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// figures are what one try of an experiment measured, by name.
type figures map[string]float64

func (f figures) String() string {
	var each []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		each = append(each, name+" "+number(f[name]))
	}
	return strings.Join(each, "; ")
}

type experiment struct {
	name string
	run  func(*lab) figures
}

var experiments = []experiment{
	{"river", riverThroughput},
	{"graph", func(l *lab) figures { return layeredGraph(l, "graph", 100, 32) }},
	{"wide", func(l *lab) figures { return layeredGraph(l, "wide", 1000, 8) }},
	{"join", parallelJoin},
	{"river-latency", riverLatency},
	{"latency", handOver},
	{"contended", contendedStarts},
	{"flood", flood},
	{"idle", func(l *lab) figures { return idleAgents(l, "idle", 2000) }},
	{"crowd", func(l *lab) figures { return idleAgents(l, "crowd", 10_000) }},
	{"history", largeHistory},
	{"startup", startUp},
	{"containers", containers},
	{"shapes", unkindShapes},
	{"landing", func(l *lab) figures { return landChanges(l, "landing", false) }},
	{"landing-red", func(l *lab) figures { return landChanges(l, "landing red", true) }},
	{"checkout", warmCheckout},
	{"transfer", transfers},
}

func main() {
	log.SetFlags(log.Ltime)
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		serveProfiled()
		return
	}
	var names []string
	for _, e := range experiments {
		names = append(names, e.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the experiments to run")
	tries := flag.Int("tries", 3, "tries of each; a figure is their median")
	scale := flag.Float64("scale", 1, "multiplies the number of beads, jobs, peers, containers and files")
	profile := flag.String("profile", "", "a folder for the controller's CPU and heap profiles; also prints the costliest SQL")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			log.Fatalf("there is no experiment %q: choose among %s", name, strings.Join(names, ", "))
		}
	}
	if err := run(chosen, *tries, *scale, *profile); err != nil {
		log.Fatal(err)
	}
}

func run(chosen []string, tries int, scale float64, profile string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	l := &lab{scale: scale, profile: profile}
	l.ctx, l.fail = context.WithCancelCause(ctx)
	defer l.unwind(0)
	defer func() { // a failed check anywhere ends the run: see must
		if cause := recover(); cause != nil {
			failure, ok := cause.(failed)
			if !ok {
				panic(cause)
			}
			err = context.Cause(l.ctx)
			if err == nil {
				err = failure.error
			}
		}
	}()
	l.open()
	samples := map[string][]float64{}
	for try := range tries { // interleaved, so that a slow spell of the machine hits a figure and its baseline alike
		for _, e := range experiments {
			if slices.Contains(chosen, e.name) {
				began, mark := time.Now(), len(l.cleanups)
				got := e.run(l)
				l.unwind(mark)
				log.Printf("%s, try %d, %.0f s: %s", e.name, try+1, time.Since(began).Seconds(), got)
				for name, value := range got {
					samples[name] = append(samples[name], value)
				}
			}
		}
	}
	report(os.Stdout, samples)
	return nil
}

// failed is what must panics with. A benchmark has nothing to do about an error but stop and say so.
type failed struct{ error }

func check(err error) {
	if err != nil {
		panic(failed{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect(ok bool, format string, args ...any) {
	if !ok {
		check(fmt.Errorf(format, args...))
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// medianTime calls fn n times, and returns its median time in milliseconds.
func medianTime(n int, fn func(i int)) float64 {
	times := make([]float64, n)
	for i := range times {
		began := time.Now()
		fn(i)
		times[i] = milliseconds(time.Since(began))
	}
	return median(times)
}
