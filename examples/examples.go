// Package examples carries the examples that `heddle init --example` writes. They need only sh, awk and git.
package examples

import "embed"

// Folders has a folder for each example. The files of coding are named one by one, since running it leaves a repository beside them.
//
//go:embed primes matrix coding/heddle.yaml coding/setup.sh coding/.gitignore coding/demo
var Folders embed.FS

// Names lists the examples, the default one first.
var Names = []string{"primes", "coding", "matrix"}
