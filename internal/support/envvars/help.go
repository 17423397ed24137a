package envvars

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/spf13/pflag"
)

// Help lists variables for a terminal, each with its default and its description.
func Help(variables []Variable) string {
	const indent, width = "     ", 80
	var lines []string
	for _, v := range variables {
		heading := "  " + v.Name
		if fallback := cmp.Or(v.Unset, v.Default); fallback != "" {
			heading += " (" + fallback + ")"
		}
		lines = append(lines, heading, indent)
		for word := range strings.FieldsSeq(v.Description) {
			if len(lines[len(lines)-1])+len(word) >= width {
				lines = append(lines, indent)
			}
			lines[len(lines)-1] += " " + word
		}
	}
	return strings.Join(lines, "\n")
}

// AddFlags adds the flag of each setting that has one. A flag overrides what the struct that config points to holds now.
func AddFlags(flags *pflag.FlagSet, config any) {
	for _, v := range List(config) {
		if v.Flag == "" {
			continue
		}
		field := reflect.ValueOf(config).Elem().FieldByIndex(v.index)
		usage := v.Description + " [" + v.Name + "]"
		if v.Unset != "" && field.IsZero() {
			usage += " (" + v.Unset + ")"
		}
		switch value := field.Addr().Interface().(type) {
		case *string:
			flags.StringVar(value, v.Flag, *value, usage)
		case *[]string:
			flags.StringSliceVar(value, v.Flag, *value, usage)
		case *int:
			flags.IntVar(value, v.Flag, *value, usage)
		case *bool:
			flags.BoolVar(value, v.Flag, *value, usage)
		default:
			panic(fmt.Sprintf("envvars: no flag can set a %T", value))
		}
	}
}
