//go:build unix

package process

import (
	"testing"

	"github.com/gcl-lock/gcl/conformance/helper"
)

func TestATreeSparesWhoeverGetsItsIDNext(t *testing.T) {
	stranger, err := Start(Spec{Argv: helper.Do("hang")})
	if err != nil {
		t.Fatal(err)
	}
	defer stranger.Close()
	ended := &tree{session: stranger.Pid(), mark: []byte("a mark that nobody has")}
	ended.rootReaped()
	if ended.kill(); !Alive(stranger.Pid()) {
		t.Error("the stranger was killed")
	}
}
