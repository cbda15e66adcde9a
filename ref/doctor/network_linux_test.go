package doctor

import "testing"

func TestNetworkMount(t *testing.T) {
	const mounts = `/dev/vda / ext4 rw 0 0
server:/home /home nfs4 rw 0 0
/dev/vdb /home/me/scratch xfs rw 0 0
me@server: /mnt/my\040work fuse.sshfs rw 0 0
C:\134 /mnt/c 9p rw 0 0
`
	for dir, want := range map[string]string{
		"/srv/repo": "", "/home": "nfs4", "/home/me/repo": "nfs4", "/homely": "", "/home/me/scratch/repo": "",
		"/mnt/my work/repo": "fuse.sshfs", "/mnt/c/repo": "9p",
	} {
		if got := networkMount(mounts, dir); got != want {
			t.Errorf("%s: got %q, want %q", dir, got, want)
		}
	}
}
