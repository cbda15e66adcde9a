package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gcl-lock/gcl/ref/commit"
)

// inputLimit is the size of the largest patch or message. Git applies no larger patch.
const inputLimit = 1 << 30

// commitFlags are the flags that say what to commit, and those that are git's.
type commitFlags struct {
	patch, messageFile, amend *string
	allowEmpty, json, quiet   bool
	passed                    []string
	revisions                 map[string]string
	hasMessage                bool
}

func (f *commitFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.SortFlags = false
	into := func(place **string) func(string) error {
		return func(text string) error {
			if *place != nil || text == "" {
				return errors.New("it takes one value, which cannot be empty")
			}
			*place = &text
			return nil
		}
	}
	pass := func(name, short, usage string) {
		flags.FuncP(name, short, usage, func(text string) error {
			f.passed, f.hasMessage = append(f.passed, "--"+name+"="+text), f.hasMessage || name == "message"
			return nil
		})
	}
	passSwitch := func(name, short, usage string) {
		flags.BoolFuncP(name, short, usage, func(text string) error {
			if text != "true" {
				return errors.New("it takes no value")
			}
			f.passed = append(f.passed, "--"+name)
			return nil
		})
	}
	f.revisions = map[string]string{}
	passRevision := func(name, short, usage string) {
		flags.FuncP(name, short, usage, func(text string) error {
			f.revisions["--"+name], f.hasMessage = text, true
			return nil
		})
	}
	pass("message", "m", "the commit message; each further `text` is a new paragraph")
	flags.FuncP("file", "F", "take the message from a `file`, or - for stdin", into(&f.messageFile))
	flags.Func("patch", "commit the hunks in this `file`, or - for stdin", into(&f.patch))
	flags.Func("amend", "replace the commit with this `id`, if it is still HEAD", into(&f.amend))
	flags.BoolVar(&f.json, "json", false, "print the commit, its branch and its paths as JSON")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "do not print the commit's id")
	flags.BoolVar(&f.allowEmpty, "allow-empty", false, "permit a commit that changes nothing")
	pass("author", "", "override the author, as in 'A U Thor <author@example.com>'")
	pass("date", "", "override the author `date`")
	pass("trailer", "", "add a `trailer`, as in 'Refs: 12'")
	pass("cleanup", "", "the `mode` in which git tidies the message")
	passRevision("fixup", "", "make the message that autosquash folds into this `commit`")
	passRevision("squash", "", "the same, and keep this message for the squashed `commit`")
	passRevision("reuse-message", "C", "take the message and author from this `commit`")
	passSwitch("signoff", "s", "add a Signed-off-by trailer")
	passSwitch("no-verify", "n", "skip the pre-commit and commit-msg hooks")
	passSwitch("no-post-rewrite", "", "skip the post-rewrite hook")
	passSwitch("no-gpg-sign", "", "do not sign, whatever git's configuration says")
	passSwitch("reset-author", "", "become the author of the amended or reused commit")
	passSwitch("allow-empty-message", "", "permit an empty message")
	passSwitch("no-edit", "", "start no editor, which is always so")
	const defaultKey = "default"
	flags.FuncP("gpg-sign", "S", "sign the commit, with the default or the given `key`", func(key string) error {
		// pflag reads git's -SKEY as further flags, so -Sme@example.com would be -S with a message.
		if slices.ContainsFunc(os.Args, regexp.MustCompile(`^-[nqs]*S[^=]`).MatchString) {
			return errAttachedKey
		}
		if key == defaultKey {
			f.passed = append(f.passed, "--gpg-sign")
		} else {
			f.passed = append(f.passed, "--gpg-sign="+key)
		}
		return nil
	})
	flags.Lookup("gpg-sign").NoOptDefVal = defaultKey
	command.SetFlagErrorFunc(explainCommitFlag)
}

// explainCommitFlag answers the habits that people bring from git commit.
func explainCommitFlag(_ *cobra.Command, err error) error {
	type named interface {
		error
		GetSpecifiedName() string
	}
	if errors.Is(err, errAttachedKey) {
		return errAttachedKey
	}
	if unknown, ok := errors.AsType[named](err); ok {
		switch unknown.GetSpecifiedName() {
		case "a", "all", "i", "include":
			return errors.New("there is no --all or --include, which would commit other people's work; name your paths")
		case "amend":
			return errAmendNeedsID
		}
	}
	return err
}

var (
	errAmendNeedsID = errors.New("--amend needs the id that your commit printed, as in --amend=3f2a9c1")
	errAttachedKey  = errors.New("write a key as -S=KEY, and other flags apart from -S")
)

func (f *commitFlags) check(paths []string) error {
	switch fixup := f.revisions["--fixup"]; {
	case strings.HasPrefix(fixup, "amend:"), strings.HasPrefix(fixup, "reword:"):
		return errors.New("--fixup=amend: and --fixup=reword: need an editor, which would keep everybody waiting; " +
			"pass -m 'amend! OLD SUBJECT' -m 'NEW MESSAGE' instead, with --allow-empty to change only the message")
	case f.amend != nil && (*f.amend)[0] == '-':
		return errAmendNeedsID
	case f.patch != nil && len(paths) > 0:
		return errors.New("give paths or --patch, not both")
	case f.patch == nil && len(paths) == 0 && f.amend == nil && !f.allowEmpty:
		return errors.New("no paths were given; name the files and directories to commit, or pass --patch")
	case slices.Contains(paths, ""):
		return errors.New("one of the paths is empty")
	case !f.hasMessage && f.messageFile == nil && f.amend == nil && !slices.Contains(f.passed, "--allow-empty-message"):
		return errors.New("no message was given; pass -m or -F, since an editor would keep everybody waiting")
	case f.patch != nil && f.messageFile != nil && *f.patch == "-" && *f.messageFile == "-":
		return errors.New("the patch and the message cannot both come from stdin")
	}
	return nil
}

func (f *commitFlags) request(paths []string) (request commit.Request, err error) {
	request = commit.Request{Paths: paths, AllowEmpty: f.allowEmpty, Flags: f.passed, Revisions: f.revisions,
		Stdin: os.Stdin, Output: os.Stderr}
	if f.amend != nil {
		request.Amend = *f.amend
	}
	self, err := os.Executable()
	if err != nil {
		return request, err
	}
	request.Helper = []string{self, commitStepName}
	if request.Patch, err = readInput(f.patch); err != nil {
		return request, &exitError{code: exitMisuse, cause: fmt.Errorf("cannot read the patch: %w", err)}
	}
	if request.Message, err = readInput(f.messageFile); err != nil {
		return request, &exitError{code: exitMisuse, cause: fmt.Errorf("cannot read the message: %w", err)}
	}
	return request, nil
}

// readInput returns nil only if there is no name.
func readInput(name *string) ([]byte, error) {
	if name == nil {
		return nil, nil
	}
	file := os.Stdin
	if *name != "-" {
		var err error
		if file, err = os.Open(*name); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	tooLarge := fmt.Errorf("%s is larger than 1 GiB", file.Name())
	if info, err := file.Stat(); err == nil && info.Size() > inputLimit {
		return nil, tooLarge
	}
	content, err := io.ReadAll(io.LimitReader(file, inputLimit+1))
	if len(content) > inputLimit {
		return nil, tooLarge
	}
	return content, err
}
