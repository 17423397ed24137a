package stackcmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/clients/fileschema"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func schemaCommand(con *console.Console) *cobra.Command {
	return &cobra.Command{
		Use:   "schema [scenario]",
		Short: "Print the JSON Schema of heddle.yaml, or of a scenario, for your editor",
		Long: `Print the JSON Schema of heddle.yaml, or of a scenario. With it, an editor that
uses yaml-language-server completes keys, explains them and marks mistakes.

Save the schema beside the file, and again after you upgrade Heddle:

  heddle schema > heddle.schema.json

Then make this the file's first line:

  # yaml-language-server: $schema=heddle.schema.json

A controller serves both schemas without a token, so that line may instead have
the URL of its /schemas/heddle.schema.json or /schemas/scenario.schema.json.`,
		ValidArgs: []string{"scenario"},
		Args:      console.Args(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			file := fileschema.ProjectFile()
			if len(args) > 0 {
				if args[0] != "scenario" {
					return fmt.Errorf("there is no schema %q: run `heddle schema` for heddle.yaml, or `heddle schema scenario`", args[0])
				}
				file = fileschema.ScenarioFile()
			}
			_, err := con.Out.Write(file.JSON())
			return err
		},
	}
}
