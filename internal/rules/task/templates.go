// Package task owns what a coder is told, and what its answer means as a result file.
// Values go in and text comes out; it knows no tool, SQL, HTTP or clock.
package task

// Templates replace the wording of tasks, for each kind of attempt. They are stored in this form.
type Templates struct {
	Work     string `json:"work,omitempty"`
	Review   string `json:"review,omitempty"`
	Validate string `json:"validate,omitempty"`
}
