package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestTheDebRunsOutsideTheCheckout(t *testing.T) {
	if os.Getenv("CI") != "true" {
		t.Skip("it fetches the packagers; set CI=true")
	}
	out, root := t.TempDir(), t.TempDir()
	if err := Run(t.Context(), Options{Version: "1.2.3", Out: out}); err != nil {
		t.Fatal(err)
	}
	says := func(want string, argv ...string) {
		t.Helper()
		command := exec.Command(argv[0], argv[1:]...)
		command.Dir, command.Env = root, []string{"HOME=" + root, "PATH=/usr/bin:/bin"}
		if got, err := command.CombinedOutput(); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%v: %v, and no %q in %.500q", argv, err, want, got)
		}
	}
	deb, ttd := filepath.Join(out, "ttd_1.2.3_amd64.deb"), filepath.Join(root, "usr/bin/ttd")
	says("1.2.3", fixture.Need(t, "dpkg-deb"), "--field", deb, "Version")
	says("", "dpkg-deb", "--extract", deb, root)
	says("ttd 1.2.3", ttd, "--version")
	says("There is no dynamic section", fixture.Need(t, "readelf"), "--dynamic", ttd)
	says("hello", ttd, "record", "echo", "hello")
	says("hello", ttd, "replay", "-a")
	says("ttd 1.2.3", "zcat", "usr/share/man/man1/ttd-record.1.gz")
	says("__start_ttd", "cat", "usr/share/bash-completion/completions/ttd")
	says("ttd-1.2.3-linux-amd64/bin/ttd", "tar", "-tf", filepath.Join(out, "ttd-1.2.3-linux-amd64.tar.gz"))
	says("/usr/share/man/man1/", "grep", "-ao", "/usr/share/man/man1/", filepath.Join(out, "ttd-1.2.3-1.x86_64.rpm"))
	says("extension/package.json", "grep", "-ao", "extension/package.json", filepath.Join(out, "ttd-1.2.3.vsix"))
}

func TestABadVersionIsRefused(t *testing.T) {
	if err := Run(t.Context(), Options{Version: "v1; ls", Out: t.TempDir()}); err == nil || !strings.Contains(err.Error(), "1.2.3") {
		t.Errorf("got %v", err)
	}
}
