package agentd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/heddle-run/heddle/client"
)

// fetchBeadFile asks for the bead file with the peer's token. The file does not come with the assignment, so that sync
// replies stay small and the worker gets the bead as it is now.
func (l *launcher) fetchBeadFile() error {
	if !l.assigned.BeadFile {
		return nil
	}
	return l.fetchOnce("its bead file", func(ctx context.Context, api *client.Client) error {
		// The bytes are passed on as they are, with any fields that are newer than this agent.
		reply, err := api.GetBeadFile(ctx)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		file, err := io.ReadAll(reply.Body)
		if err != nil {
			return err
		}
		var bead struct {
			Results []input `json:"results"`
		}
		if err := json.Unmarshal(file, &bead); err != nil {
			return fmt.Errorf("the reply is not a bead file: %w", err)
		}
		if l.checkout != nil {
			file, err = withField(file, "checkout", l.checkout)
		}
		l.spec.BeadFile, l.results = file, bead.Results
		return err
	})
}

// withField sets a field of a JSON object. The other values keep their text, so that no number is rounded.
func withField(object []byte, name string, value any) ([]byte, error) {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(object, &raw); err != nil {
		return nil, err
	}
	fields := map[string]any{}
	for name, text := range raw {
		fields[name] = text
	}
	fields[name] = value
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(fields)
	return text.Bytes(), err
}
