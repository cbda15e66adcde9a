package dial

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("PGPASSFILE", os.DevNull)
	m.Run()
}

// heard is what a Dialer said.
type heard struct{ warnings, debug []string }

func (h *heard) options() Options {
	return Options{
		Warn:  func(line string) { h.warnings = append(h.warnings, line) },
		Debug: func(line string) { h.debug = append(h.debug, line) },
	}
}

func TestStringsLeadWhereTheySay(t *testing.T) {
	type place struct {
		host                     string
		port                     uint16
		user, password, database string
	}
	t.Setenv("PGUSER", "fallback")
	for text, want := range map[string]place{
		"postgres://u:p@db.example:6543/locks":          {"db.example", 6543, "u", "p", "locks"},
		" POSTGRESQL://u:p@[::1]/locks\r\n":             {"::1", 5432, "u", "p", "locks"},
		"postgres://u:a%2Fb%40+c@h/my%20db":             {"h", 5432, "u", "a/b@+c", "my db"},
		`postgres://u:100% s@fe:#'\@h/d`:                {"h", 5432, "u", `100% s@fe:#'\`, "d"},
		"postgres://u:p@h:1/d?host=other&port=2&user=v": {"other", 2, "v", "p", "d"},
		"postgres://u@/d?host=/run/postgresql":          {"/run/postgresql", 5432, "u", "", "d"},
		"postgres://%2Frun%2Fpostgresql/d":              {"/run/postgresql", 5432, "fallback", "", "d"},
		"postgres:///d?user=me@example.com":             {"localhost", 5432, "me@example.com", "", "d"},
		"/run/postgresql locks":                         {"/run/postgresql", 5432, "fallback", "", "locks"},
		"socket:/run/postgresql?db=locks":               {"/run/postgresql", 5432, "fallback", "", "locks"},
	} {
		g := NewWithT(t)
		d, err := New(text, Options{})
		g.Expect(err).NotTo(HaveOccurred(), text)
		g.Expect(place{d.config.Host, d.config.Port, d.config.User, d.config.Password, d.config.Database}).To(Equal(want), text)
	}
}

func TestOnlySharedParametersReachTheServer(t *testing.T) {
	g := NewWithT(t)
	var said heard
	d, err := New("postgres://u@localhost/d?pgbouncer=true&search_path=other&options=-c+search_path%3Dlocks", said.options())
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(d.config.RuntimeParams).To(Equal(map[string]string{"client_encoding": "UTF8", "options": "-c search_path=locks"}))
	g.Expect(said.warnings).To(ConsistOf(ContainSubstring("search_path parameter")))
}

func TestOnePolicyForEveryString(t *testing.T) {
	for _, c := range []struct{ rest, pgSSLMode, applied, warning string }{
		{"db.example/d", "", "unset applied as plaintext", "db.example without TLS"},
		{"db.example/d?sslmode=disable", "require", "disable applied as plaintext", "without TLS"},
		{"db.example/d?sslmode=", "require", "require applied as verify-full", ""},
		{"db.example/d?sslmode=misspelt", "", "misspelt applied as verify-full", ""},
		{"db.example/d?ssl=true", "", "unset applied as verify-full", ""},
		{"db.example/d?sslnegotiation=direct", "", "unset applied as verify-full, direct SSL negotiation", ""},
		{"db.example/d?sslmode=require&uselibpqcompat=true", "", "require applied as libpq", "uselibpqcompat"},
		{"db.example/d?sslmode=verify-full&uselibpqcompat=true", "", "verify-full applied as verify-full", ""},
		{"localhost/d?host=db.example", "", "unset applied as plaintext", "db.example without TLS"},
		{"localhost/d?host=/run,db.example", "require", "require applied as verify-full", ""},
		{"localhost.example/d", "", "unset applied as plaintext", "without TLS"},
		{"db.example/d?host=/run/postgresql", "require", "require applied as plaintext", ""},
		{"db.localhost/d", "", "unset applied as plaintext", ""},
		{"[::1]/d", "", "unset applied as plaintext", ""},
		{"127.0.0.1/d?sslmode=disable&sslnegotiation=direct", "", "disable applied as plaintext", "Direct SSL negotiation is not used"},
	} {
		t.Setenv("PGSSLMODE", c.pgSSLMode)
		for _, password := range []string{"plain", "with space", "stray%zz"} {
			g := NewWithT(t)
			var said heard
			_, err := New("postgres://u:"+password+"@"+c.rest, said.options())
			g.Expect(err).NotTo(HaveOccurred(), c.rest)
			g.Expect(said.debug).To(ConsistOf("Database connection: sslmode="+c.applied+"."), c.rest)
			if c.warning == "" {
				g.Expect(said.warnings).To(BeEmpty(), c.rest)
			} else {
				g.Expect(said.warnings).To(ConsistOf(ContainSubstring(c.warning)), c.rest)
			}
		}
	}
}

func TestPlaintextToPGHOSTWarns(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("PGHOST", "db.example")
	var said heard
	g.Expect(New("postgres:///d", said.options())).NotTo(BeNil())
	g.Expect(said.warnings).To(ConsistOf(ContainSubstring("db.example without TLS")))
}

func TestUnusableStringsAreNotQuoted(t *testing.T) {
	for text, cause := range map[string]string{
		"host=h password=sesame":                                "must look like postgres://",
		"u:sesame@h/d":                                          "must look like postgres://",
		"postgres://u:sesame":                                   "invalid port",
		"postgres://u:12/sesame@h/d":                            "%2F",
		"postgres://u:12?sesame@h/d":                            "%3F",
		"postgres://u:12?x=sesame@h/d":                          "%3F",
		"postgres://u:p@sesame?x=y@h/d":                         "%3F",
		"postgres://u:sesame@h/d?sslnegotiation=fast":           `sslnegotiation is "fast"`,
		"postgres://u:sesame@h/d?connect_timeout=sesame":        "connect_timeout",
		"postgres://u:sesame@h/d?sslrootcert=/no/such/file.pem": "/no/such/file.pem",
		"postgres://u:sesame%00@h/d":                            "NUL",
	} {
		_, err := New(text, Options{})
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("sesame")), Not(ContainSubstring("host=")))), text)
	}
	_, err := New(" \n", Options{})
	NewWithT(t).Expect(err).To(MatchError(ErrUnset))
}

func TestRedactHidesTheStringAndThePassword(t *testing.T) {
	g := NewWithT(t)
	const text = "postgres://u:e@localhost/d"
	d, err := New(text, Options{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(d.Redact(`the server echoed "e e e" and ` + text)).To(Equal(`the server echoed "*** *** ***" and $MUTEX_DATABASE_URL`))
}
