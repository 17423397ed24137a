// Package examples carries the example that `heddle init --example` writes.
package examples

import "embed"

// Primes holds the folder of that name.
//
//go:embed primes
var Primes embed.FS
