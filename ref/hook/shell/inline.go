package shell

import (
	"cmp"
	"strconv"
	"strings"
)

// lookAhead bounds how much of an expression is looked at, so that nested calls cost no more than flat ones.
const lookAhead = 64

// An inlineProgram is source code within a command, such as that of "python -c". It is searched for the usual calls
// that change files or run commands.
type inlineProgram struct {
	*reader
	tokens tokenList
	// paths has the variables that were given something like a path.
	paths map[string]string
	args  []string
}

func (r *reader) program(source, comment string, args []string) {
	if source == unknown || !r.accepts(source) {
		return
	}
	p := inlineProgram{r, tokenize(source, comment), map[string]string{}, args}
	r.apart(func() {
		for i, t := range p.tokens {
			switch next := p.tokens.at(i + 1); {
			case !t.isName():
			case next.is("=") && !p.tokens.at(i+2).is("="), next.is("in of"):
				p.paths[t.text] = p.pathAt(i + 2)
			case next.is("("):
				p.call(i)
			}
		}
	})
}

// call reads the call of the function whose name is at an index.
func (p inlineProgram) call(index int) {
	name, owner := strings.TrimSuffix(p.tokens[index].text, "Sync"), p.tokens.at(index-2)
	isMethod := p.tokens.at(index - 1).is(".")
	// A function of the file system takes its path as an argument, and a method of a path is called on it.
	ofFileSystem := !isMethod || name != p.tokens[index].text ||
		owner.is("os shutil fs fsp promises File FileUtils Dir IO io codecs gzip Bun Deno")
	ofModule := isMethod && ofFileSystem
	argument := func(n int) string { return p.pathAt(p.argumentAt(index+1, n)) }
	switch {
	case p.tokens.at(index - 1).is("def function sub"):
	case name == "open" && p.opensToWrite(index+1, ofFileSystem):
		if !ofFileSystem {
			p.write(p.receiver(index - 2))
		} else if mode := argument(1); strings.HasPrefix(mode, ">") {
			// Perl's first argument is a handle.
			p.write(cmp.Or(strings.TrimLeft(mode, "> "), argument(2)))
		} else {
			p.write(argument(0))
		}
	case !ofFileSystem && listed("write_text write_bytes touch mkdir rmdir unlink symlink_to chmod", name):
		p.write(p.receiver(index - 2))
	case name == "rmtree", ofFileSystem && listed("rm rm_rf rmdir", name):
		p.remove(argument(0))
	case listed("writeFile appendFile createWriteStream writeTextFile file_put_contents makedirs to_csv "+
		"to_parquet to_excel savefig", name),
		ofFileSystem && listed("unlink mkdir rm_f mkdir_p chmod truncate", name),
		ofModule && listed("remove write delete touch", name):
		p.write(argument(0))
	case ofFileSystem && name == "rename", ofModule && listed("move mv replace", name):
		p.remove(argument(0))
		p.write(argument(1))
	case name == "copyFile", ofModule && listed("cp copy copy2 copyfile copytree symlink", name):
		p.write(argument(1))
	case owner.is("fileinput") && p.tokens.at(p.argumentAt(index+1, 1)).is("inplace"):
		p.write(argument(0))
	case name == "chdir":
		p.changeDir(argument(0))
	case listed("exec spawn execFile system", name) && (ofFileSystem || owner.is("child_process cp")),
		owner.is("subprocess") && listed("run call check_call check_output Popen", name):
		p.startsCommand(index + 1)
	}
}

// argumentAt returns the index at which an argument starts, given that of the call's parenthesis, or -1.
func (p inlineProgram) argumentAt(parenthesis, n int) int {
	i := parenthesis + 1
	for steps := 0; n > 0; i, steps = i+1, steps+1 {
		switch t := p.tokens.at(i); {
		case steps > lookAhead || t.is(")"):
			return -1
		case t.partner > i:
			i = t.partner
		case t.is(","):
			n--
		}
	}
	for p.tokens.at(i).is("\n") {
		i++
	}
	return i
}

func (p inlineProgram) opensToWrite(parenthesis int, pathFirst bool) bool {
	for n := range 4 {
		i := p.argumentAt(parenthesis, n)
		if p.tokens.at(i).is("mode") {
			i += 2
		}
		if mode := p.tokens.at(i); mode.quoted && (n > 0 || !pathFirst) &&
			(strings.HasPrefix(mode.text, ">") || strings.Trim(mode.text, "rwaxbt+") == "" && strings.ContainsAny(mode.text, "wax+")) {
			return true
		}
	}
	return false
}

// receiver returns the path that the expression which ends at an index stands for.
func (p inlineProgram) receiver(end int) string {
	for range lookAhead {
		switch t := p.tokens.at(end); {
		case t.is(")") && t.partner >= 0 && p.tokens.at(t.partner-2).is(".") && !p.tokens.at(t.partner-1).is("Path"):
			end = t.partner - 3
		case t.is(")") && t.partner >= 0:
			return p.pathAt(t.partner + 1)
		case t.is("parent"):
			end -= 2
		default:
			return p.pathAt(end)
		}
	}
	return unknown
}

// pathAt returns the path that the expression which starts at an index stands for, going by its first string or
// variable. If something is joined to that, the path is somewhere within it.
func (p inlineProgram) pathAt(start int) string {
	for i := start; start >= 0 && i < start+lookAhead; i++ {
		t, next := p.tokens.at(i), p.tokens.at(i+1)
		path, isVariable := p.paths[t.text]
		switch {
		case t.quoted:
			if path = t.text; strings.HasPrefix(path, "~/") {
				path = p.variable("HOME") + path[1:]
			} else if hole := strings.IndexAny(path, "{$*"); hole >= 0 {
				path = path[:hole] + unknown
			}
		case isVariable:
		case t.is("tempfile tmpdir mkdtemp gettempdir"):
			return p.variable("TMPDIR") + "/" + wildcard
		case t.is("home homedir"):
			return p.variable("HOME") + "/" + unknown
		case t.is("argv") && next.is("["):
			position, _ := strconv.Atoi(p.tokens.at(i + 2).text)
			return cmp.Or(at(p.args, position-1), unknown)
		case t.is(". ( [ \n"), t.isName() && next.is(". ("):
			continue
		default:
			return unknown
		}
		if next.is("/ +") || next.is(",") && p.tokens.at(i-2).is("join resolve") {
			return path + "/" + unknown
		}
		return path
	}
	return unknown
}

// startsCommand reads a call that is given a command as one string, or as several.
func (p inlineProgram) startsCommand(parenthesis int) {
	var argv []string
	for i := parenthesis + 1; len(argv) < lookAhead && (p.tokens.at(i).quoted || p.tokens.at(i).is("[ , \n")); i++ {
		if p.tokens[i].quoted {
			argv = append(argv, p.tokens[i].text)
		}
	}
	if len(argv) == 1 {
		p.subshell(argv[0], nil)
	} else {
		p.apart(func() { p.run(argv) })
	}
}
