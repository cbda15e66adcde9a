package report

import (
	_ "embed" // for the page and its style
	"fmt"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.css
	pageStyle string

	codeSpan = regexp.MustCompile("`([^`]+)`")
	htmlSign = map[Outcome]string{Passed: "✓", Failed: "✕", UnexpectedPass: "✕", KnownFailing: "!", NotClaimed: "–", NotRunnable: "–"}
)

// page is what the template sees.
type page struct {
	*Results
	Title, Verdict, Circumstances string
	Overall                       Outcome
	Style                         template.CSS
	Outcomes                      []Outcome
	Tallies                       []tally
	Failures, Others              []Case
	Matrix                        []matrixRow
	Charts                        []chart
	Rows                          []requirementRow
}

type requirementRow struct {
	Requirement
	Outcome Outcome
	Cases   []Case
}

func writeHTML(w io.Writer, r *Results) error {
	parsed, err := template.New("page").Funcs(template.FuncMap{
		"class":   func(o Outcome) string { return strings.ReplaceAll(string(o), " ", "-") },
		"sign":    func(o Outcome) string { return htmlSign[o] },
		"anchor":  func(c Case) string { return fmt.Sprintf("case-%x", c.Name) },
		"details": r.details,
		"round":   round,
		"rule": func(text string) template.HTML {
			return template.HTML(codeSpan.ReplaceAllString(template.HTMLEscapeString(text), "<code>$1</code>"))
		},
	}).Parse(pageSource)
	if err != nil {
		return err
	}
	p := page{
		Results: r, Title: r.title(), Verdict: r.verdict(), Circumstances: r.circumstances(), Overall: r.overall(),
		Style: template.CSS(pageStyle), Outcomes: outcomes, Tallies: r.tallies(), Matrix: r.matrix(),
		Failures: r.where(Case.needsAttention), Others: r.where(func(c Case) bool { return !c.needsAttention() }),
	}
	for _, c := range r.where(func(c Case) bool { return c.Timeline != nil }) {
		p.Charts = append(p.Charts, newChart(c))
	}
	for _, q := range r.Requirements {
		if cases := r.where(func(c Case) bool { return slices.Contains(c.Requirements, q.ID) }); len(cases) > 0 {
			p.Rows = append(p.Rows, requirementRow{q, worst(cases), cases})
		}
	}
	return parsed.Execute(w, p)
}

// chart is a timeline with its scale.
type chart struct {
	Case
	from, to time.Duration
}

func newChart(c Case) chart {
	var times []time.Duration
	for _, lane := range c.Timeline.Lanes {
		for _, span := range lane.Spans {
			times = append(times, span.Start, span.End)
		}
	}
	if len(times) == 0 {
		times = append(times, 0)
	}
	from, to := slices.Min(times), slices.Max(times)
	margin := (to-from)/50 + time.Millisecond
	return chart{c, from - margin, to + margin}
}

// Place positions a stretch of time.
func (c chart) Place(start, end time.Duration) template.CSS {
	percent := 100 / float64(c.to-c.from)
	return template.CSS(fmt.Sprintf("left:%.4f%%;width:%.4f%%", float64(start-c.from)*percent, float64(end-start)*percent))
}

// Ticks returns up to a dozen round times within the chart.
func (c chart) Ticks() []time.Duration {
	step := time.Millisecond
	for i := 0; (c.to-c.from)/step > 12; i++ {
		step = step * []time.Duration{4, 5, 4}[i%3] / 2 // 1, 2, 5, 10 and so on
	}
	var ticks []time.Duration
	for at := max(c.from+step-1, 0).Truncate(step); at < c.to-step/2; at += step {
		ticks = append(ticks, at)
	}
	return ticks
}
