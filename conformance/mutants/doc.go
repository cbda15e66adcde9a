// Package mutants tests the conformance suite itself. Its testdata holds small changes that each make one of our
// implementations break one requirement, and its tests check that the suite notices. See docs/mutants.md.
package mutants
