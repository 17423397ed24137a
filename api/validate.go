package api

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/support/problem"
)

func (op *operation) checkParameters(r *http.Request, path map[string]string) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return problem.Invalidf("the query cannot be read: %v", err)
	}
	for name, values := range query {
		if op.spec.Parameter("query", name) == nil {
			return problem.Invalidf("this route takes no parameter %.100q", name)
		}
		if err := checkText(strings.Join(values, " ")); err != nil {
			return problem.Invalidf("the parameter %s %s", name, err.Detail)
		}
		// An empty value narrows nothing, as in /peers?agent=&run=.
		query[name] = slices.DeleteFunc(values, isEmpty)
		if len(query[name]) == 0 {
			delete(query, name)
		}
	}
	r.URL.RawQuery = query.Encode()
	if err := checkText(r.URL.Path); err != nil {
		return problem.Invalidf("the path %s", err.Detail)
	}
	for _, p := range op.spec.Parameters {
		given := query[p.Name]
		switch p.In {
		case "path":
			given = []string{path[p.Name]}
		case "header":
			given = r.Header.Values(p.Name)
		}
		if wrong := p.Check(slices.DeleteFunc(slices.Clone(given), isEmpty)); wrong != nil {
			return problem.Invalidf("the parameter %s: %s", p.Name, wrong.Detail)
		}
	}
	return nil
}

func isEmpty(text string) bool { return text == "" }

func (op *operation) checkBody(body []byte) error {
	switch {
	case len(body) == 0 && op.spec.RequestBody.Required:
		return problem.Invalidf("this needs a JSON body")
	case len(body) == 0:
		return nil
	case !op.report && !utf8.Valid(body):
		return problem.Invalidf("the body is not UTF-8")
	}
	if err := checkValueCount(body); err != nil {
		return err
	}
	var value any
	err := json.Unmarshal(body, &value)
	if number, ok := errors.AsType[*json.UnmarshalTypeError](err); ok { // Nothing else fails to fit an any.
		return problem.Invalidf("the %.100s is too large: put it in quotes to pass it as text", number.Value)
	} else if err != nil {
		return problem.Invalidf("the body is not valid JSON: %v", err)
	}
	if !op.report {
		if err := checkStrings(value); err != nil {
			return err
		}
	}
	if fields, isObject := value.(map[string]any); isObject {
		for _, name := range op.spec.IgnoredFields {
			delete(fields, name)
		}
	}
	if wrong := op.body.Check(value); wrong != nil {
		return wrong
	}
	return nil
}

// checkStrings refuses, anywhere in a document, what Postgres cannot hold.
func checkStrings(value any) *problem.Error {
	switch v := value.(type) {
	case string:
		return checkText(v)
	case []any:
		for i, item := range v {
			if err := checkStrings(item); err != nil {
				return err.At(i)
			}
		}
	case map[string]any:
		for key := range v {
			if err := checkText(key); err != nil {
				return problem.Invalidf("a key %s", err.Detail)
			}
			if err := checkStrings(v[key]); err != nil {
				return err.At(key)
			}
		}
	}
	return nil
}

func checkText(text string) *problem.Error {
	switch {
	case strings.ContainsRune(text, 0):
		return problem.Invalidf("contains a NUL character, which text cannot hold")
	case !utf8.ValidString(text):
		return problem.Invalidf("is not UTF-8")
	}
	return nil
}

// decodingProblem explains what passed the schema and still does not fit its Go type, such as 1.0 or 1e99 for a count.
func decodingProblem(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		refusal := problem.Invalidf("cannot be the %.100s", wrong.Value)
		if wrong.Field != "" {
			refusal.Field = strings.Split(wrong.Field, ".")
		}
		return refusal
	}
	return problem.Invalidf("%.500s", err.Error())
}
