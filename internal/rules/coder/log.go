package coder

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The log has a coder's messages in full, and only the start of each tool call and of its result.
const (
	maxExcerptLines = 8
	maxExcerptBytes = 400
)

func (r *Reader) takeLog() []string {
	log := r.log
	r.log = nil
	return log
}

func (r *Reader) print(text string) {
	for line := range strings.Lines(text) {
		r.log = append(r.log, strings.TrimRight(line, "\r\n"))
	}
}

// logNote logs something about the run itself.
func (r *Reader) logNote(format string, args ...any) {
	r.endMessage()
	r.print("[" + string(r.Coder) + "] " + r.mask(fmt.Sprintf(format, args...)))
}

// logMessage logs a whole message, which is the answer unless another follows.
func (r *Reader) logMessage(text string) {
	if strings.TrimSpace(text) != "" {
		r.Answer = ""
		r.addToAnswer(text)
	}
}

func (r *Reader) addToAnswer(text string) {
	text = r.mask(text)
	r.Answer = tail(r.Answer+text, MaxAnswerBytes)
	r.print(text)
}

// logMessagePart adds to a message, and logs the lines that this completes.
func (r *Reader) logMessagePart(text string) {
	if !r.InMessage {
		if strings.TrimSpace(text) == "" {
			return
		}
		r.InMessage, r.Answer = true, ""
	}
	r.Unlogged += text
	end := strings.LastIndexByte(r.Unlogged, '\n') + 1
	if len(r.Unlogged) > MaxAnswerBytes {
		end = len(r.Unlogged)
	}
	r.addToAnswer(r.Unlogged[:end])
	r.Unlogged = r.Unlogged[end:]
}

func (r *Reader) endMessage() {
	r.addToAnswer(r.Unlogged)
	r.InMessage, r.Unlogged = false, ""
}

// logToolUse logs the use of a tool, with its most informative argument.
func (r *Reader) logToolUse(tool string, args map[string]any) {
	if command, ok := args["command"].(string); ok {
		r.logExcerpt("$ ", command)
		return
	}
	informative := []string{"file_path", "pattern", "url", "query", "path", "dir_path", "description"}
	for _, name := range append(informative, slices.Sorted(maps.Keys(args))...) {
		if value, ok := args[name].(string); ok && value != "" {
			r.logExcerpt("> ", tool+" "+value)
			return
		}
	}
	r.logExcerpt("> ", tool)
}

// logToolResult logs the result of a use of a tool.
func (r *Reader) logToolResult(text string, failed bool) {
	if failed {
		text = strings.TrimSuffix("failed: "+text, ": ")
	}
	r.logExcerpt("  ", text)
}

// logExcerpt logs the first lines of a text: the first after the prefix, and the others indented.
func (r *Reader) logExcerpt(prefix, text string) {
	r.endMessage()
	text = strings.TrimSpace(r.mask(text))
	shown := 0
	for line := range strings.Lines(text) {
		if shown == maxExcerptLines {
			r.print(fmt.Sprintf("  … %d lines in all", strings.Count(text, "\n")+1))
			return
		}
		r.print(prefix + shorten(strings.TrimRight(line, "\r\n")))
		prefix = "  "
		shown++
	}
}

func shorten(line string) string {
	if len(line) <= maxExcerptBytes {
		return line
	}
	return head(line, maxExcerptBytes) + "…"
}

// head and tail return at most limit bytes of a text, as valid UTF-8.
func head(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

func tail(text string, limit int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-limit):], "")
}
