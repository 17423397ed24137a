package peer

import (
	"fmt"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Program is what the worker's command, or else its coder, says to run. It is "" if that is left to an image.
func (w *Worker) Program() string {
	if len(w.Command) > 0 {
		return w.Command[0]
	}
	if tool := w.Coder.Tool(); tool != nil {
		return tool.Program
	}
	return ""
}

func (w *Worker) checkCoder() error {
	switch {
	case w.Coder == "" && w.Unconfined:
		return problem.Invalidf("only a coder can have this").At("unconfined")
	case w.Coder == "":
		return nil
	case w.Coder.Tool() == nil:
		return problem.Invalidf("%q is not a coder: use one of %s", w.Coder, strings.Trim(fmt.Sprint(coder.Names()), "[]")).At("coder")
	case w.Program() == "":
		return problem.Invalidf("the coder %s needs a command, which reads the task and prints its answer", w.Coder).At("command")
	case strings.HasPrefix(w.Model, "-"):
		return problem.Invalidf("%q would be taken for a flag", w.Model).At("model")
	}
	return nil
}
