package dial

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// settings are the parts of a connection string, under libpq's keywords.
type settings map[string]string

// parse splits a connection string the way the table's other clients do, so
// that one string leads all of them to one table. Neither net/url nor pgx
// serves: both refuse a space or a stray percent sign, and both quote the
// string in their errors. These errors quote nothing.
//
// The name of the database is returned apart, since only the path gives it.
func parse(text string) (s settings, database string, err error) {
	if strings.HasPrefix(text, "/") {
		directory, database, _ := strings.Cut(text, " ")
		return settings{"host": directory}, database, nil
	}
	text, query, _ := strings.Cut(text, "?")
	s = settings{}
	for pair := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(pair, "=")
		if strings.Contains(pair, "@") && !mayHoldAt(key) {
			return nil, "", errUnescaped
		}
		s.set(decode(key, url.QueryUnescape), decode(value, url.QueryUnescape))
	}

	scheme, rest, _ := strings.Cut(text, ":")
	scheme = strings.ToLower(scheme)
	rest, hasAuthority := strings.CutPrefix(rest, "//")
	if scheme != "socket" && (!hasAuthority || strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+-.") != "") {
		return nil, "", errors.New("it must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	authority, path, _ := strings.Cut(rest, "/")
	if strings.Contains(path, "@") {
		return nil, "", errUnescaped
	}
	path = decode(path, url.PathUnescape)
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, _ := strings.Cut(authority[:at], ":")
		s.setDefault("user", decode(user, url.PathUnescape))
		s.setDefault("password", decode(password, url.PathUnescape))
		authority = authority[at+1:]
	}
	if scheme == "socket" {
		s["host"] = "/" + path
		return s, s["db"], nil
	}
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		s.setDefault("port", authority[colon+1:])
		authority = authority[:colon]
	}
	s.setDefault("host", decode(strings.Trim(authority, "[]"), url.PathUnescape))
	return s, path, nil
}

// mayHoldAt tells whether a parameter is a name or a path. An @ in any other is the end of a password with a ? in it.
func mayHoldAt(key string) bool {
	return slices.Contains([]string{
		"user", "password", "host", "db", "dbname", "database", "options", "application_name", "fallback_application_name",
		"passfile", "service", "search_path",
	}, key) || strings.HasPrefix(key, "ssl") && !strings.Contains(key, "@")
}

// errUnescaped stops a string in which a piece of the password would be taken
// for a host or a database, and so be sent away and shown in errors.
var errUnescaped = errors.New("write / as %2F and ? as %3F in the password, and @ as %40 after the host")

// decode takes a part that is not valid percent-encoding as it is written.
func decode(part string, unescape func(string) (string, error)) string {
	if decoded, err := unescape(part); err == nil {
		return decoded
	}
	return part
}

// set ignores an empty value, which counts as unset everywhere.
func (s settings) set(key, value string) {
	if value != "" {
		s[key] = value
	}
}

func (s settings) setDefault(key, value string) {
	if s[key] == "" {
		s.set(key, value)
	}
}

// String writes the settings in libpq's keyword form.
func (s settings) String() string {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`)
	var text strings.Builder
	for key, value := range s {
		text.WriteString(key + "='" + quote.Replace(value) + "' ")
	}
	return text.String()
}
