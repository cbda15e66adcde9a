package cli

import (
	"encoding/json"
	"os"
	"time"
)

// A colour is an SGR parameter.
type colour string

const (
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
)

// painter returns a function that colours text, if stdout is a terminal and NO_COLOR is unset or empty.
func painter() func(colour, string) string {
	if os.Getenv("NO_COLOR") != "" || !understandsEscapes(os.Stdout) {
		return func(_ colour, text string) string { return text }
	}
	return func(c colour, text string) string { return "\x1b[" + string(c) + "m" + text + "\x1b[0m" }
}

func printJSON(value any) error { return json.NewEncoder(os.Stdout).Encode(value) }

// roughly formats a time for people.
func roughly(duration time.Duration) string {
	switch {
	case duration < time.Second:
		return duration.Round(time.Millisecond).String()
	case duration < time.Minute:
		return duration.Round(time.Second / 10).String()
	}
	return duration.Round(time.Second).String()
}

// orNull makes a JSON null of a zero value.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
