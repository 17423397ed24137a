package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// exclusiveGroups is the annotation in which MarkFlagsMutuallyExclusive lists a flag's groups.
const exclusiveGroups = "cobra_annotation_mutually_exclusive"

// refuseExclusiveFlags runs before cobra's own check of those groups, whose message is hard to read.
func refuseExclusiveFlags(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		for _, group := range flag.Annotations[exclusiveGroups] {
			given := slices.DeleteFunc(strings.Fields(group), func(name string) bool { return !cmd.Flags().Changed(name) })
			if len(given) > 1 {
				err = fmt.Errorf("--%s and --%s do not go together: give one of them", given[0], given[1])
			}
		}
	})
	return err
}
