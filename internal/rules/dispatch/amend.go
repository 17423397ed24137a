package dispatch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// byName is settings in the parts that a plan sets one by one: the prefix, each worker, and each key of the other sections.
type byName map[string]json.RawMessage

// byName ignores errors, as settings does: settings always encode, and decode from what they encode to.
func (s Settings) byName() byName {
	var sections map[string]json.RawMessage
	text, _ := json.Marshal(s)
	_ = json.Unmarshal(text, &sections)
	named := byName{}
	for section, value := range sections {
		var keys map[string]json.RawMessage
		if json.Unmarshal(value, &keys) != nil {
			named[section] = value
		}
		for key, value := range keys {
			named[section+"."+key] = value
		}
	}
	return named
}

func (named byName) settings() (s Settings) {
	for name, value := range named {
		var part any = map[string]any{name: value}
		if section, key, inSection := strings.Cut(name, "."); inSection {
			part = map[string]any{section: map[string]any{key: value}}
		}
		text, _ := json.Marshal(part)
		_ = json.Unmarshal(text, &s)
	}
	return s
}

// Stated names the settings that are not left out.
func (s Settings) Stated() []string { return slices.Sorted(maps.Keys(s.byName())) }

// Amended gives the settings with all that a file states, and without those that it stated earlier and has lost.
func (s Settings) Amended(file Settings, earlier []string) Settings {
	named := s.byName()
	for _, name := range earlier {
		delete(named, name)
	}
	maps.Copy(named, file.byName())
	amended := named.settings()
	if amended.Repository != nil && amended.Repository.URL == "" && file.Repository == nil { // Only its defaults are left.
		amended.Repository = nil
	}
	return amended
}

// Changes says, in words, how each setting differs in after. It does not quote a worker, whose values may be secret, or a template, which is long.
func (s Settings) Changes(after Settings) (changes []string) {
	was, is := s.byName(), after.byName()
	names := slices.Concat(s.Stated(), after.Stated())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		switch unquoted := strings.HasPrefix(name, "workers.") || strings.HasPrefix(name, "templates."); {
		case bytes.Equal(was[name], is[name]):
		case unquoted && was[name] == nil:
			changes = append(changes, name+": added")
		case unquoted && is[name] == nil:
			changes = append(changes, name+": removed")
		case unquoted:
			changes = append(changes, name+": changed")
		default:
			changes = append(changes, fmt.Sprintf("%s: %s → %s", name, settingText(was[name]), settingText(is[name])))
		}
	}
	return changes
}

func settingText(value json.RawMessage) string {
	if value == nil {
		return "not set"
	}
	return strings.Trim(string(value), `"`)
}
