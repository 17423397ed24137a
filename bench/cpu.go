package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// cpuTimes is the time that the machine's cores have spent, by whose it was.
type cpuTimes struct{ controller, agents, database, idle float64 }

// cpu gives seconds. It counts as the database's all that is neither the replica's nor this program's: its backends come and go.
func (r *replica) cpu() cpuTimes {
	machine := ticks("/proc/stat", 1, 8) // user, nice, system, idle, iowait, irq, softirq, steal
	t := cpuTimes{controller: r.cpuTime(), agents: cpuTime(os.Getpid()), idle: machine[3] + machine[4]}
	t.database = machine[0] + machine[1] + machine[2] + machine[5] + machine[6] - t.controller - t.agents
	return t
}

func (p process) cpuTime() float64 { return cpuTime(p.Process.Pid) }

func cpuTime(pid int) float64 {
	own := ticks(fmt.Sprintf("/proc/%d/stat", pid), 13, 2) // user, system
	return own[0] + own[1]
}

// ticks reads n of a file's fields, which are in hundredths of a second.
func ticks(path string, first, n int) (seconds []float64) {
	for _, field := range strings.Fields(string(must(os.ReadFile(path))))[first:][:n] {
		seconds = append(seconds, must(strconv.ParseFloat(field, 64))/100)
	}
	return seconds
}

// perBead gives the microseconds that each of n beads took since before.
func (t cpuTimes) perBead(before cpuTimes, n int) cpuTimes {
	each := 1e6 / float64(n)
	return cpuTimes{
		(t.controller - before.controller) * each, (t.agents - before.agents) * each, (t.database - before.database) * each, (t.idle - before.idle) * each,
	}
}
