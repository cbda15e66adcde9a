//go:build unix

package main_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// TestConcurrency runs the specs that need several processes at once.
func TestConcurrency(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(eventLimit)
	SetDefaultEventuallyPollingInterval(5 * time.Millisecond)
	RunSpecs(t, "gcl")
}
