package coder

import "strings"

// AsText keeps a tool from taking a task for one of its slash commands. A project's template may begin a task with a bead's own words.
func (n Name) AsText(task string) string {
	if tool := n.Tool(); tool != nil && tool.Program != "" && strings.HasPrefix(strings.TrimSpace(task), "/") {
		return "Your task:\n\n" + task
	}
	return task
}
