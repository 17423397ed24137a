package shell_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/support/shell"
)

func FuzzAShellReadsALineAsTheWordsThatItWasMadeOf(f *testing.F) {
	for _, word := range []string{"", "plain", "a,b=c", "it's", "$HOME `id` *", "~", "#", "a\nb", `"\`, "名前", "{a,b}"} {
		f.Add(word)
	}
	f.Fuzz(func(t *testing.T, word string) {
		if strings.ContainsRune(word, 0) {
			t.Skip("no argument can hold a NUL")
		}
		line := shell.Line("printf", "[%s]", word, "end")
		if out, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output(); string(out) != "["+word+"][end]" {
			t.Errorf("%s printed %q (%v)", line, out, err)
		}
	})
}
