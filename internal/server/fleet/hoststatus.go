package fleet

import (
	"encoding/json"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

// hostStatusLife is how long a measurement is shown. An agent makes one every few seconds, unless its disk hangs.
const hostStatusLife = time.Minute

// setHostStatus puts a measurement in the agent's row, and reports whether the size of its engine has changed.
// That size has columns of its own, so that neither a sync nor a pass decodes the rest.
func setHostStatus(a *db.Agent, status *placement.HostStatus, now time.Time) (resized bool) {
	resized = a.EngineCPUs != status.EngineCPUs || a.EngineMemory != status.EngineMemoryBytes
	a.EngineCPUs, a.EngineMemory, a.MeasuredAt = status.EngineCPUs, status.EngineMemoryBytes, now
	a.HostStatus, _ = json.Marshal(status) // It came from JSON, so this cannot fail.
	return resized
}

// HostStatus returns what the agent last measured of its host, or nil if that may no longer be true.
func (t Timing) HostStatus(a *db.Agent, now time.Time) *placement.HostStatus {
	var status placement.HostStatus
	if !t.Online(a, now) || now.Sub(a.MeasuredAt) > hostStatusLife || json.Unmarshal(a.HostStatus, &status) != nil {
		return nil
	}
	return &status
}
