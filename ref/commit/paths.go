package commit

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

// addPaths records the named paths as the working tree has them, by adding them to a snapshot of the shared index.
func (p *Pending) addPaths(ctx context.Context) error {
	for _, typed := range p.request.Paths {
		path, err := p.locate(filepath.Join(p.top, p.prefix), typed)
		if err != nil {
			return err
		}
		p.named = append(p.named, path)
	}
	index := p.work.index(wantedIndex)
	var addErr error
	if err := p.startFromShared(ctx, calledIndex, func() { addErr = p.add(ctx, index, p.named) }); err != nil {
		return err
	}
	if err := p.readChanges(ctx, index); err != nil {
		return err
	}
	changed := withParents(p.changes.paths())
	if addErr == nil && !slices.ContainsFunc(p.named, func(path string) bool { return !changed[path] }) {
		return nil
	}
	addable, err := p.addable(ctx, index, changed)
	if err != nil || addErr == nil {
		return err
	}
	// Git adds a tracked file in an ignored directory, and then exits 1 to say that the directory is ignored.
	if err := p.add(ctx, index, addable); err != nil && !exitedWithOne(err) {
		return err
	}
	return p.readChanges(ctx, index)
}

// startFromShared makes wantedIndex and the named one snapshots of the shared index, and checks that for conflicts
// while stage runs.
func (p *Pending) startFromShared(ctx context.Context, name string, stage func()) error {
	seen := p.work.index(name)
	if err := cmp.Or(linkIndex(p.sharedIndex(), seen), linkIndex(seen, p.work.index(wantedIndex))); err != nil {
		return err
	}
	checked := inBackground(func() error { return p.checkResolved(ctx, seen, p.base.commit) })
	stage()
	return checked()
}

func (p *Pending) add(ctx context.Context, index string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	args := []string{"add", "--all", "--no-ignore-errors"}
	if p.settings.sparse {
		args = append(args, "--sparse")
	}
	_, warnings, err := output(p.plumbing(ctx, index, slices.Concat(args, []string{"--"}, paths)...))
	if err == nil && warnings != "" && p.request.Output != nil {
		fmt.Fprintln(p.request.Output, warnings)
	}
	return err
}

func (p *Pending) readChanges(ctx context.Context, index string) error {
	staged, err := p.staged(ctx, index, p.base.commit)
	p.changes, p.others = staged.split(newPathSet(p.named).covers)
	p.stamps = p.stampChanges()
	return err
}

func (p *Pending) stampChanges() []string {
	stamps := make([]string, len(p.changes))
	for i, c := range p.changes {
		stamps[i] = p.stamp(c.path)
	}
	return stamps
}

// addable returns the named paths that git add accepts. It does not know one whose deletion is already staged, as
// after git mv. Any other that it does not know is the caller's mistake.
func (p *Pending) addable(ctx context.Context, index string, changed pathSet) ([]string, error) {
	listing, err := p.git(ctx, index, append([]string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"},
		p.named...)...)
	if err != nil {
		return nil, err
	}
	known := withParents(splitNUL(listing))
	var addable []string
	for i, path := range p.named {
		switch typed := p.request.Paths[i]; {
		case known[path]:
			addable = append(addable, path)
		case changed[path]:
		case exists(filepath.Join(p.top, path)):
			return nil, fmt.Errorf("%q matches no file that git can add: it is ignored, an empty directory, or in "+
				"another repository", typed)
		default:
			return nil, fmt.Errorf("%q matches no file, in the working tree or in HEAD (paths are not patterns)", typed)
		}
	}
	return addable, nil
}
