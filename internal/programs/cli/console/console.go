// Package console owns what every command shares: the streams and global
// flags, the controller, project and actor that they select, and printing that
// is safe for a terminal. It knows no command.
package console

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// ErrReported makes a command exit 1 when it has already said why.
var ErrReported = errors.New("failed")

// Console is one command's view of the outside. Printing may be concurrent;
// finding the controller and the project may not.
type Console struct {
	In       io.Reader
	Out, Err io.Writer

	// JSON and Quiet are the flags --json and --quiet.
	JSON, Quiet bool

	// Local is called, at most once for each console or fork, when neither --url nor HEDDLE_URL names a controller.
	Local LocalFunc
	// LocalExists reports whether the local stack has ever been started.
	LocalExists func() bool

	project, actor, url string
	readOnly, verbose   bool

	controller *Controller
	transports []*http.Transport
	movedHint  string // It is the advice for a folder that has no project and may have been renamed.
	colour     bool
	writeErr   atomic.Pointer[error] // It is the first failure to print.
}

// New makes a console on the given streams.
func New(in io.Reader, out, err io.Writer) *Console {
	c := &Console{In: in, Out: out, Err: err}
	c.colour = c.Terminal() && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return c
}

// Fork makes the console of one of a server's calls. It has the same flags, finds a controller of its own, and prints
// only on stderr. Unless writes is true, it is as under --readonly.
func (c *Console) Fork(writes bool) *Console {
	return &Console{
		Out: io.Discard, Err: c.Err, Quiet: c.Quiet, Local: c.Local, LocalExists: c.LocalExists,
		project: c.project, actor: c.actor, url: c.url, readOnly: c.readOnly || !writes, verbose: c.verbose,
	}
}

// ReadOnly reports whether --readonly is set.
func (c *Console) ReadOnly() bool { return c.readOnly }

// AddFlags defines the flags that every command takes. They use up -C, -q and -v.
func (c *Console) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&c.JSON, "json", false, "print JSON")
	flags.StringVar(&c.project, "project", "", "the project's `name` (default $HEDDLE_PROJECT, else the nearest heddle.yaml's)")
	flags.StringVar(&c.actor, "actor", "", "record changes under this `name` (default $BEADS_ACTOR, else git's user name)")
	flags.StringVar(&c.url, "url", "", "the controller's `URL` (default $HEDDLE_URL, else the local stack)")
	flags.BoolVarP(&c.Quiet, "quiet", "q", false, "print no confirmations")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "log each request on stderr")
	flags.BoolVar(&c.readOnly, "readonly", false, "refuse to change anything")
	flags.FuncP("directory", "C", "work as if started in this `folder`", os.Chdir)
	AcceptBdFlags(flags, "sandbox", "no-auto-flush", "no-auto-import", "no-daemon")
	flags.Func("format", "as in bd: json is --json", func(form string) error {
		c.JSON = strings.EqualFold(form, "json")
		if !c.JSON {
			return errors.New("this command's only format is json")
		}
		return nil
	})
	flags.Lookup("format").Hidden = true
}

// Close releases a local stack that was started for the command, and returns
// any failure to print: output that was cut short must not exit 0.
func (c *Console) Close() error {
	err := ptr.OrZero(c.writeErr.Load())
	for _, transport := range c.transports {
		transport.CloseIdleConnections()
	}
	if c.controller != nil && c.controller.Close != nil {
		err = errors.Join(err, c.controller.Close())
	}
	return err
}

// Report prints a failure, with what to do about it where that is known.
func (c *Console) Report(err error) {
	p, _ := errors.AsType[*problem.Error](err)
	switch {
	case errors.Is(err, ErrReported):
	case p != nil && p.MistakeCount > 1:
		fmt.Fprintf(c.Err, "Error: %d mistakes:\n%s", p.MistakeCount, Indent("  ", err.Error()))
	default:
		fmt.Fprintf(c.Err, "Error: %s\n", c.Explain(err))
	}
}

// Explain returns a failure's message as Report prints it, with its advice.
func (c *Console) Explain(err error) string { return string(Text(err.Error())) + c.advice(err) }

// listCommands has, by the code of the error for an unknown id, the command that lists the known ones.
var listCommands = map[string]string{
	"agent_not_found": "agents", "peer_not_found": "peers --all", "run_not_found": "runs", "change_not_found": "changes",
	"token_not_found": "token list", "webhook_not_found": "webhook list",
}

func (c *Console) advice(err error) string {
	if client.Code(err) == "project_not_found" {
		return strings.TrimSpace("; `heddle init` creates it\n" + string(Text(c.movedHint)))
	}
	if list, known := listCommands[client.Code(err)]; known {
		return "; `heddle " + list + "` lists them"
	}
	if c.controller == nil || c.controller.Local {
		return ""
	}
	if _, ok := errors.AsType[*client.UnreachableError](err); ok || client.Code(err) == "unexpected_reply" {
		if c.url != "" {
			return "; check --url, which takes the place of HEDDLE_URL"
		}
		return "; check HEDDLE_URL, and that the controller is running"
	}
	if Status(err) == http.StatusUnauthorized {
		return "; check HEDDLE_TOKEN"
	}
	return ""
}

// Status returns the HTTP status of the controller's refusal in err's chain, or 0.
func Status(err error) int {
	if p, ok := errors.AsType[*client.Problem](err); ok {
		return p.Status
	}
	return 0
}
