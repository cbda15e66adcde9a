package instructions

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gcl-lock/gcl/ref/internal/userfile"
)

// A project is a directory with an AGENTS.md.
type project struct {
	Gomega
	dir string
}

func newProject(t *testing.T, content string) project {
	p := project{NewWithT(t), t.TempDir()}
	p.write(content)
	return p
}

func (p project) write(content string) {
	p.Expect(os.WriteFile(filepath.Join(p.dir, sharedFile), []byte(content), 0o666)).To(Succeed())
}

func (p project) read() string {
	content, err := os.ReadFile(filepath.Join(p.dir, sharedFile))
	p.Expect(err).NotTo(HaveOccurred())
	return string(content)
}

func (p project) expect(edit func(dir, agent string) ([]Change, error), action Action) {
	p.Expect(edit(p.dir, "")).To(ConsistOf(HaveField("Action", action)), "%q", p.read())
}

func removeAll(dir, agent string) ([]Change, error) { return Remove(dir, agent) }

func (p project) roundTrip(original string) {
	p.write(original)
	p.expect(Install, Added)
	p.Expect(p.read()).To(HavePrefix(original))
	p.expect(Install, Unchanged)
	p.expect(removeAll, Removed)
	p.Expect(p.read()).To(Equal(original))
}

func TestRemoveRestoresEveryByte(t *testing.T) {
	p := newProject(t, "")
	for _, original := range []string{
		"", "\ufeff", "\xff\xfea\x00\r\x00\n\x00", "\xfe\xff\x00a", "caf\xe9\n",
		"```\n" + beginMarker + markerClose + "\nan example\n```\n", "Keep `" + endMarker + markerClose + "` in place.\n",
	} {
		p.roundTrip(original)
	}
	pieces := []string{"text", " ", "\n", "\r\n", "\r", "```", "~~~", "\ufeff", "\xff"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var original string
		for range random.IntN(7) {
			original += pieces[random.IntN(len(pieces))]
		}
		p.roundTrip(original)
	}
}

func TestBlockTakesTheFilesLineEnds(t *testing.T) {
	p := newProject(t, "\ufeffRules\r\n")
	p.expect(Install, Added)
	p.Expect(p.read()).NotTo(MatchRegexp(`[^\r]\n`))

	// Git may convert them later.
	p.write(strings.ReplaceAll(p.read(), "\r", ""))
	p.expect(Install, Unchanged)
}

func TestTextAroundTheBlockSurvives(t *testing.T) {
	p := newProject(t, "Before")
	p.expect(Install, Added)
	current := p.read() + "\nAfter\n"
	p.write(strings.Replace(current, "Never run", "Always run", 1))
	p.expect(Install, Updated)
	p.Expect(p.read()).To(Equal(current))
	p.expect(removeAll, Removed)
	p.Expect(p.read()).To(Equal("Before\n\nAfter\n"))
}

func TestNewFileStaysOnceItHasOtherText(t *testing.T) {
	p := project{NewWithT(t), t.TempDir()}
	p.expect(Install, Added)
	p.write(p.read() + "Mine\n")
	p.expect(removeAll, Removed)
	p.Expect(p.read()).To(Equal("Mine\n"))
}

func TestUnusableFilesAreLeftAlone(t *testing.T) {
	const begin, end = beginMarker + markerClose + "\n", endMarker + markerClose + "\n"
	for content, complaint := range map[string]string{
		begin: "line 1", "a\n" + end: "line 2", end + begin: "line 1", begin + begin + end: "line 2",
		begin + end + begin + end: "line 3", begin + end + end: "line 3", beginMarker + "\n" + end: "line 1",
		begin + endMarker + markerClose + " mine\n": "line 2",
		"a\x00b\x00": "not text", "\xff\xfe\x00\xd8": "not text", strings.Repeat("a", userfile.SizeLimit+1): "16 MiB",
	} {
		p := newProject(t, content)
		p.Expect(Install(p.dir, "")).Error().To(MatchError(ContainSubstring(complaint)))
		p.Expect(Remove(p.dir, "")).Error().To(MatchError(ContainSubstring(complaint)))
		p.Expect(p.read()).To(Equal(content))
	}
}
