// Package landing tests checkouts and the merge queue from the outside: built programs, real git remotes, and
// workers that a test steers step by step. What git holds and what the gates recorded decide each test.
package landing
