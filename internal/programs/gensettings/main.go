// Command gensettings writes docs/settings.md and the JSON Schemas in schemas/. It runs in its own folder.
package main

//go:generate go run .

import (
	"log"
	"os"
	"path/filepath"

	"github.com/heddle-run/heddle/internal/clients/fileschema"
)

const repository = "../../.."

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(repository, name), text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// generate returns the files' content, by their paths in the repository.
func generate() (map[string][]byte, error) {
	page, err := renderPage()
	files := map[string][]byte{"docs/settings.md": page}
	for _, file := range fileschema.Files() {
		files["schemas/"+file.Name] = file.JSON()
	}
	return files, err
}
