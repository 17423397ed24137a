package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"

	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

var formats = openapi3.WithStringFormatValidators(map[string]openapi3.StringFormatValidator{
	"go-duration": openapi3.NewCallbackValidator(func(text string) error {
		_, err := duration.Parse(text)
		return err
	}),
	"date-time": openapi3.NewCallbackValidator(func(text string) error {
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return problem.Invalidf("%.100q is not a time such as 2030-01-31T09:00:00Z", text)
		}
		return nil
	}),
})

func (op *operation) checkParameters(r *http.Request, path map[string]string) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return problem.Invalidf("the query cannot be read: %v", err)
	}
	for name, values := range query {
		if op.parameters.GetByInAndName(openapi3.ParameterInQuery, name) == nil {
			return problem.Invalidf("this route takes no parameter %.100q", name)
		}
		if err := checkText(strings.Join(values, " ")); err != nil {
			return problem.Invalidf("the parameter %s %s", name, err.Detail)
		}
		// An empty value narrows nothing, as in /peers?agent=&run=.
		query[name] = slices.DeleteFunc(values, func(v string) bool { return v == "" })
		if len(query[name]) == 0 {
			delete(query, name)
		}
	}
	r.URL.RawQuery = query.Encode()
	if err := checkText(r.URL.Path); err != nil {
		return problem.Invalidf("the path %s", err.Detail)
	}
	input := &openapi3filter.RequestValidationInput{Request: r, PathParams: path, QueryParams: query, Options: &openapi3filter.Options{SkipSettingDefaults: true}}
	for _, p := range op.parameters {
		if err := openapi3filter.ValidateParameter(r.Context(), input, p.Value); err != nil {
			return problem.Invalidf("the parameter %s: %s", p.Value.Name, parameterCause(err))
		}
	}
	return nil
}

func parameterCause(err error) string {
	if wrong, ok := errors.AsType[*openapi3.SchemaError](err); ok {
		return wrong.Reason
	}
	if unparsed, ok := errors.AsType[*openapi3filter.ParseError](err); ok {
		return fmt.Sprintf("%.100q is %s", fmt.Sprint(unparsed.Value), unparsed.Reason)
	}
	return err.Error()
}

func (op *operation) checkBody(body []byte) error {
	switch {
	case len(body) == 0 && op.bodyRequired:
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
		for _, name := range op.ignored {
			delete(fields, name)
		}
	}
	return schemaProblem(op.body.VisitJSON(value, openapi3.VisitAsRequest(), formats))
}

// schemaProblem names the field and the cause, and leaves out the schema and the value, which may be confidential.
func schemaProblem(err error) error {
	wrong, ok := errors.AsType[*openapi3.SchemaError](err)
	if !ok {
		return err
	}
	var field problem.Path
	for inner := wrong; ok; inner, ok = errors.AsType[*openapi3.SchemaError](inner.Origin) {
		// An error inside allOf has the whole path already.
		wrong = inner
		if len(inner.JSONPointer()) > len(field) {
			field = inner.JSONPointer()
		}
	}
	refusal := problem.Invalidf("%s", wrong.Reason)
	if ours, ok := errors.AsType[*problem.Error](wrong.Origin); ok {
		refusal.Detail = ours.Detail
	}
	refusal.Field = field
	return refusal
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
