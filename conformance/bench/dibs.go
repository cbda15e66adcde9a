package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gcl-lock/gcl/conformance/dibs"
	"github.com/gcl-lock/gcl/conformance/sandbox"
)

// description marks the records in a listing.
const description = "measure things"

func dibsScenarios(size scale) []scenario {
	var all []scenario
	many := size(10_000, 20)
	for _, others := range []int{0, many} {
		suffix, phrase := "alone", ""
		if others > 0 {
			suffix, phrase = strconv.Itoa(others), fmt.Sprintf(", beside %d records of another holder", others)
		}
		for _, c := range []struct {
			verb, object string
			turn         func(claimant) float64
		}{
			{"claim", "a free checkout", claimant.claim},
			{"check", "a claimed checkout", claimant.inspect},
			{"release", "a claimed checkout", func(c claimant) float64 { return c.release("release", c.dir) }},
			{"release-all", "one record", func(c claimant) float64 { return c.release("release-all") }},
			{"list", "one record", func(c claimant) float64 { return c.timePrinting(c.impl.Command("list"), description, others+1) }},
		} {
			all = append(all, scenario{
				name: c.verb + "/" + suffix, title: "`" + c.verb + "` of " + c.object + phrase, rounds: 30, floor: flockTrue, startUp: true,
				prepare: func(s *stage) turn {
					s.require(c.verb != "list" || s.impl.Claims("list"), "the capability list")
					other := newClaimant(s)
					other.plant(others)
					own := other.successor()
					return func() float64 { return c.turn(own) }
				},
			})
		}
	}
	return append(all, scenario{
		name: fmt.Sprintf("release-all/%d-own", many), title: fmt.Sprintf("`release-all` of %d records", many), rounds: 15,
		floor: floor{"rm -r", func(s *stage) turn { return s.deleting(many) }},
		prepare: func(s *stage) turn {
			c := newClaimant(s)
			return func() float64 {
				c.plant(many - 1)
				elapsed := c.release("release-all")
				s.expect(len(s.dibsRecords()) == 0, "records are left")
				return elapsed
			}
		},
	})
}

// deleting times the deletion of files like records, unread.
func (s *stage) deleting(records int) turn {
	rm := s.requireProgram("rm")
	return func() float64 {
		for i := range records {
			s.write(s.dibsRecord(strconv.Itoa(i)), description)
		}
		elapsed := s.time([]string{rm, "-r", s.dibsLocks()})
		s.expect(len(s.dibsRecords()) == 0, "records are left")
		return elapsed
	}
}

// A claimant is a live holder with dibs on the working directory.
type claimant struct {
	*stage
	pid string
	// record is what the implementation wrote for its claim.
	record string
}

func newClaimant(s *stage) claimant {
	s.enterNewRepository()
	return claimant{stage: s}.successor()
}

// successor takes the working directory over for a new holder.
func (c claimant) successor() claimant {
	c.pid = strconv.Itoa(c.bystander())
	c.claim()
	c.record = c.read(c.dibsRecord(c.dir))
	return c
}

func (s *stage) dibsLocks() string { return filepath.Join(s.root, "home", ".laicluse", "locks") }

func (s *stage) dibsRecord(root string) string {
	return filepath.Join(s.dibsLocks(), dibs.RecordName(root))
}

func (s *stage) dibsRecords() []string {
	records, _ := filepath.Glob(filepath.Join(s.dibsLocks(), "*.lock"))
	return records
}

// plant gives the holder further directories, by copies of its record.
func (c claimant) plant(records int) {
	quoted := func(path string) string {
		text, _ := json.Marshal(path) // A string always can be.
		return string(text)
	}
	for i := range records {
		root := filepath.Join(c.root, strconv.Itoa(i))
		c.write(c.dibsRecord(root), strings.Replace(c.record, quoted(c.dir), quoted(root), 1))
	}
}

func (c claimant) claim() float64 {
	c.check(os.RemoveAll(c.dibsRecord(c.dir)))
	elapsed := c.time(c.impl.Command("claim", c.dir, "--pid", c.pid, "--description", description))
	c.expect(strings.Contains(c.read(c.dibsRecord(c.dir)), c.pid), "the claim left no record of its holder")
	return elapsed
}

func (c claimant) inspect() float64 { return c.timePrinting(c.impl.Command("check", c.dir), c.pid, 1) }

func (c claimant) release(args ...string) float64 {
	c.write(c.dibsRecord(c.dir), c.record)
	elapsed := c.time(c.impl.Command(append(args, "--pid", c.pid)...))
	c.expect(!sandbox.Exists(c.dibsRecord(c.dir)), "the record is still there")
	return elapsed
}
