package beadcmd

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
)

// createFromMarkdown is `create --file`.
func (s *session) createFromMarkdown(name, text string, o createOptions) error {
	b, err := parseMarkdown(name, text)
	if err != nil {
		return err
	}
	for i := range b.beads {
		if err := s.tracker().ResolveEdges(s.ctx, &b.beads[i].Bead); err != nil {
			return b.at(b.lines[i], err)
		}
	}
	created, err := s.createBatch(b, o.dryRun)
	if err != nil {
		return err
	}
	return s.Result(created, func() { s.printCreated(created, o) })
}

// parseMarkdown reads bd's form: "## TITLE" starts a bead, and "### FIELD" one of its fields.
func parseMarkdown(name, text string) (*batch, error) {
	b := &batch{name: name}
	for _, section := range splitSections(text) {
		var err error
		switch last := len(b.beads) - 1; {
		case section.level == 2:
			b.add(section.line, "", client.NewBead{Title: section.heading, Description: section.text()})
		case last >= 0:
			err = section.applyTo(&b.beads[last].Bead)
		}
		if err != nil {
			return nil, b.at(section.line, err)
		}
	}
	if len(b.beads) == 0 {
		return nil, fmt.Errorf("%s has no bead: start each with a line such as \"## Add the form\"", name)
	}
	return b, nil
}

// section is a heading of level 2 or 3, and the text up to the next.
type section struct {
	line, level int
	heading     string
	body        []string
}

func (s section) text() string { return strings.TrimSpace(strings.Join(s.body, "\n")) }

// splitSections leaves out what comes before the first heading. A line in a code block is no heading.
func splitSections(text string) (sections []section) {
	var fence string
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		heading := strings.TrimLeft(line, "#")
		level := len(line) - len(heading)
		if fence == "" && (level == 2 || level == 3) && strings.IndexFunc(heading, unicode.IsSpace) == 0 {
			sections = append(sections, section{line: i + 1, level: level, heading: strings.TrimSpace(heading)})
			continue
		}
		fence = fenceAfter(fence, strings.TrimSpace(line))
		if last := len(sections) - 1; last >= 0 {
			sections[last].body = append(sections[last].body, line)
		}
	}
	return sections
}

// fenceAfter returns the fence of the code block that is open after line, or "".
func fenceAfter(open, line string) string {
	rest := strings.TrimLeft(line, "`~")
	fence := strings.TrimSuffix(line, rest)
	switch {
	case open == "" && len(fence) >= 3 && !strings.Contains(rest, "`"):
		return fence
	case open != "" && rest == "" && strings.HasPrefix(fence, open):
		return ""
	}
	return open
}

// applyTo sets the field that the heading names. Any other section stays in the description, where bd would drop it.
func (s section) applyTo(b *client.NewBead) error {
	text := s.text()
	if text == "" {
		return nil
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	add := func(field *string, more string) { *field = strings.TrimSpace(*field + "\n\n" + more) }
	switch strings.ToLower(s.heading) {
	case "description":
		add(&b.Description, text)
	case "design":
		add(&b.Design, text)
	case "acceptance criteria", "acceptance":
		add(&b.AcceptanceCriteria, text)
	case "notes":
		add(&b.Notes, text)
	case "assignee":
		b.Assignee = text
	case "type":
		b.Type = typeName(text)
	case "priority":
		level, err := beadsfile.ParsePriority(text)
		b.Priority = &level
		return err
	case "labels":
		b.Labels = append(b.Labels, withoutBullets(words)...)
	case "dependencies", "deps":
		for _, word := range withoutBullets(words) { // Here, unlike in --deps, blocks:ID waits on that bead.
			b.Dependencies = append(b.Dependencies, parseDependency(word))
		}
	default:
		add(&b.Description, "### "+s.heading+"\n"+text)
	}
	return nil
}

func withoutBullets(words []string) (items []string) {
	for _, word := range words {
		if word != "-" && word != "*" {
			items = append(items, word)
		}
	}
	return items
}
