package report

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// accountedFailures bounds the failures that are told in full, since GitHub drops a step's summary beyond 1 MiB.
const accountedFailures = 10

var (
	markdownSpecial = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$#!:@]")
	markdownSigns   = map[Outcome]string{Passed: "✅", Failed: "❌", UnexpectedPass: "❌", KnownFailing: "⚠️"}
)

func escapeMarkdown(text string) string { return markdownSpecial.ReplaceAllString(text, `\$0`) }

func writeMarkdown(w io.Writer, r *Results) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## %s %s\n\n**%s**\n\n%s\n\n", markdownSigns[r.overall()], escapeMarkdown(r.title()), escapeMarkdown(r.verdict()), r.circumstances())
	markdownTotals(&out, r)
	markdownMatrix(&out, r.matrix())
	for _, c := range r.where(func(c Case) bool { return c.Timeline != nil }) {
		fmt.Fprintf(&out, "%s %s: %s\n\n", markdownSigns[c.Outcome], escapeMarkdown(c.Name), escapeMarkdown(c.Timeline.Summary))
	}
	failures := r.where(Case.needsAttention)
	accounted := min(len(failures), accountedFailures)
	for _, c := range failures[:accounted] {
		// An account is indented, which makes it a code block that nothing inside can end.
		details := slices.DeleteFunc(r.details(c), func(d detail) bool { return d.Label == outputLabel })
		fmt.Fprintf(&out, "### %s %s (%s)\n\n%s\n", c.Outcome, escapeMarkdown(c.Name), c.Level, account(details))
	}
	markdownList(&out, "further failures", failures[accounted:])
	for _, outcome := range []Outcome{KnownFailing, NotRunnable} {
		markdownList(&out, string(outcome), r.where(func(c Case) bool { return c.Outcome == outcome }))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func markdownTable(out *strings.Builder, rows [][]string) {
	for i, row := range rows {
		fmt.Fprintf(out, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(out, "|---%s|\n", strings.Repeat("|:-:", len(row)-1))
		}
	}
	out.WriteString("\n")
}

func markdownTotals(out *strings.Builder, r *Results) {
	rows := [][]string{{"cases"}}
	for _, outcome := range outcomes {
		rows[0] = append(rows[0], string(outcome))
	}
	for _, t := range r.tallies() {
		row := []string{string(t.Level)}
		for _, outcome := range outcomes {
			row = append(row, fmt.Sprint(t.Counts[outcome]))
		}
		rows = append(rows, row)
	}
	markdownTable(out, rows)
}

func markdownMatrix(out *strings.Builder, matrix []matrixRow) {
	if len(matrix) == 0 {
		return
	}
	rows := [][]string{{"first ↓ second →"}}
	for _, m := range matrix {
		rows[0] = append(rows[0], escapeMarkdown(m.First))
		row := []string{escapeMarkdown(m.First)}
		for _, cell := range m.Cells {
			outcome := worst(cell)
			text, ran := markdownSigns[outcome]
			if !ran {
				text = "–"
			}
			for _, c := range cell {
				if ran && outcome != Passed && c.Outcome == outcome {
					text += " " + c.Pair.Check
				}
			}
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	markdownTable(out, rows)
}

func markdownList(out *strings.Builder, heading string, cases []Case) {
	if len(cases) == 0 {
		return
	}
	fmt.Fprintf(out, "<details><summary>%d %s</summary>\n\n", len(cases), heading)
	for _, c := range cases {
		fmt.Fprintf(out, "- %s (%s) %s\n", escapeMarkdown(c.Name), strings.Join(c.Requirements, " "), escapeMarkdown(c.Reason))
	}
	out.WriteString("\n</details>\n\n")
}
