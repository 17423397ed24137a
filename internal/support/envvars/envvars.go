// Package envvars owns settings that come from environment variables: reading them into a struct, and describing them
// for help and the manual. A field that is a setting has these tags:
//
//	envconfig  the variable's name
//	desc       what it means, in whole sentences, with code in single quotes
//	unset      its default in words, where that is no fixed value (optional)
//	flag       the flag that overrides it (optional)
package envvars

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Variable describes one setting.
type Variable struct {
	Name, Flag, Type, Description string
	// Default is the value that applies if the variable is not set. If it is empty, Unset may say what happens then.
	Default, Unset string

	syntax string // It says how a value is written.
	index  []int  // It leads to the field.
}

// customType is a setting's type that reads its own text.
type customType interface{ Syntax() string }

// Read fills the struct that config points to. Its error names the variable, and says how to write it.
func Read(config any) error {
	err := envconfig.Process("", config)
	bad, ok := errors.AsType[*envconfig.ParseError](err)
	if !ok {
		return err
	}
	all := List(config)
	variable := all[slices.IndexFunc(all, func(v Variable) bool { return v.Name == bad.KeyName })]
	return problem.Invalidf("%s must be %s, not %q", variable.Name, variable.syntax, bad.Value)
}

// List describes the settings in a struct, in order, and takes their defaults from its values.
func List(defaults any) (all []Variable) {
	config := reflect.Indirect(reflect.ValueOf(defaults))
	for _, field := range reflect.VisibleFields(config.Type()) {
		tag := field.Tag
		if tag.Get("envconfig") == "" {
			continue
		}
		v := describe(config.FieldByIndex(field.Index).Interface())
		v.Name, v.Flag, v.Description, v.Unset = tag.Get("envconfig"), tag.Get("flag"), tag.Get("desc"), tag.Get("unset")
		v.index = field.Index
		v.Default = cmp.Or(tag.Get("default"), v.Default)
		if v.Unset != "" {
			v.Default = ""
		}
		all = append(all, v)
	}
	return all
}

func describe(value any) Variable {
	text := fmt.Sprint(value)
	switch value := value.(type) {
	case customType:
		return Variable{Type: strings.ToLower(reflect.TypeOf(value).Name()), Default: text, syntax: value.Syntax()}
	case time.Duration:
		return Variable{Type: "duration", Default: duration.Duration(value).String(), syntax: "a duration with its unit, such as 10s"}
	case bool:
		return Variable{Type: "boolean", Default: text, syntax: "true or false"}
	case int, uint32:
		return Variable{Type: "integer", Default: text, syntax: "a whole number"}
	case []string:
		return Variable{Type: "list", Default: strings.Join(value, ",")}
	case string:
		return Variable{Type: "text", Default: text}
	default:
		panic(fmt.Sprintf("envvars: no variable can hold a %T", value))
	}
}
