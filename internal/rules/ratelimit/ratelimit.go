// Package ratelimit owns the holding of a worker that has met a rate limit, and its recovery.
// Values go in and decisions come out; it knows no SQL, HTTP or clock.
package ratelimit

// Workers is a project's workers that have met a limit, by name. It is stored in this form.
type Workers map[string]State

// State is one worker's.
type State struct{}
