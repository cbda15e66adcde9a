// Package mutex is the conformance profile of the mutex. Importing it registers the profile.
//
// A run starts a PostgreSQL of its own, and implementations see none of the caller's connection settings or profiles.
package mutex

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gcl-lock/gcl/conformance/adapter"
	"github.com/gcl-lock/gcl/conformance/sandbox"
	"github.com/gcl-lock/gcl/conformance/script"
	"github.com/gcl-lock/gcl/conformance/suite"
	"github.com/gcl-lock/gcl/internal/postgres"
	"github.com/gcl-lock/gcl/testdata"
)

// Name is the profile's name.
const Name = "mutex"

const (
	// clusterVariable tells the process that plays a case how to reach the run's server.
	clusterVariable = "GCL_CONFORMANCE_POSTGRES"
	urlVariable     = "MUTEX_DATABASE_URL"
)

func init() {
	suite.Register(suite.Profile{Name: Name, Cases: cases, Interop: interop, Start: start, Prepare: prepare})
}

func cases() ([]suite.Case, error) { return script.Cases(testdata.Files, Name, dialect()) }

func dialect() script.Dialect {
	commands := map[string]script.Command{}
	for _, group := range []map[string]script.Command{clientCommands, tableCommands, networkCommands, serverCommands, tlsCommands} {
		maps.Copy(commands, group)
	}
	return script.Dialect{Commands: commands, Variables: func(b *sandbox.Box) []string {
		return []string{
			"URL=" + stage.url.String(), "ROLE=" + stage.role, "PASSWORD=" + stage.cluster.Password,
			"SERVER=" + stage.url.Host, "DATABASE=" + stage.name, "PROFILES=" + profilesPath(b),
		}
	}}
}

// interop plays each script of the interop directory with every ordered pair, and then the hammer with all.
func interop(impls []*adapter.Impl, seed uint64) []suite.Case {
	var all []suite.Case
	for first, second := range suite.Pairs(impls) {
		all = append(all, pairCases(first, second)...)
	}
	return append(all, hammerCase(impls, seed))
}

func pairCases(first, second *adapter.Impl) []suite.Case {
	d := dialect()
	d.Commands["first"] = script.Command{Run: func(c script.Call) { c.Use(first) }}
	d.Commands["second"] = script.Command{Run: func(c script.Call) { c.Use(second) }}
	cases, err := script.Cases(testdata.Files, Name+"/interop", d)
	if err != nil {
		panic(err) // The files are embedded.
	}
	for i, c := range cases {
		cases[i].Name = fmt.Sprintf("%s/%s/%s", strings.Replace(c.Name, "/", "-", 1), first.Name, second.Name)
	}
	return cases
}

func start(ctx context.Context) (env []string, stop func(), err error) {
	server, err := postgres.Start(ctx, postgres.Options{})
	if err != nil {
		return nil, nil, err
	}
	cluster, _ := json.Marshal(server.Cluster) // It is plain data.
	return []string{clusterVariable + "=" + string(cluster)}, server.Close, nil
}

// prepare gives each case an empty table, a home directory with no profiles, and wrappers that lock the id x.
func prepare(b *sandbox.Box) {
	b.UnsetPrefixed("MUTEX_", "PG", "DATABASE_URL=", clusterVariable+"=")
	b.Set(b.Impl.Env...)
	b.Set("HOME="+b.Work, "USERPROFILE="+b.Work, "APPDATA="+b.Work, "XDG_CONFIG_HOME="+filepath.Join(b.Work, "config"))
	b.Wrap = func(argv []string, options ...string) []string {
		return b.Impl.Command(slices.Concat([]string{"lock", "x"}, options, []string{"--"}, argv)...)
	}
	var cluster postgres.Cluster
	b.Check(json.Unmarshal([]byte(os.Getenv(clusterVariable)), &cluster))
	stage = open(b, cluster)
	b.Set(urlVariable + "=" + stage.url.String())
}

func profilesPath(b *sandbox.Box) string {
	return filepath.Join(b.Work, "config", "releasetools-mutex", "profiles.toml")
}
