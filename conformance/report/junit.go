package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"
)

type junitSuites struct {
	XMLName xml.Name     `xml:"testsuites"`
	Name    string       `xml:"name,attr"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name      string      `xml:"name,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Skipped   int         `xml:"skipped,attr"`
	Time      string      `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string     `xml:"name,attr"`
	Class   string     `xml:"classname,attr"`
	Time    string     `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }

// writeJUnit gives a failure or an error exactly when the run fails. JUnit has no word for an outcome that is neither a
// pass nor that, so each of those is a skip whose message names it.
func writeJUnit(w io.Writer, r *Results) error {
	doc := junitSuites{Name: r.title()}
	for _, level := range []Level{Must, Should} {
		suite := junitSuite{Name: fmt.Sprintf("%s (%s)", r.title(), level), Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05")}
		var spent time.Duration
		for _, c := range r.where(func(c Case) bool { return c.Level == level }) {
			spent += c.Duration
			suite.add(r, c)
		}
		if level == Must {
			for _, fault := range r.faults() {
				suite.Errors++
				suite.Cases = append(suite.Cases, junitCase{Name: fault, Class: r.Profile, Time: seconds(0), Error: &junitNote{Message: fault}})
			}
		}
		suite.Tests, suite.Time = len(suite.Cases), seconds(spent)
		doc.Suites = append(doc.Suites, suite)
	}
	text, err := xml.MarshalIndent(doc, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func (s *junitSuite) add(r *Results, c Case) {
	topic, _, _ := strings.Cut(c.Name, "/")
	entry := junitCase{Name: c.Name, Class: r.Profile + "." + topic, Time: seconds(c.Duration)}
	note := &junitNote{Message: fmt.Sprintf("%s [%s]", c.Outcome, strings.Join(c.Requirements, " ")), Text: account(r.details(c))}
	if c.Reason != "" {
		note.Message += ": " + c.Reason
	}
	switch {
	case r.fails(c):
		s.Failures++
		entry.Failure = note
	case c.Outcome != Passed:
		s.Skipped++
		entry.Skipped = note
	}
	s.Cases = append(s.Cases, entry)
}
