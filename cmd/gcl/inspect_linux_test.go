package main_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("a daily command in a sandbox", func() {
	var repo *checkout
	BeforeEach(func() { repo = newCheckout() })

	sandboxed := func(script string) *agent {
		return repo.start("unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script)
	}

	It("status works on a read-only git dir, and doctor names that", func() {
		repo.hold()
		caller := sandboxed(`mount --bind .git .git && mount -o remount,bind,ro .git && gcl status && gcl doctor --fix`)
		Expect(caller.code()).To(Equal(1))
		Eventually(caller.stdout).Should(gbytes.Say(`liveness +alive(?s:.*)not writable \(read-only file system\).*\n.*sandbox`))
	})

	It("release reports a lock that cannot be deleted", func() {
		caller := sandboxed(`token=$(gcl acquire) && mount --bind .git/commit.lock .git/commit.lock && gcl release "$token"`)
		Expect(caller.code()).To(Equal(1))
		Eventually(caller.stderr).Should(gbytes.Say("could not remove the lock"))
	})

	It("release ends the hold", func() {
		repo.start("sh", "-c", `gcl acquire >token; echo ready; read _`).ready()
		Expect(sandboxed(`gcl release "$(cat token)"`).code()).To(Equal(0))
		Expect(repo.lock()).NotTo(BeAnExistingFile())
	})
})
