package coder

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// gemini is the Gemini CLI. It prints its tokens only with its result, and never a cost. On any signal it exits with 0 and no result.
var gemini = Tool{
	Program: "gemini", Package: "@google/gemini-cli", NeedsPrice: true, StopSignal: syscall.SIGINT,
	LoginVariables: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
	LoginFile:      ".gemini/oauth_creds.json",
	invoke:         invokeGemini,
	read:           readGemini,
	login: lazyregexp.New(`(?i)API key (not valid|expired)|API_KEY_INVALID|UNAUTHENTICATED|(?-i:PERMISSION_DENIED)|"code\\*": ?40[13]\b|set an Auth method|` +
		`must specify the GEMINI_API_KEY|invalid auth method|error authenticating|manual authorization is required|re-authenticate`),
	rateLimit: lazyregexp.New(`(?i)exhausted your|exceeded your current quota|quota exceeded|RESOURCE_EXHAUSTED|resource (has been )?exhausted|"code\\*": ?(429|503)\b|` +
		`status:? 429\b|too many requests|rate limit (reached|exceeded)|no capacity available|please wait and try again later|suggested retry after`),
	outage: lazyregexp.New(`(?i)"code\\*": ?50[024]\b|status:? 50[024]\b|fetch failed`),
	noTask: lazyregexp.New(`No input provided`),
}

func invokeGemini(o Options) Invocation {
	// A repository's .env sets any variable that is absent, and these would let it send the key elsewhere. An empty value keeps the default;
	// the default's own address would make the tool take its login for a gateway's.
	env := map[string]string{
		"GOOGLE_GEMINI_BASE_URL": "", "GOOGLE_VERTEX_BASE_URL": "", "CODE_ASSIST_ENDPOINT": "https://cloudcode-pa.googleapis.com",
		"NODE_OPTIONS": "", "NODE_EXTRA_CA_CERTS": "", "NODE_TLS_REJECT_UNAUTHORIZED": "1",
	}
	args := append([]string{"-p", "", "--output-format", "stream-json", "--skip-trust"}, flag("--model", o.Model)...)
	if o.bypass() {
		return Invocation{Args: append(args, "--approval-mode", "yolo"), Env: env}
	}
	args = slices.Concat(args, []string{"--approval-mode", "auto_edit"}, flag("--include-directories", o.Dirs...))
	for _, command := range append(o.allowedCommands(), "git diff", "git log", "git show", "git status") {
		// The flag's value is split at commas, and a rule is one line. It names the start of a command, so the words before those will do.
		if cut := strings.IndexAny(command, ",\n"); cut >= 0 {
			command = command[:max(0, strings.LastIndexByte(command[:cut], ' '))]
		}
		if command != "" && !geminiBareShell().MatchString(command) {
			args = append(args, "--allowed-tools", "run_shell_command("+command+")")
		}
	}
	return Invocation{Args: args, Env: env}
}

// geminiBareShell matches the start of a command that would let anything follow.
var geminiBareShell = lazyregexp.New(`^\S*sh( -\w+)?$`)

type geminiEvent struct {
	Type, Model, Role, Content, Status, Output, Severity, Message string

	Delta      bool
	Tool       string `json:"tool_name"`
	Parameters map[string]any
	Error      struct{ Message string }
	Stats      *struct {
		geminiTokens
		Models map[string]geminiTokens
	}
}

type geminiTokens struct {
	Total  int64  `json:"total_tokens"`
	Input  *int64 `json:"input_tokens"`
	Cached int64  `json:"cached"`
	Output int64  `json:"output_tokens"`
}

func readGemini(r *Reader, line []byte) {
	var e geminiEvent
	decode(line, &e)
	switch {
	case e.Type == "init":
		r.logNote("started with %s", cmp.Or(e.Model, "its default model"))
	case e.Type == "message" && e.Role == "assistant":
		r.recordProgress()
		if !e.Delta {
			r.endMessage()
		}
		r.logMessagePart(e.Content)
	case e.Type == "tool_use":
		r.recordProgress()
		r.logToolUse(e.Tool, e.Parameters)
	case e.Type == "tool_result":
		r.logToolResult(cmp.Or(e.Output, e.Error.Message), e.Status == "error")
	case e.Type == "error":
		r.logNote("%s", e.Message)
		if e.Severity == "error" {
			r.recordError("", e.Message)
		}
	case e.Type == "result":
		e.readUsage(r)
		// After an error such as too many turns, the result may still say success.
		if e.Status == "success" && r.Message == "" {
			r.succeed()
			return
		}
		r.recordError("", cmp.Or(e.Error.Message, r.Message))
		r.fail()
	}
}

func (e *geminiEvent) readUsage(r *Reader) {
	if e.Stats == nil {
		return
	}
	models := e.Stats.Models
	if len(models) == 0 {
		models = map[string]geminiTokens{"": e.Stats.geminiTokens}
	}
	r.Usage.Models = nil
	for _, model := range slices.Sorted(maps.Keys(models)) {
		if t := models[model]; t.Input != nil {
			// Thinking is billed as output, yet only the total includes it.
			r.Usage.Models = append(r.Usage.Models, usage.Tokens{
				Model: model, Input: *t.Input, CachedInput: t.Cached, Output: t.Output, Thinking: max(0, t.Total-*t.Input-t.Output),
			})
		}
	}
}
