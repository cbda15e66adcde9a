package dibs

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/gcl-lock/gcl/ref/internal/userfile"
)

func FuzzRecord(f *testing.F) {
	f.Add(must(newRecord("/srv/repo", Holder{Session: "s"}, "work").boundTo("host", 0)).raw)
	f.Add([]byte(`{"pid":7,"agent":"\u001b\ud83d","process":{"pid":7,"boot":"b","started":"12"}}`))
	f.Add([]byte(`{"pid":1e999} `))
	f.Fuzz(func(t *testing.T, data []byte) {
		var keys map[string]json.RawMessage
		isRecord := json.Unmarshal(data, &keys) == nil && len(keys["pid"]) > 0 && strings.ContainsRune("-0123456789", rune(keys["pid"][0]))
		record := parseRecord(data)
		if isRecord != (record != nil) {
			t.Fatalf("a record: %v, want %v", record != nil, isRecord)
		}
		if record == nil {
			return
		}
		if printed, err := json.Marshal(record); err != nil || !utf8.Valid(printed) || parseRecord(printed).PID != record.PID {
			t.Errorf("printed as %q, %v", printed, err)
		}
		if record.PID < 0 || record.process.PID != record.PID || strings.ContainsFunc(record.String(), unicode.IsControl) {
			t.Errorf("read as %q", record)
		}
	})
}

func FuzzDescription(f *testing.F) {
	f.Add("-fix/the\t\xffparser" + strings.Repeat("😀", 40))
	f.Fuzz(func(t *testing.T, text string) {
		stored := NormaliseDescription(text)
		if NormaliseDescription(stored) != stored || len(utf16.Encode([]rune(stored))) > maxDescription {
			t.Errorf("stored as %q", stored)
		}
		if read := parseRecord(must(newRecord("/", Holder{}, stored).boundTo("host", 0)).raw); read.Description != stored {
			t.Errorf("%q is read back as %q", stored, read.Description)
		}
	})
}

func FuzzExcludes(f *testing.F) {
	f.Add("\uFEFF/a # note\r\n\r ~/b \n#\n/c")
	f.Fuzz(func(t *testing.T, text string) {
		if lines := slices.Collect(userfile.Lines(text)); strings.Join(lines, "") != text {
			t.Errorf("the lines are %q", lines)
		}
		entries := parseExcludes(text)
		if again := parseExcludes("\uFEFF" + strings.Join(entries, " # note\r\n")); !slices.Equal(again, entries) {
			t.Errorf("%q are read back as %q", entries, again)
		}
	})
}
