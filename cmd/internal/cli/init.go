package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/agents"
	"github.com/gcl-lock/gcl/ref/hook"
	"github.com/gcl-lock/gcl/ref/instructions"
	"github.com/gcl-lock/gcl/ref/printable"
)

type initFlags struct {
	agent                   hook.Agent
	user, exclusive, remove bool
}

func newInitCommand(name string) *cobra.Command {
	var f initFlags
	names := strings.Join(hookAgents(), ", ")
	command := &cobra.Command{
		Use:   "init [--agent NAME] [--user] [--exclusive] [--remove]",
		Short: "Set coding agents up to take the locks",
		Long: `Put a short block of instructions in the checkout's AGENTS.md, CLAUDE.md and GEMINI.md:
in those that exist, or else in a new AGENTS.md. The rest of each file is kept as it is.

With --agent, use only that agent's file, and also give the agent the hook and the dibs
and undibs skills. The hook replaces those of the dibs plugin and flock-guard.

Running it again brings everything up to date.`,
		Example: `  ` + name + ` init
  ` + name + ` init --agent claude
  ` + name + ` init --agent codex --user --exclusive
  ` + name + ` init --remove`,
		DisableFlagsInUseLine: true,
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error {
			if f.user && f.agent == "" && !f.exclusive && !f.remove {
				return errors.New("--user needs --agent")
			}
			return nil
		}),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              action(func(ctx context.Context, _ []string) error { return f.run(ctx) }),
	}
	flags := command.Flags()
	flags.Func("agent", "set up the agent with this `name`: "+names, func(text string) error {
		if f.agent = hook.Agent(strings.ToLower(text)); !slices.Contains(hook.Agents(), f.agent) {
			return errors.New("expected one of " + names)
		}
		return nil
	})
	flags.BoolVar(&f.user, "user", false, "use your own settings, which apply in every directory, and no instruction file")
	flags.BoolVar(&f.exclusive, "exclusive", false, "let an agent write only where it has dibs")
	flags.BoolVar(&f.remove, "remove", false, "undo init, and bring back what it replaced")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("agent", cobra.FixedCompletions(hookAgents(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (f *initFlags) run(ctx context.Context) error {
	top, outside := instructions.Home(ctx)
	if outside != nil && !f.user {
		return &exitError{code: exitMisuse, cause: outside, advice: "Nothing was changed. Change to the checkout."}
	}
	plan, err := f.plan(ctx, top)
	if err != nil {
		return err
	}
	var edited []instructions.Change
	err = plan.Apply(func() (err error) {
		switch {
		case f.user:
		case f.remove:
			edited, err = instructions.Remove(top, string(f.agent), f.stayingAgents(ctx, top)...)
		default:
			edited, err = instructions.Install(top, string(f.agent))
		}
		return err
	})
	for _, change := range edited {
		fmt.Printf("%s: %s\n", printable.Line(change.Path), change.Action)
	}
	if err != nil {
		return err
	}
	for _, change := range plan.Changes {
		fmt.Printf("%s: %s\n", printable.Line(change.Subject), change.Action)
	}
	for _, warning := range plan.Warnings {
		warn(warning)
	}
	if !f.remove {
		f.checkSurroundings(ctx, top)
	} else if len(edited)+len(plan.Changes) == 0 {
		fmt.Println("There are no instructions or hooks to remove.")
	}
	return nil
}

// stayingAgents are those that the checkout is still set up for after a removal.
func (f *initFlags) stayingAgents(ctx context.Context, top string) (names []string) {
	for _, found := range agents.Inspect(ctx, top) {
		if f.agent != "" && found.Agent != f.agent && found.Ours && !found.User {
			names = append(names, string(found.Agent))
		}
	}
	return names
}

func (f *initFlags) plan(ctx context.Context, top string) (*agents.Plan, error) {
	scope, err := agents.User()
	if !f.user {
		scope, err = agents.Project(ctx, top)
	}
	if err != nil {
		return nil, err
	}
	plan, err := agents.NewPlan(ctx, scope)
	if err != nil {
		return nil, err
	}
	if f.remove {
		for _, agent := range hook.Agents() {
			if f.agent == agent || f.agent == "" {
				err = errors.Join(err, plan.Remove(agent))
			}
		}
		return plan, errors.Join(err, plan.NotExclusive(f.agent))
	}
	if f.agent != "" {
		err = plan.Install(f.agent)
	}
	if f.exclusive {
		err = errors.Join(err, plan.Exclusive(f.agent))
	}
	return plan, err
}

// checkSurroundings warns of what init cannot mend.
func (f *initFlags) checkSurroundings(ctx context.Context, top string) {
	if _, err := exec.LookPath("git-commit-lock"); err != nil {
		warn("git-commit-lock is not on PATH, and agents need it there to run 'git commit-lock'")
	}
	if !f.user {
		return
	}
	for _, found := range agents.Inspect(ctx, top) {
		if found.Agent == f.agent && !found.User && len(found.Originals) > 0 {
			warn(fmt.Sprintf("this checkout still has %s; replace that with '%s'", strings.Join(found.Originals, " and "), found.Init))
		}
	}
}
