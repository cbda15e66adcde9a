package hook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// FuzzPayload checks the reader against encoding/json, and that nothing it accepts upsets the steps that follow.
func FuzzPayload(f *testing.F) {
	f.Add(`{"session_id":"s","cwd":"/r","hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"cd a && npm i"}}`)
	f.Add(`{"cursor_version":"2","workspace_roots":["/c:/r",1],"tool_name":"Write","tool_input":{"files":[{"path":"~/\u00e9"}]}}`)
	f.Add(`{"tool_name":"apply_patch","tool_input":"*** Add File: a\n","cwd":null,"x":[{},-1.5e3,true]}`)
	f.Fuzz(func(t *testing.T, text string) {
		p, err := readPayload(strings.NewReader(text))
		var fields map[string]json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "\ufeff")))
		if isObject := decoder.Decode(&fields) == nil && fields != nil; isObject != (err == nil) {
			t.Fatalf("an object: %t, but the error is %v", isObject, err)
		}
		if err != nil {
			return
		}
		for name, got := range map[string]string{"cwd": p.cwd, "tool_name": p.tool, "hook_event_name": p.event} {
			var want string
			if _ = json.Unmarshal(fields[name], &want); got != want {
				t.Errorf("%s is %q, want %q", name, got, want)
			}
		}
		for _, write := range newCall(Claude, p, func(err error) { t.Error(err) }).effects().Writes {
			if !filepath.IsAbs(write.Path) {
				t.Errorf("%q is not absolute", write.Path)
			}
		}
	})
}

// FuzzPatch checks that no text around a file's marker hides it.
func FuzzPatch(f *testing.F) {
	f.Add("*** Begin Patch\r\n*** Update File: a\r\n@@\r\n-x", "+*** Add File: b\n*** End Patch")
	f.Fuzz(func(t *testing.T, before, after string) {
		input := toolInput{command: before + "\n*** Delete File: the file\n" + after}
		c := newCall(Codex, payload{tool: "apply_patch", input: input}, nil)
		for _, write := range c.effects().Writes {
			if write.Path == filepath.Join(c.dir, "the file") {
				return
			}
		}
		t.Errorf("found only %v", c.effects().Writes)
	})
}

// FuzzDenial checks that any text stays one word of one line, and that the answer is JSON.
func FuzzDenial(f *testing.F) {
	f.Add("it's $(a) `b` \"c\"\n\x1b\u202e\u2028\xff")
	f.Fuzz(func(t *testing.T, text string) {
		for _, quoted := range []string{quoteForBash(text), quoteForPowerShell(text)} {
			if quoted == "" || !utf8.ValidString(quoted) || strings.ContainsFunc(quoted, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Errorf("%q is quoted as %q", text, quoted)
			}
		}
		if words := literalWords("echo " + quoteForBash(text)); words != nil && !slices.Equal(words[1:], []string{strings.ReplaceAll(text, "\x00", "")}) {
			t.Errorf("%q is read back as %q", text, words)
		}
		for _, agent := range Agents() {
			if answer := agent.denial(text); !json.Valid(answer) {
				t.Errorf("%s is not JSON", answer)
			}
		}
	})
}

func TestPowerShellWordsAreQuoted(t *testing.T) {
	got := (&call{powerShell: true}).inDir("C:\\it's $a `b\u201d\n", "npm ci")
	want := commandIndent + "Set-Location -LiteralPath \"C:\\it's `$a ``b`\u201d$([char]::ConvertFromUtf32(10))\"; npm ci"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyAPlainClaimIsMadeForTheSandbox(t *testing.T) {
	t.Setenv("DIBS_AGENT", "")
	c := newCall(Codex, payload{session: "s"}, nil)
	for command, want := range map[string]bool{
		`git commit-lock dibs claim /r --agent codex --session s --description 'a b'`: true,
		`gcl dibs claim /r --description="a b"`:                                       true,
		`gcl dibs claim /r --description 'a b' --session other`:                       false,
		`gcl dibs claim /r --description 'a b' --pid 1`:                               false,
		`gcl dibs claim "$DIR" --description 'a b'`:                                   false,
		`cd /q && gcl dibs claim . --description 'a b'`:                               false,
		`LAICLUSE_HOME=/q gcl dibs claim /r --description 'a b'`:                      false,
		`echo gcl dibs claim /r --description 'a b'`:                                  false,
		`gcl dibs claim`: false,
	} {
		if dir, description, plain := c.readClaim(literalWords(command)); plain != want || plain && (dir != "/r" || description != "a b") {
			t.Errorf("%s: got %q, %q, %t", command, dir, description, plain)
		}
	}
}

func TestEverySubscribedToolIsKnown(t *testing.T) {
	for _, agent := range Agents() {
		for _, subscription := range agent.Subscriptions() {
			for _, tool := range regexp.MustCompile(`\w+`).FindAllString(subscription.Matcher, -1) {
				if newCall(agent, payload{tool: tool}, nil).kind == ignored {
					t.Errorf("%s's %s is ignored", agent, tool)
				}
			}
		}
	}
}

type panickingReader struct{}

func (panickingReader) Read([]byte) (int, error) { panic("broken") }

func TestAPanicIsOnlyReported(t *testing.T) {
	var warnings bytes.Buffer
	answer := Answer(t.Context(), Claude, panickingReader{}, func(err error) { warnings.WriteString(err.Error()) })
	if answer != nil || warnings.String() != "internal error: broken" {
		t.Errorf("answered %q, and warned %q", answer, &warnings)
	}
}

// BenchmarkAnswer times a whole call that is allowed, in a shared checkout.
func BenchmarkAnswer(b *testing.B) {
	dir := b.TempDir()
	b.Setenv("LAICLUSE_HOME", b.TempDir())
	if err := exec.Command("git", "init", dir).Run(); err != nil {
		b.Fatal(err)
	}
	call := fmt.Sprintf(`{"session_id":"s","cwd":%q,"hook_event_name":"PreToolUse","tool_name":"Bash",`+
		`"tool_input":{"command":"sed -i s/a/b/ main.go && go test ./..."}}`, dir)
	for b.Loop() {
		if answer := Answer(b.Context(), Claude, strings.NewReader(call), func(err error) { b.Fatal(err) }); len(answer) > 0 {
			b.Fatalf("answered %s", answer)
		}
	}
}
