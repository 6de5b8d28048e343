package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// referenceClients installs the packages of testdata/editors in the user's cache, once, and returns their folder.
func referenceClients(u *user) string {
	npm := fixture.Need(u, "npm")
	cache, err := os.UserCacheDir()
	u.check(err)
	cache = filepath.Join(cache, "ttd-tests")
	manifest, err := os.ReadFile(fixture.Path("editors/package.json"))
	u.check(err)
	dir := filepath.Join(cache, fmt.Sprintf("clients-%.8x", sha256.Sum256(manifest)))
	modules := filepath.Join(dir, "node_modules")
	if _, err := os.Stat(modules); err == nil {
		return modules
	}
	u.check(os.MkdirAll(cache, 0o700))
	staging, err := os.MkdirTemp(cache, "installing-")
	u.check(err)
	defer os.RemoveAll(staging)
	u.check(os.WriteFile(filepath.Join(staging, "package.json"), manifest, 0o600))
	install := exec.CommandContext(u.Context(), npm, "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
	install.Dir = staging
	if output, err := install.CombinedOutput(); err != nil && os.Getenv("CI") != "true" {
		u.Skipf("npm install: %v\n%s", err, output)
	} else if err != nil {
		u.Fatalf("npm install: %v\n%s", err, output)
	}
	if err := os.Rename(staging, dir); !os.IsExist(err) { // another run may have been quicker
		u.check(err)
	}
	return modules
}

func TestReferenceClients(t *testing.T) {
	u := newUser(t)
	node := fixture.Need(t, "node")
	u.env = append(u.env, "NODE_PATH="+referenceClients(u))
	run := func(script string, args ...string) {
		if output, err := u.program(append([]string{node, fixture.Path(script), binary}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, output)
		}
	}
	line := func(mark string) string { return fmt.Sprint(fixture.Line(t, accountSource, mark)) }
	run("editors/dap.js", fixture.Build(t, accountSource), fixture.Path(accountSource), line("crash"), line("overrun"))
	run("editors/mcp.js", u.list()[0].Path)
}
