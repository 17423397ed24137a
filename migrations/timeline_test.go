package migrations_test

import (
	"testing"
)

// lostPeerOfVersion2 makes the fixture's run last 10 s. Its peer ran from 1 s, on an agent that was last heard of at 4 s.
const lostPeerOfVersion2 = `
UPDATE runs SET created_at = '2026-01-01 00:00:00Z', ended_at = '2026-01-01 00:00:10Z';
UPDATE agents SET last_seen = '2026-01-01 00:00:04Z', occupied = occupied + 1;
UPDATE peers SET state = 'running', outcome = 'lost', written_off = true, exit_code = NULL, exited_at = NULL, removed_at = NULL,
                 reserved_at = '2026-01-01 00:00:00Z', starting_at = NULL, running_at = '2026-01-01 00:00:01Z'
WHERE run_id = 1`

func TestAPeerThatVersion2LostEndsWhenItsAgentWasLastHeardOf(t *testing.T) {
	t.Parallel()
	url := version2With(t, lostPeerOfVersion2)

	timeless(t, url).Get("/runs/1/timeline").Has("agents.0.bars.0.endedMs", 4000, "groups.0.running.steps.@reverse.0.count", 0)
}
