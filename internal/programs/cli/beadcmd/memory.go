package beadcmd

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

func (s *session) memories() ([]client.Memory, error) {
	return client.Collect(s.api.Memories(s.ctx, s.project, client.ListMemoriesParams{Limit: new(client.MaxLimit)}), 0)
}

func (c commands) remember() *cobra.Command {
	var key string
	cmd := &cobra.Command{
		Use:     "remember TEXT…",
		Short:   "Store a memory, which prime gives to every coding agent",
		Example: `  heddle remember "Run the tests with make check" --key tests`,
		Args:    console.Args(1, console.Unlimited),
		RunE: c.writing(func(s *session, args []string) error {
			text, err := parseUTF8(strings.Join(args, " "))
			if err != nil {
				return err
			}
			known, err := s.memories()
			if err != nil {
				return err
			}
			if key == "" {
				key = memoryKey(text, known)
			}
			if err := tracker.CheckPathSegment("key", key); err != nil {
				return err
			}
			_, err = s.api.PutMemoryWithResponse(s.ctx, s.project, key, client.MemoryValue{Value: text})
			if deniedToWorker(err) {
				return fmt.Errorf("a worker cannot store a memory, which every later agent would be told; put it in a comment: bd comment %s TEXT", workerBeadID())
			} else if err != nil {
				return err
			}
			verb := "Remembered"
			if slices.ContainsFunc(known, func(m client.Memory) bool { return m.Key == key }) {
				verb = "Updated"
			}
			return s.Result(map[string]string{"key": key, "value": text, "action": strings.ToLower(verb)}, func() { s.Confirmf("%s [%s]", verb, key) })
		}),
	}
	cmd.Flags().StringVar(&key, "key", "", "store it under this `name`, replacing any memory there (default: its first words)")
	return cmd
}

var word = lazyregexp.New(`[a-z0-9]+`)

// memoryKey names a memory after its first words, as bd does, but never so as
// to replace another that happens to begin alike.
func memoryKey(text string, known []client.Memory) string {
	key := strings.TrimRight(fmt.Sprintf("%.60s", strings.Join(word().FindAllString(strings.ToLower(text), 8), "-")), "-")
	if key == "" || slices.ContainsFunc(known, func(m client.Memory) bool { return m.Key == key && m.Value != text }) {
		return strings.TrimPrefix(fmt.Sprintf("%s-%.3x", key, sha256.Sum256([]byte(text))), "-")
	}
	return key
}

func (c commands) memories() *cobra.Command {
	return &cobra.Command{
		Use:   "memories [TEXT]",
		Short: "List or search the project's memories",
		RunE: c.reading(func(s *session, args []string) error {
			memories, err := s.memories()
			if err != nil {
				return err
			}
			byKey := map[string]string{}
			memories = slices.DeleteFunc(memories, func(m client.Memory) bool {
				return !strings.Contains(strings.ToLower(m.Key+"\n"+m.Value), strings.ToLower(strings.Join(args, " ")))
			})
			for _, m := range memories {
				byKey[m.Key] = m.Value
			}
			return s.Result(byKey, func() {
				for _, m := range memories {
					s.Printf("%s\n%s", s.Paint(console.Cyan, m.Key), console.Indent("  ", m.Value))
				}
				if len(memories) == 0 {
					s.Printf("No memories match.\n")
				}
			})
		}),
	}
}

func (c commands) recall() *cobra.Command {
	return &cobra.Command{
		Use:   "recall KEY",
		Short: "Print one memory",
		Args:  console.Args(1, 1),
		RunE: c.reading(func(s *session, args []string) error {
			memories, err := s.memories()
			if err != nil {
				return err
			}
			for _, m := range memories {
				if m.Key == args[0] {
					return s.Result(map[string]any{"key": m.Key, "value": m.Value, "found": true}, func() { s.Printf("%s", console.Indent("", m.Value)) })
				}
			}
			return fmt.Errorf("there is no memory %q", args[0])
		}),
	}
}
