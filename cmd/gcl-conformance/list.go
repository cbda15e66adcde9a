package main

import (
	"bufio"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/conformance/suite"
)

func init() { subcommands = append(subcommands, newListCommand) }

func newListCommand() *cobra.Command {
	var profile string
	cmd := &cobra.Command{
		Use:   "list [PATTERN...]",
		Short: "List the requirements of a profile and their cases",
		Long: `List the requirements of a profile and their cases.

A PATTERN selects cases as it does for run.`,
		RunE: func(cmd *cobra.Command, patterns []string) error {
			s, err := suite.Load(profile)
			if err != nil {
				return err
			}
			cases, err := s.Select(patterns)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			for _, r := range s.Requirements {
				citing := slices.DeleteFunc(slices.Clone(cases), func(c suite.Case) bool { return !slices.Contains(c.Requirements, r.ID) })
				if len(citing) == 0 && len(patterns) > 0 {
					continue
				}
				fmt.Fprintf(out, "%s (%s) %s\n", r.ID, r.Level, r.Text)
				for _, c := range citing {
					fmt.Fprintf(out, "    %-40s %s\n", c.Name, c.Summary)
				}
				if len(citing) == 0 {
					fmt.Fprintln(out, "    no case")
				}
			}
			topics := map[string]bool{}
			for _, c := range cases {
				topics[path.Dir(c.Name)] = true
			}
			fmt.Fprintf(out, "\ntopics: %s\ncases: %d\n", strings.Join(slices.Sorted(maps.Keys(topics)), " "), len(cases))
			return out.Flush()
		},
	}
	addProfileFlag(cmd, &profile)
	return cmd
}
