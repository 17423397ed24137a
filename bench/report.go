package main

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// row is a line of the table: a figure, and its baseline if it has one.
type row struct {
	title, figure, unit string
	baseline, of        string
}

var rows = []row{
	{"A graph of 100,000 beads; 100 agents × 32 slots", "graph", " beads/s", "river jobs", "River's jobs/s"},
	{"The same on 1,000 agents × 8", "wide", " beads/s", "river jobs", "River's jobs/s"},
	{"A parallel join of 100,000 peers over 1,000 agents", "join", " peers/s", "river jobs", "River's jobs/s"},
	{"From a bead's end to its dependent, on another replica", "latency", " ms", "river latency", "ms, River's insert to start"},
	{"A start among 50,000 beads that want one resource", "contended long", " ms", "contended short", "ms among 500"},
	{"Another project's slowest hand-over, while 450 results file 45,000 beads", "flood slowest", " s", "", ""},
	{"Importing 100,000 beads with their edges", "graph import", " beads/s", "river inserts", "River's inserts/s"},
	{"Ready (first 100) at 1,000,000 beads", "ready large", " ms", "ready small", "ms at 10,000"},
	{"Claim at 1,000,000 beads", "claim large", " ms", "claim small", "ms at 10,000"},
	{"Close at 1,000,000 beads", "close large", " ms", "close small", "ms at 10,000"},
	{"Two syncs and an idle pass at 1,000,000 beads", "pass large", " ms", "pass small", "ms at 10,000"},
	{"200 containers through agentd, for a run", "run containers", "/s", "bare containers", "a second in a bare loop"},
	{"The same for beads, which each get a file", "bead containers", "/s", "bare containers", "a second in a bare loop"},
	{"The same, beside a loop that copies a file in too", "bead containers", "/s", "bare containers with a file", "a second in that loop"},
	{"Longest silence among 2,000 idle agents, through an import", "idle silence", " s", "", ""},
	{"The same among 10,000", "crowd silence", " s", "", ""},
	{"Memory of an idle agentd", "agentd memory", " MiB", "", ""},
	{"Peak memory of the controller, up to 2,000 agents", "memory", " MiB", "", ""},
	{"The same with 10,000", "crowd memory", " MiB", "", ""},
	{"`heddle serve`, from exec to first reply", "serve start", " ms", "", ""},
	{"`heddle ready --json`, as a process", "ready command", " ms", "", ""},
	{"Landing 32 changes, all green", "landing", " a minute", "serial gates", "a minute, one gate after another"},
	{"Gate runs for each of those changes", "landing gate runs", "", "", ""},
	{"Landing 32 changes, one in ten red", "landing red", " a minute", "serial gates", "a minute, one gate after another"},
	{"Gate runs for each of those changes", "landing red gate runs", "", "", ""},
	{"A checkout of 5,000 files, on a warm host", "checkout", " ms", "clone", "ms, a local `git clone`"},
	{"A file of 2 GB to the store and back, with a bucket", "bucket transfer", " MB/s", "plain transfer", "MB/s, a plain HTTP copy"},
	{"Its way there", "bucket up", " MB/s", "plain up", "MB/s"},
	{"Its way back", "bucket down", " MB/s", "plain down", "MB/s"},
	{"The same file, with PostgreSQL", "database transfer", " MB/s", "plain transfer", "MB/s, a plain HTTP copy"},
	{"Its way there", "database up", " MB/s", "plain up", "MB/s"},
	{"Its way back", "database down", " MB/s", "plain down", "MB/s"},
	{"10,000 files of 1 kB there and back, with a bucket", "bucket small files", " files/s", "", ""},
	{"The same with PostgreSQL", "database small files", " files/s", "", ""},
	{"Peak memory of the controller through those, and 40 hosts' transfers at once, with a bucket", "bucket transfer memory", " MiB", "", ""},
	{"The same with PostgreSQL", "database transfer memory", " MiB", "", ""},
}

var english = message.NewPrinter(language.English)

func number(v float64) string {
	if v < 100 {
		return fmt.Sprintf("%.3g", v)
	}
	return english.Sprintf("%.0f", v)
}

func report(w io.Writer, samples map[string][]float64) {
	got := figures{}
	for name, values := range samples {
		got[name] = median(values)
	}
	for _, name := range []string{"graph", "wide", "join", "idle"} {
		if peak, ok := got[name+" memory"]; ok {
			got["memory"] = max(got["memory"], peak)
		}
	}
	fmt.Fprintln(w, "| Work | Heddle | Baseline | Ratio |\n|---|---|---|---|")
	for _, r := range rows {
		if _, ok := got[r.figure]; ok {
			fmt.Fprintf(w, "| %s |\n", strings.Join(r.cells(got), " | "))
		}
	}
	if _, ok := got["graph"]; ok {
		fmt.Fprintf(w, "\nA bead of the first graph takes %.0f µs of CPU in PostgreSQL, %.0f in the controller and %.0f in the simulated agents. The cores idle for %.0f.\n",
			got["graph database"], got["graph controller"], got["graph agents"], got["graph idle"])
	}
	if _, ok := got["shape 0 full"]; !ok {
		return
	}
	fmt.Fprintln(w, "\n| Shape | Beads/s | At a quarter of the size |\n|---|---|---|")
	for i, u := range unkinds {
		fmt.Fprintf(w, "| %s | %s | %s |\n",
			fmt.Sprintf(u.title, number(float64(u.size))), number(got[fmt.Sprint("shape ", i, " full")]), number(got[fmt.Sprint("shape ", i, " quarter")]))
	}
}

func (r row) cells(got figures) []string {
	value := number(got[r.figure]) + r.unit
	base, measured := got[r.baseline]
	if !measured {
		return []string{r.title, value, "", ""}
	}
	return []string{r.title, value, number(base) + " " + r.of, fmt.Sprintf("%.2f ×", got[r.figure]/base)}
}
