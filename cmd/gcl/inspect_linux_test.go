package main_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("from another sandbox than the holder's", func() {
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

	It("release ends the hold", func() {
		repo.start("sh", "-c", `gcl acquire >token; echo ready; read _`).ready()
		Expect(sandboxed(`gcl release "$(cat token)"`).code()).To(Equal(0))
		Expect(repo.lock()).NotTo(BeAnExistingFile())
	})
})
