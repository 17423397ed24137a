package coder

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// claude is Claude Code. On SIGINT it ends its turn and prints its cost; on SIGTERM it prints nothing.
var claude = Tool{
	Program: "claude", Package: "@anthropic-ai/claude-code", ReportsCost: true, StopSignal: syscall.SIGINT,
	LoginVariables: []string{"ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN"},
	LoginFile:      ".claude/.credentials.json",
	invoke:         invokeClaude,
	read:           readClaude,
	login: lazyregexp.New(`(?i)run /login|not logged in|invalid (x-)?api[ -]key|invalid auth token|API Error: 40[13]\b|authentication_error|failed to authenticate|` +
		`OAuth token (has expired|revoked)|credit balance is too low|organization has (been )?disabled`),
	rateLimit: lazyregexp.New(`(?i)hit your [\w ]*limit|usage limit reached|API Error: (Repeated )?[45]29\b|rejected \(429\)|rate_limit_error|rate limit (reached|exceeded)|temporarily limiting requests`),
	outage:    lazyregexp.New(`(?i)API Error: (5\d\d\b|Connection error|Request timed out)|unable to connect to API`),
	resetAt:   claudeResetAt,
	noTask:    lazyregexp.New(`Input must be provided`),
}

func invokeClaude(o Options) Invocation {
	// A repository's settings could send the key elsewhere, or run hooks, so only the user's are read. That also leaves out CLAUDE.md.
	args := []string{
		"-p", "--output-format", "stream-json", "--verbose", "--setting-sources", "user",
		"--append-system-prompt", "If the repository has a CLAUDE.md, read it first and follow it.",
	}
	args = append(args, flag("--model", o.Model)...)
	if o.MaxCostUSD != nil && *o.MaxCostUSD < claudeOwnCap(o.Command) {
		// The cap must be positive. It is rounded up, so that a coder which stops at it has reached the budget.
		micros := max(1, math.Ceil(*o.MaxCostUSD*1e6-1e-3))
		args = append(args, "--max-budget-usd", strconv.FormatFloat(micros/1e6, 'f', -1, 64))
	}
	if o.bypass() {
		return Invocation{Args: append(args, "--permission-mode", "bypassPermissions")}
	}
	args = slices.Concat(args, flag("--add-dir", o.Dirs...), []string{"--permission-mode", "acceptEdits", "--allowedTools"})
	for _, command := range o.allowedCommands() {
		// A parenthesis would end the rule, so a wildcard stands for it.
		command = strings.NewReplacer("(", "*", ")", "*").Replace(command)
		if !strings.HasPrefix(command, "*") {
			args = append(args, "Bash("+command+")", "Bash("+command+" *)")
		}
	}
	return Invocation{Args: args}
}

var claudeCapFlag = lazyregexp.New(`--max-budget-usd[ =]([\d.]+)`)

// claudeOwnCap is the cap that a worker's command gives, which a later and higher one would replace. It is infinite if there is none.
func claudeOwnCap(command []string) float64 {
	if match := claudeCapFlag().FindStringSubmatch(strings.Join(command, " ")); match != nil {
		if own, err := strconv.ParseFloat(match[1], 64); err == nil {
			return own
		}
	}
	return math.Inf(1)
}

type claudeEvent struct {
	Type, Subtype, Model string
	Error                string // the kind of an API error
	Subagent             string `json:"parent_tool_use_id"`
	Message              struct {
		ID, Model string
		Content   []claudeBlock
		Usage     struct {
			Input      int64 `json:"input_tokens"`
			CacheRead  int64 `json:"cache_read_input_tokens"`
			CacheWrite int64 `json:"cache_creation_input_tokens"`
			Output     int64 `json:"output_tokens"`
		}
	}
	Limit struct {
		Status         string
		IsUsingOverage bool
		ResetsAt       float64
	} `json:"rate_limit_info"`

	Result     string
	Errors     []string
	IsError    bool   `json:"is_error"`
	HTTPStatus int    `json:"api_error_status"`
	Reason     string `json:"terminal_reason"`
	Cost       any    `json:"total_cost_usd"`
	ModelUsage map[string]struct{ InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64 }
}

type claudeBlock struct {
	Type, Text, Name string
	Input            map[string]any
	Content          json.RawMessage // a text, or more blocks
	IsError          bool            `json:"is_error"`
}

var (
	claudeErrorKinds = map[string]Failure{
		"authentication_failed": Login, "oauth_org_not_allowed": Login, "billing_error": Login, "rate_limit": RateLimit, "overloaded": RateLimit,
		"server_error": Outage,
	}
	claudeStatuses = map[int]Failure{401: Login, 403: Login, 429: RateLimit, 529: RateLimit}
)

func readClaude(r *Reader, line []byte) {
	var e claudeEvent
	decode(line, &e)
	switch {
	case e.Type == "system" && e.Subtype == "init":
		r.logNote("started with %s", cmp.Or(e.Model, "its default model"))
	case e.Type == "system" && e.Subtype == "api_retry":
		r.logNote("trying a request again: %s", e.Error)
	case e.Type == "rate_limit_event" && e.Limit.Status == "rejected" && !e.Limit.IsUsingOverage:
		r.recordError(RateLimit, "the account's usage limit is reached")
		r.logNote("%s", r.Message)
		if e.Limit.ResetsAt > 0 && e.Limit.ResetsAt < math.MaxUint32 {
			r.ResetAt = time.Unix(int64(e.Limit.ResetsAt), 0).UTC()
		}
	case e.Type == "assistant" || e.Type == "user":
		e.countTokens(r)
		for _, block := range e.Message.Content {
			e.readBlock(r, block)
		}
	case e.Type == "result":
		e.readUsage(r)
		e.readResult(r)
	}
}

func (e *claudeEvent) readBlock(r *Reader, block claudeBlock) {
	switch {
	case block.Type == "tool_use":
		r.recordProgress()
		r.ResetAt = time.Time{}
		r.logToolUse(block.Name, block.Input)
	case block.Type == "tool_result":
		var text string
		var parts []claudeBlock
		decode(block.Content, &text)
		decode(block.Content, &parts)
		for _, part := range parts {
			text += part.Text + "\n"
		}
		r.logToolResult(text, block.IsError)
	case block.Type != "text" || e.Type == "user":
	case e.Subagent != "":
		r.logToolResult(block.Text, false)
	case e.Error != "":
		r.recordError(cmp.Or(claudeErrorKinds[e.Error], r.Cause), block.Text)
	default:
		r.logMessage(block.Text)
	}
}

// countTokens keeps a lower bound of the tokens, for a run that is killed before its result. Each block of a response repeats its usage.
func (e *claudeEvent) countTokens(r *Reader) {
	const remembered = 64
	m := e.Message
	input := m.Usage.Input + m.Usage.CacheRead + m.Usage.CacheWrite
	if input <= 0 || m.ID == "" || slices.Contains(r.Counted, m.ID) {
		return
	}
	r.Counted = append(r.Counted[max(0, len(r.Counted)+1-remembered):], m.ID)
	models := slices.Clone(r.Usage.Models)
	i := slices.IndexFunc(models, func(t usage.Tokens) bool { return t.Model == m.Model })
	if i < 0 {
		i, models = len(models), append(models, usage.Tokens{Model: m.Model})
	}
	models[i].Input += input
	models[i].CachedInput += m.Usage.CacheRead
	models[i].Output += m.Usage.Output
	r.Usage.Models = models
}

// readUsage takes a result's totals, which include subagents. After a crash they are zeros, which say nothing.
func (e *claudeEvent) readUsage(r *Reader) {
	cost, known := e.Cost.(float64)
	crashed := e.Subtype == "error_during_execution" && cost == 0
	if crashed && len(r.Usage.Models) > 0 {
		return
	}
	if known {
		r.Usage.CostUSD = &cost
	}
	if len(e.ModelUsage) > 0 {
		r.Usage.Models = nil
	}
	for _, model := range slices.Sorted(maps.Keys(e.ModelUsage)) {
		t := e.ModelUsage[model]
		r.Usage.Models = append(r.Usage.Models, usage.Tokens{
			Model: model, Input: t.InputTokens + t.CacheReadInputTokens + t.CacheCreationInputTokens, CachedInput: t.CacheReadInputTokens, Output: t.OutputTokens,
		})
	}
}

func (e *claudeEvent) readResult(r *Reader) {
	aborted := strings.HasPrefix(e.Reason, "aborted")
	if !e.IsError && !aborted && !strings.HasPrefix(e.Subtype, "error") {
		if r.mask(e.Result) != r.Answer {
			r.logMessage(e.Result)
		}
		r.succeed()
		return
	}
	cause := cmp.Or(claudeStatuses[e.HTTPStatus], r.Cause)
	switch {
	case e.Subtype == "error_max_budget_usd":
		cause = Cap
	case e.Subtype == "error_max_turns":
		cause, e.Reason = Error, "it used all of its --max-turns"
	case cause == "" && aborted:
		cause = Error
	}
	r.recordError(cause, cmp.Or(strings.Join(e.Errors, "\n"), e.Result, r.Message, e.Reason, e.Subtype))
	r.fail()
}

var claudeReset = lazyregexp.New(`limit reached\|(\d{10})\b`)

// claudeResetAt reads the Unix time that older versions put in the message, where later ones send an event.
func claudeResetAt(message string, _ time.Time) time.Time {
	match := claudeReset().FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	seconds, _ := strconv.ParseInt(match[1], 10, 64) // It is ten digits.
	return time.Unix(seconds, 0)
}
