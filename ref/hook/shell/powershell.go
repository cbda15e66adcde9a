package shell

import (
	"cmp"
	"slices"
	"strings"
)

// powerShell reads PowerShell text as a flat series of commands, which brackets, braces and pipes only divide.
func (r *reader) powerShell(script string) {
	if !r.accepts(script) {
		return
	}
	scanner := powerShellScanner{reader: r, rest: strings.TrimPrefix(script, "\ufeff")}
	// jobDepth counts the open braces of a job's block.
	outer, jobDepth, piped := r.background, 0, unknown
	for scanner.rest != "" && r.spend(stepCost) {
		words, separator := scanner.command()
		r.background = outer || jobDepth > 0 || separator == '&'
		if piped = r.cmdlet(words, piped); separator != '|' && separator != '{' {
			piped = unknown
		}
		switch {
		case separator == '{' && (jobDepth > 0 || listed("start-job start-threadjob sajb", strings.ToLower(at(words, 0)))):
			jobDepth++
		case separator == '}' && jobDepth > 0:
			jobDepth--
		}
	}
	r.background = outer
}

func (r *reader) powerShellProgram(args []string) {
	i := slices.IndexFunc(args, func(arg string) bool { return listed("-c -command", strings.ToLower(arg)) })
	if i >= 0 {
		r.apart(func() { r.powerShell(strings.Join(args[i+1:], " ")) })
	}
}

// cmdlet reads one command. It is given the path that the pipeline brings, and returns the one that it passes on.
func (r *reader) cmdlet(words []string, piped string) string {
	if variable, assigns := strings.CutPrefix(at(words, 0), assigned); assigns {
		if r.set(variable, unknown); len(words) == 2 {
			r.set(variable, words[1])
		}
		words = words[1:]
	}
	if len(words) == 0 {
		return piped
	}
	parsed := parseParameters(words[1:])
	path := cmp.Or(parsed.value("-path -literalpath -filepath"), at(parsed.operands, 0), piped)
	destination := cmp.Or(parsed.value("-destination -destinationpath"), at(parsed.operands, len(parsed.operands)-1), ".")
	eachPath := func(report func(string)) {
		for name := range strings.SplitSeq(path, ",") {
			report(strings.Replace(name, "*", wildcard+"*", 1))
		}
	}
	switch name := strings.ToLower(words[0]); {
	case parsed.has("-whatif"), strings.HasPrefix(strings.ToLower(path), "env:"):
	case listed("set-location cd sl chdir", name):
		r.changeDir(path)
	case listed("push-location pushd", name):
		r.pushDir(path)
	case listed("pop-location popd", name):
		r.popDir()
	case listed("get-childitem gci dir ls get-item gi", name):
		return anythingIn([]string{strings.Replace(path, "*", wildcard+"*", 1)})[0]
	case listed("where-object where ? foreach-object foreach % select-object sort-object", name):
		r.set("_", piped)
		return piped
	case listed("set-content add-content ac clear-content out-file tee-object tee export-csv new-item ni mkdir md", name):
		eachPath(r.write)
	case listed("remove-item ri rm del erase rd rmdir rename-item rni ren", name):
		eachPath(r.remove)
	case listed("move-item mi mv move", name):
		eachPath(r.remove)
		r.write(destination)
	case listed("copy-item cpi cp copy expand-archive compress-archive", name):
		r.write(destination)
	case listed("invoke-webrequest iwr invoke-restmethod irm", name):
		r.write(parsed.value("-outfile"))
	case listed("invoke-expression iex", name):
		if r.enter() {
			r.powerShell(path)
			r.leave()
		}
	case listed("start-process saps start", name):
		r.apart(func() {
			r.background = r.background || !parsed.has("-wait")
			r.changeDir(cmp.Or(parsed.value("-workingdirectory"), "."))
			list := cmp.Or(parsed.value("-argumentlist"), at(parsed.operands, 1))
			r.run(append([]string{path}, strings.Fields(strings.ReplaceAll(list, ",", " "))...))
		})
	case name == "cmd" && strings.EqualFold(at(words, 1), "/c"):
		r.apart(func() { r.powerShellProgram(append([]string{"-c"}, words[2:]...)) })
	default:
		r.run(words)
	}
	return unknown
}

// parseParameters reads a cmdlet's arguments, of which all but a few switches take a value.
func parseParameters(args []string) arguments {
	const switches = "-force -f -recurse -r -rf -append -nonewline -passthru -whatif -wait -nonewwindow -noclobber " +
		"-verbose -notypeinformation -usebasicparsing -file -directory -p"
	var parsed arguments
	for i := 0; i < len(args); i++ {
		if !strings.HasPrefix(args[i], "-") {
			parsed.operands = append(parsed.operands, args[i])
			continue
		}
		name, value, given := strings.Cut(args[i], ":")
		if name = strings.ToLower(name); !given && !listed(switches, name) {
			i++
			value = at(args, i)
		}
		parsed.options = append(parsed.options, option{name, value})
	}
	return parsed
}
