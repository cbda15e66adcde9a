package agents

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/ref/dibs"
	"github.com/gcl-lock/gcl/ref/hook"
	"github.com/gcl-lock/gcl/ref/internal/userfile"
)

// eachOwnFile visits the files that are ours as a whole. ours says that what is there is as some version wrote it.
func (p *Plan) eachOwnFile(agent hook.Agent, visit func(path, content string, file userfile.File, ours bool)) error {
	contents := map[string]string{}
	if agent == hook.Opencode {
		contents[p.scope.opencodePlugin()] = hook.OpencodePlugin
	}
	// The pattern is valid, and embedded files can be read.
	names, _ := fs.Glob(dibs.Skills, "skills/*/*")
	for _, name := range names {
		content, _ := fs.ReadFile(dibs.Skills, name)
		contents[filepath.Join(p.scope.skillsFolder(agent), strings.TrimPrefix(name, "skills/"))] = string(content)
	}
	for _, path := range slices.Sorted(maps.Keys(contents)) {
		file, err := userfile.Read(path)
		if err == nil && file.Info == nil && userfile.IsLink(path) {
			err = fmt.Errorf("it is a link to %s, which does not exist", file.Path)
		}
		if err != nil {
			return fmt.Errorf("cannot edit %s: %w", path, err)
		}
		found := digest(file.Content)
		visit(path, contents[path], file, file.Info != nil && (found == digest(contents[path]) || found == p.journal.Written[p.scope.key(path)]))
	}
	return nil
}

// digest disregards line ends, which git may convert.
func digest(content string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(content, "\r\n", "\n")))
	return hex.EncodeToString(sum[:])
}
