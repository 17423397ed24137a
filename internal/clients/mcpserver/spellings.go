package mcpserver

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/heddle-run/heddle/internal/rules/beadsfile"
)

// acceptCLISpellings rewrites a call's arguments before they are checked against the schema, which gives each only one type.
func acceptCLISpellings(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil {
			args, err := normaliseArguments(call.Params.Arguments)
			if err != nil {
				var refusal mcp.CallToolResult
				refusal.SetError(err)
				return &refusal, nil
			}
			call.Params.Arguments = args
		}
		return next(ctx, method, request)
	}
}

// normaliseArguments takes a change as a number and a priority as P1, which is how commands and the inbox show them.
func normaliseArguments(raw json.RawMessage) (json.RawMessage, error) {
	var args map[string]json.RawMessage
	_ = json.Unmarshal(raw, &args) // The schema's check refuses what is no object.
	if len(args) == 0 {
		return raw, nil
	}
	if _, err := strconv.ParseUint(string(args["change"]), 10, 64); err == nil {
		args["change"] = strconv.AppendQuote(nil, string(args["change"]))
	}
	var text string
	if json.Unmarshal(args["priority"], &text) == nil && text != "" {
		priority, err := beadsfile.ParsePriority(text)
		if err != nil {
			return nil, err
		}
		args["priority"] = json.RawMessage(strconv.Itoa(priority))
	}
	return json.Marshal(args)
}
