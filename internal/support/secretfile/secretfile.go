// Package secretfile owns the convention by which NAME_FILE stands in for the
// variable NAME, which is how Swarm, Kubernetes and systemd hand over secrets.
package secretfile

import (
	"fmt"
	"os"
	"strings"
)

// Load takes variables that name files, such as KEY_FILE. For each that is set,
// it sets KEY to the file's text, without the line ends after it.
func Load(variables ...string) error {
	for _, variable := range variables {
		name, path := strings.TrimSuffix(variable, "_FILE"), os.Getenv(variable)
		if path == "" {
			continue
		}
		if os.Getenv(name) != "" {
			return fmt.Errorf("%s and %s are both set: keep one", name, variable)
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
		value := strings.TrimRight(string(text), "\r\n")
		if value == "" {
			return fmt.Errorf("%s: %s is empty", variable, path)
		}
		if err := os.Setenv(name, value); err != nil {
			return fmt.Errorf("%s: %s does not hold text: %w", variable, path, err)
		}
	}
	return nil
}
