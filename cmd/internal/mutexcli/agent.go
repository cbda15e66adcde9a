package mutexcli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gcl-lock/gcl/ref/mutex/agent"
	"github.com/gcl-lock/gcl/ref/mutex/callsign"
	"github.com/gcl-lock/gcl/ref/mutex/profile"
)

const agentHelp = `The helper of the plugin for coding agents. It locks in the session's name, and keeps reminders.

Usage: mutex agent COMMAND [options] [--] [ARG...]

Commands:
  preflight [--grant]           check that locks work here; --grant allows these commands in Claude Code
  callsign KIND [ARG...]        print the id of a resource; takes --repo OWNER/NAME or --remote NAME
  lock ID [-r TEXT] [--try]     take a lock; --try makes one attempt
  renew ID                      extend a lease
  unlock ID                     give a lock back
  status [ID | --all]           ask for this session's locks, one lock's holder, or all locks
  show                          print the reminders, without asking the database
  forget ID                     drop a reminder, and leave its lock alone
  statusline [--no-color]       print the running leases on one line
  nudge                         warn of leases that are ending, as a UserPromptSubmit hook
  install [--target AGENT]...   copy the plugin to hermes, gemini and antigravity, or to claude or codex;
                                --check and --dry-run write nothing, and --check fails if a copy is out of date

Options:
  -e, --expiration SECONDS   the lease (default 3600)
  -w, --wait SECONDS         how long lock waits (default 30)
  -o, --owner NAME           act as NAME instead of this session
  -p, --profile NAME         use this profile instead of the default
      --json                 print the result as JSON

Kinds: %s
`

// An agentCall is a parsed command line of the agent verb.
type agentCall struct {
	*call
	me    agent.Identity
	cache agent.Cache
	// words follow the command's name.
	words []string

	place                           callsign.Place
	targets                         []string
	try, all, grant, check, noColor bool
}

type agentCommand struct {
	name, options string
	operand       operandRule
	run           func(*agentCall, context.Context) error
}

func agentCommands() []agentCommand {
	const common = "profile json "
	return []agentCommand{
		{"preflight", common + "grant", noOperand, (*agentCall).preflight},
		{"callsign", "json repo remote", optionalOperand, (*agentCall).callsign},
		{"lock", common + "owner expiration reason max-wait try", lockID, (*agentCall).lock},
		{"renew", common + "owner expiration", lockID, (*agentCall).renew},
		{"unlock", common + "owner", lockID, (*agentCall).unlock},
		{"status", common + "all", optionalOperand, (*agentCall).status},
		{"show", "json", noOperand, (*agentCall).show},
		{"forget", "", lockID, (*agentCall).forget},
		{"statusline", "no-color", noOperand, (*agentCall).statusline},
		{"install", "target check dry-run", noOperand, (*agentCall).install},
	}
}

func agentVerb(ctx context.Context, raw *call) (err error) {
	a := &agentCall{call: &call{}, me: agent.Identify()}
	a.cache, err = agent.UserCache()
	if len(raw.args) > 0 && raw.args[0] == "nudge" {
		// A hook that fails disturbs the user's prompt, and with a usage error's code it erases it.
		a.nudge(ctx)
		return nil
	} else if err != nil {
		return err
	}
	options := a.defineOptions()
	if err := options.Parse(validText(raw.args)); err != nil {
		return usagef("%v", err)
	}
	if wanted, _ := options.GetBool("help"); wanted || options.NArg() == 0 || options.Arg(0) == "help" {
		_, err := fmt.Printf(agentHelp, strings.ReplaceAll(callsign.Kinds, "; ", "\n       "))
		return err
	}
	commands := agentCommands()
	i := slices.IndexFunc(commands, func(c agentCommand) bool { return c.name == options.Arg(0) })
	if i < 0 {
		return usagef("unknown command 'agent %s'", options.Arg(0))
	}
	if err := cmp.Or(a.read(commands[i], options), checkValues(options, raw.args)); err != nil {
		return err
	}
	return commands[i].run(a, ctx)
}

func (a *agentCall) defineOptions() *pflag.FlagSet {
	options := defineOptions(a.call)
	options.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "wait" {
			return "max-wait"
		}
		return pflag.NormalizedName(name)
	})
	options.StringVar(&a.place.Repo, "repo", "", "")
	options.StringVar(&a.place.Remote, "remote", "", "")
	options.StringSliceVarP(&a.targets, "target", "t", nil, "")
	for name, value := range map[string]*bool{"try": &a.try, "all": &a.all, "grant": &a.grant, "check": &a.check, "no-color": &a.noColor} {
		options.BoolVar(value, name, false, "")
	}
	return options
}

func (a *agentCall) read(command agentCommand, options *pflag.FlagSet) error {
	a.verb = verb{name: command.name, options: command.options, operand: command.operand}
	a.operand, a.words = options.Arg(1), options.Args()[1:]
	a.owner, a.profile = strings.TrimSpace(a.owner), strings.TrimSpace(a.profile)
	if err := a.checkWords(a.words, false); err != nil && command.name != "callsign" {
		return err
	}
	if err := a.checkOptions(options); err != nil {
		return err
	}
	if err := a.readNumbers(options); err != nil {
		return err
	}
	// Nobody knows how long a conversation will take, and nobody wants to watch a tool call hang for as long.
	const lease, wait = 3600, 30
	if !options.Changed("expiration") {
		a.expiration = lease
	}
	switch {
	case a.try:
		a.maxWait = 0
	case !options.Changed("max-wait"):
		a.maxWait = wait
	case options.Lookup("max-wait").Value.String() == strconv.Itoa(waitForLease):
		a.maxWait = a.expiration
	}
	return nil
}

// profileInUse returns nothing if the profiles cannot be read, or none fits.
func (a *agentCall) profileInUse() (name string, mode profile.Mode) {
	if file, err := loadProfiles(); err == nil {
		if chosen, err := a.chooseProfile(file); err == nil {
			return chosen.Name, chosen.Mode
		}
	}
	return "", ""
}

func (a *agentCall) callsign(ctx context.Context) error {
	if len(a.words) == 0 {
		return usagef("'callsign' needs a kind: %s", callsign.Kinds)
	}
	a.place.Host = a.me.Host
	sign, err := callsign.Derive(ctx, a.words[0], a.words[1:], a.place)
	if err != nil {
		return usagef("%v", err)
	}
	return a.say(0, sign, sign.ID)
}

// say prints a result or a refusal on stdout, where an agent is sure to see it, and ends with code.
func (a *agentCall) say(code exitCode, value any, lines ...string) error {
	if err := a.result(os.Stdout, value, lines...); err != nil || code == 0 {
		return err
	}
	return code
}
