// Package spec embeds the normative pages, so that the conformance suite can quote the rule that a case checks.
package spec

import "embed"

// Pages holds one Markdown page per protocol, named after it.
//
//go:embed *.md
var Pages embed.FS
