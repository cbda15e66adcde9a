package report

import (
	"encoding/json"
	"io"
)

func writeJSON(w io.Writer, r *Results) error {
	problems := r.Problems()
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Passed   bool     `json:"passed"`
		Problems []string `json:"problems,omitempty"`
		Totals   []tally  `json:"totals"`
		*Results
	}{len(problems) == 0, problems, r.tallies(), r})
}
