package shell

import (
	"cmp"
	"slices"
	"strings"
)

// A selection says which of its operands a program writes.
type selection int

const (
	noOperand selection = iota
	everyOperand
	firstOperand
	// laterOperands follow a script, a mode or an input.
	laterOperands
	thirdOnwards
	lastOperand
	// destination is the last of two or more, as for cp.
	destination
	// sources are those that are not the destination.
	sources
)

// A writer says what a program writes. Several may apply to one command.
type writer struct {
	names string
	// verbs are as for cutVerb. If there are any, one must be given.
	verbs            string
	valued, attached string
	longOnly         bool
	// One of the options in when must be given, if there are any, and none of those in unless.
	when, unless string

	operands selection
	// firstFrom lists options that stand in for the first operand, as -e does for sed.
	firstFrom string
	// outputs lists options whose value is written, in place of any operand.
	outputs string
	// here says that the current directory is written if nothing else is.
	here   bool
	change change
}

func (r *reader) isWriter(name string) bool { return len(r.lookUp(name).writers) > 0 }

// writer reports what the tables say that a program writes, and tells whether they know it.
func (r *reader) writer(name string, args []string) (known bool) {
	for _, w := range r.lookUp(name).writers {
		known = true
		valued := w.valued + " " + w.outputs + " " + w.firstFrom
		parsed := grammar{valued: valued, attached: w.attached, longOnly: w.longOnly}.parse(args)
		if w.verbs != "" {
			if name == "cargo" {
				parsed = parsed.passedOn()
			}
			var found bool
			if parsed.operands, found = cutVerb(w.verbs, withoutSelectors(parsed.operands)); !found {
				continue
			}
		}
		if w.when != "" && !parsed.has(w.when) || parsed.has(w.unless) || parsed.onlyLooks() {
			continue
		}
		for _, target := range w.targets(name, parsed) {
			r.report(target, w.change)
		}
	}
	return known
}

func (w *writer) targets(name string, parsed arguments) []string {
	targets := parsed.values(w.outputs)
	// BSD sed's -i is followed by an empty argument.
	operands := slices.DeleteFunc(slices.Clone(parsed.operands), func(operand string) bool { return operand == "" })
	switch {
	case len(targets) > 0 || w.operands == noOperand:
	case w.operands == everyOperand, w.operands == laterOperands && parsed.has(w.firstFrom),
		w.operands == sources && parsed.has(targetDirectory):
		targets = operands
	case w.operands == sources:
		targets = operands[:max(len(operands)-1, 0)]
	case w.operands == firstOperand:
		targets = operands[:min(1, len(operands))]
	case w.operands == laterOperands:
		targets = from(operands, 1)
	case w.operands == thirdOnwards:
		targets = from(parsed.operands, 2)
	case len(operands) > 1, len(operands) == 1 && w.operands == lastOperand:
		targets = operands[len(operands)-1:]
	}
	if len(targets) == 0 && w.here {
		return []string{"."}
	}
	for i, target := range targets {
		if host, _, found := strings.Cut(target, ":"); found && listed("rsync scp aws gsutil", name) && len(host) > 1 && dirOf(host) == "" {
			targets[i] = ""
		} else if dir, recursive := strings.CutSuffix(target, "/..."); recursive {
			targets[i] = dir + "/"
		} else {
			// Formatters expand quoted patterns themselves.
			targets[i] = strings.ReplaceAll(target, "*", wildcard+"*")
		}
	}
	return targets
}

func (r *reader) tar(args []string) {
	// The first argument may leave out its dash.
	if first := at(args, 0); first != "" && first[0] != '-' {
		args = append([]string{"-" + first}, args[1:]...)
	}
	switch parsed := (grammar{valued: "-f -C -T -X -I --file --directory --exclude"}).parse(args); {
	case parsed.has("-x --extract --get") && !parsed.has("-O --to-stdout"):
		r.write(cmp.Or(parsed.value("-C --directory"), "."))
	case parsed.has("-c -r -u --create --append --update --delete"):
		r.write(parsed.value("-f --file"))
	}
}
