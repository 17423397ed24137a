package db

import (
	"log/slog"
	"slices"
	"sync"
	"time"
)

// quietPeriod is how long trouble that no check could reproduce must stay away to count as over.
const quietPeriod = 10 * time.Second

// health is what a replica believes about its database. It logs each cause of an outage once, and the outage's end.
//
// A success does not end an outage, since a full disk still takes reads and some writes. Only a check does.
type health struct {
	used chan struct{} // yields when the database was used during an outage

	mu        sync.Mutex
	logger    *slog.Logger
	outage    *outage // nil while all is well
	recovered time.Time
}

type outage struct {
	since  time.Time
	causes []Cause
	// confirmed says that a check has failed, so that the next one to pass proves the recovery.
	confirmed  bool
	lastFailed time.Time
	// refusal is why a write was last refused. It is nil if none was, or if another has committed since.
	refusal *Trouble
}

// LogTo has trouble with the database, and its end, logged from now on.
func (d *DB) LogTo(logger *slog.Logger) {
	d.health.mu.Lock()
	defer d.health.mu.Unlock()
	d.health.logger = logger
}

// failed records trouble with work that began at the given time.
func (h *health) failed(began time.Time, trouble *Trouble) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if began.After(h.recovered) { // Older work may still fail because of an outage that is over.
		h.record(trouble)
	}
}

func (h *health) record(trouble *Trouble) {
	if h.outage == nil {
		h.outage = &outage{since: time.Now()}
	}
	o := h.outage
	o.lastFailed = time.Now()
	if trouble.Cause.refusesWrites() {
		o.refusal = trouble
	}
	if !slices.Contains(o.causes, trouble.Cause) {
		o.causes = append(o.causes, trouble.Cause)
		h.logger.Warn("the database cannot be used", "cause", trouble.Cause, "error", trouble.err)
	}
}

// checkFailed records trouble that a check found.
func (h *health) checkFailed(trouble *Trouble) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.record(trouble)
	h.outage.confirmed = true
}

// checkPassed ends the outage if it can. A check cannot see all that refuses writes, such as a
// hosted database's quota, so it returns a recent refusal that no check has reproduced.
func (h *health) checkPassed() (standing *Trouble) {
	h.mu.Lock()
	defer h.mu.Unlock()
	o := h.outage
	if o == nil {
		return nil
	}
	if !o.confirmed && time.Since(o.lastFailed) < quietPeriod {
		return o.refusal
	}
	h.outage, h.recovered = nil, time.Now()
	h.logger.Info("the database has recovered", "after", time.Since(o.since).Round(time.Millisecond))
	return nil
}

// wrote records that an edit has committed.
func (h *health) wrote() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.outage != nil {
		h.outage.refusal = nil
	}
}

// noteUse has Watch follow an outage, if there is one.
func (h *health) noteUse() {
	if h.causes() != nil {
		select {
		case h.used <- struct{}{}:
		default:
		}
	}
}

// causes returns those of the present outage, or nil.
func (h *health) causes() []Cause {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.outage == nil {
		return nil
	}
	return slices.Clone(h.outage.causes)
}
