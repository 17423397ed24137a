// Package faults tests Heddle's invariants on real processes that it kills,
// freezes and cuts off. It holds only tests, and reaches the product only by
// signals, HTTP, git and the wire to Postgres.
//
//	workers ─ agentd ─┐                 ┌─ replica ─ tap ─┐
//	                  ├─ proxy (faults) ┼─ replica ─ tap ─┼─ Postgres
//	        clients ──┘                 └─ replica ─ tap ─┘
//
// Workers, clients and the proxy append what they see to one file, the history.
// The checker judges that, and shares no code with the controller. A second
// checker judges each branch on which changes land, by git and by the records
// that its gates keep. A third judges the inbox of two projects that cannot finish.
//
// docs/guarantees.md has the command for a long run.
package faults
