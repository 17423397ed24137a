package coder

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The log has what the coder says in full. It has the start of what it does, and of what comes of that.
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

// note logs something about the run itself.
func (r *Reader) note(format string, args ...any) {
	r.endMessage()
	r.print("[" + string(r.Coder) + "] " + r.mask(fmt.Sprintf(format, args...)))
}

// say logs a whole message, which is the answer unless another follows.
func (r *Reader) say(text string) {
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

// sayPiece adds to a message, and logs the lines that this completes.
func (r *Reader) sayPiece(text string) {
	if !r.Speaking {
		if strings.TrimSpace(text) == "" {
			return
		}
		r.Speaking, r.Answer = true, ""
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
	r.Speaking, r.Unlogged = false, ""
}

// act logs the use of a tool, by the argument that says the most.
func (r *Reader) act(tool string, args map[string]any) {
	if command, ok := args["command"].(string); ok {
		r.excerpt("$ ", command)
		return
	}
	telling := []string{"file_path", "pattern", "url", "query", "path", "dir_path", "description"}
	for _, name := range append(telling, slices.Sorted(maps.Keys(args))...) {
		if value, ok := args[name].(string); ok && value != "" {
			r.excerpt("> ", tool+" "+value)
			return
		}
	}
	r.excerpt("> ", tool)
}

// outcome logs what came of an action.
func (r *Reader) outcome(text string, failed bool) {
	if failed {
		text = strings.TrimSuffix("failed: "+text, ": ")
	}
	r.excerpt("  ", text)
}

// excerpt logs the first lines of a text: the first after the prefix, and the others indented.
func (r *Reader) excerpt(prefix, text string) {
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
