package shell

import (
	"cmp"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Words are strings in which these control characters stand for what is not plain text. They survive concatenation,
// assignment and a second parse by "sh -c".
const (
	// unknown is any text that only running the command would tell.
	unknown = "\x01"
	// wildcard comes before a character that makes its word a pattern.
	wildcard = "\x02"
	// origin is the directory in which the command begins.
	origin = "\x03"

	pathLimit = 4096
	// pathCost is what a byte of a path takes from the budget.
	pathCost = 6
)

func isAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, origin) || filepath.IsAbs(name)
}

// absolute returns a word for the name that does not depend on the current directory.
func (r *reader) absolute(name string) string {
	if !isAbsolute(name) {
		name = r.dir + "/" + name
	}
	if len(name) > pathLimit {
		return name[:pathLimit] + unknown
	}
	return name
}

// changeDir does what cd does, which takes ".." to undo the name before it, be that a link or not.
func (r *reader) changeDir(name string) {
	name = r.absolute(name)
	r.spend(pathCost * len(name))
	parts := strings.Split(filepath.ToSlash(name), "/")
	kept := parts[:0]
	for i, part := range parts {
		switch last := len(kept) - 1; {
		case i > 0 && (part == "" || part == "."):
		case part == ".." && last > 0 && kept[last] != ".." && !strings.Contains(kept[last], unknown):
			kept = kept[:last]
		default:
			kept = append(kept, part)
		}
	}
	if r.previousDir, r.dir = r.dir, strings.Join(kept, "/"); len(kept) == 1 && r.dir != origin {
		r.dir += "/"
	}
}

// place resolves a word. whole says that the path is all of it, rather than a directory that it lies in.
func (r *reader) place(name string) (place Place, whole bool) {
	name = filepath.ToSlash(r.absolute(name))
	place.Relative, place.Unresolved = strings.HasPrefix(name, origin), strings.Contains(name, unknown)
	cut := strings.IndexAny(name, unknown+wildcard)
	if cut >= 0 {
		name = cmp.Or(name[:strings.LastIndexByte(name[:cut], '/')+1], origin)
	}
	whole = cut < 0 && !strings.HasSuffix(name, "/") && !strings.HasSuffix(name, "/.")
	if runtime.GOOS == "windows" {
		name = r.fromGitBash(name)
	}
	name = strings.ReplaceAll(name, origin, filepath.ToSlash(r.start.Dir))
	r.spend(pathCost * len(name))
	volume := filepath.VolumeName(name)
	kept := slices.DeleteFunc(strings.Split(name[len(volume):], "/"), func(part string) bool { return part == "" || part == "." })
	place.Path = filepath.FromSlash(volume + "/" + strings.Join(kept, "/"))
	return place, whole
}

// fromGitBash gives a drive to a path that starts with a slash.
func (r *reader) fromGitBash(name string) string {
	if !strings.HasPrefix(name, "/") || strings.HasPrefix(name, "//") {
		return name
	}
	first, rest, _ := strings.Cut(name[1:], "/")
	switch temporary := r.start.Getenv("TEMP"); {
	case len(first) == 1:
		return strings.ToUpper(first) + ":/" + rest
	case first == "tmp" && temporary != "":
		return filepath.ToSlash(temporary) + "/" + rest
	}
	return filepath.VolumeName(r.start.Dir) + name
}

// A change is what a write does to its name.
type change int

const (
	// ofContent is to what the name leads to.
	ofContent change = iota
	// ofEntry puts something in the name's place or, if that is a directory, in it.
	ofEntry
	removal
)

func (r *reader) write(name string) { r.report(name, ofContent) }

func (r *reader) remove(name string) { r.report(name, removal) }

// A writtenName is a write as the command spells it.
type writtenName struct {
	dir, name string
	change    change
}

func (r *reader) report(name string, how change) {
	written := writtenName{r.dir, name, how}
	if name == "" || name == "-" || !r.spend(len(r.dir)) || r.reported[written] || strings.HasPrefix(r.absolute(name), "/dev/") {
		return
	}
	r.reported[written] = true
	place, whole := r.place(name)
	r.effects.Writes = append(r.effects.Writes, Write{
		Place: place, NoFollow: how != ofContent && whole, Removes: how == removal && !place.Unresolved, Pattern: r.patternOf(name),
	})
}

// writeTree reports a change to a directory, and returns its place.
func (r *reader) writeTree(name string) Place {
	place, _ := r.place(name)
	r.effects.Writes = append(r.effects.Writes, Write{Place: place, Pattern: r.patternOf(name)})
	return place
}

// patternOf returns what follows the path of a name's place, as far as that is known.
func (r *reader) patternOf(name string) string {
	if !strings.Contains(name, wildcard) && !strings.Contains(r.dir, wildcard) {
		return ""
	}
	name = filepath.ToSlash(r.absolute(name))
	if known, _, isCut := strings.Cut(name, unknown); isCut {
		name = known[:strings.LastIndexByte(known, '/')+1]
	}
	before, _, found := strings.Cut(name, wildcard)
	if !found {
		return ""
	}
	pattern := strings.ReplaceAll(name[strings.LastIndexByte(before, '/')+1:], wildcard, "")
	return path.Clean(strings.ReplaceAll(pattern, "[!", "[^"))
}

// dirOf returns a name's directory with its final slash, or "" if it has none.
func dirOf(name string) string {
	if name == origin {
		return origin + "/../"
	}
	return name[:strings.LastIndexAny(name, `/\`)+1]
}

func baseOf(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }
