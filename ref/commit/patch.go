package commit

import (
	"bytes"
	"context"
	"fmt"
)

// applyPatch makes wantedIndex the base with the patch applied, and returns the difference.
func (p *Pending) applyPatch(ctx context.Context) (changes, error) {
	patch, err := withoutBOM(p.request.Patch)
	if err != nil {
		return nil, err
	}
	index := p.work.index(wantedIndex)
	if err := linkIndex(p.sharedIndex(), index); err != nil {
		return nil, err
	}
	// Starting from the shared index keeps its stat data, which saves git from reading every file.
	staged, err := p.staged(ctx, index, p.base.commit)
	if err == nil {
		err = p.applyToKeep(ctx, index, staged.reversed())
	}
	if err != nil {
		return nil, err
	}
	if _, err := p.feed(ctx, index, string(asGitWroteIt(patch)), "apply", "--cached", "--whitespace=nowarn",
		"--no-ignore-whitespace"); err != nil {
		return nil, fmt.Errorf("the patch does not apply to HEAD: %w", err)
	}
	return p.staged(ctx, index, p.base.commit)
}

// asGitWroteIt undoes what an editor or a shell does to a patch in saving it. Git never ends a header line with CR, so
// one that does shows that every line was given one.
func asGitWroteIt(patch []byte) []byte {
	for line := range bytes.Lines(patch) {
		if bytes.HasPrefix(line, []byte("diff ")) || bytes.HasPrefix(line, []byte("+++ ")) {
			if bytes.HasSuffix(line, []byte("\r\n")) {
				patch = bytes.ReplaceAll(patch, []byte("\r\n"), []byte("\n"))
			}
			break
		}
	}
	if !bytes.HasSuffix(patch, []byte("\n")) {
		return append(bytes.Clone(patch), '\n')
	}
	return patch
}
