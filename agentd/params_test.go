package agentd_test

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestParametersReachAWorkerAsDataAndItsImageIsRecorded(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		s.dispatch(s.worker(`printf '<%s>' "$HEDDLE_PARAM_TEXT" "$HEDDLE_PARAM_LEARNING_RATE"`), 1)
		params := client.Params{"text": []byte(`"$(echo no) 'a' \"b\"\nü"`), "learning-rate": []byte("1e-3")}
		testkit.Must(s.api.CreateBeadWithResponse(s.Context(), project, nil, client.NewBead{ID: "w-1", Title: "W", Params: params}))
		s.start(s.config("a"))
		p := s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
		s.awaitLogs(p, "<$(echo no) 'a' \"b\"\nü><1e-3>")
		if strings.HasPrefix(p.ImageID, "sha256:") != (s.runtime == agentd.Docker) {
			s.Errorf("its image's id is %q", p.ImageID)
		}
	})
}
