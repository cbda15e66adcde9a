//go:build linux || darwin

package profile

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestSetDefaultKeepsALinkAndTheMode(t *testing.T) {
	g := NewWithT(t)
	target, link := write(t, strings.Replace(direct, "true", "false", 1)), filepath.Join(t.TempDir(), "link")
	g.Expect(os.Symlink(target, link)).To(Succeed())
	g.Expect(os.Chmod(target, 0o644)).To(Succeed())
	defer syscall.Umask(syscall.Umask(0o077))
	file, err := Load(link)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(file.SetDefault("a")).To(Succeed())
	g.Expect(os.ReadFile(target)).To(BeEquivalentTo(direct))
	g.Expect(os.Stat(target)).To(HaveField("Mode()", os.FileMode(0o644)))
}

func TestCreateWritesThroughALink(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
	g.Expect(os.Symlink(target, link)).To(Succeed())
	g.Expect(Create(link, dir)).NotTo(BeNil())
	g.Expect(target).To(BeARegularFile())
}
