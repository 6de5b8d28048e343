// Package release builds what users install: a tarball, a .deb, an .rpm and VS Code's extension.
package release

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/ttd/ttd/testdata/fixture"
)

// The packagers are fetched when needed, so that their many dependencies stay out of go.mod.
const (
	nfpm = "github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.45.2"
	vsce = "@vscode/vsce@3.6.0"
)

const extension = "cmd/devtool/vscode"

// Options say what to build, and where to put it.
type Options struct {
	Version, Out string
	TrimPath     bool // leaves this machine's paths out of the binary, at the price of compiling everything afresh
}

var versionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+$`)

// completions gives each shell's file, under the prefix.
var completions = map[string]string{
	"bash": "share/bash-completion/completions/ttd",
	"zsh":  "share/zsh/site-functions/_ttd",
	"fish": "share/fish/vendor_completions.d/ttd.fish",
}

// builder runs steps until one fails.
type builder struct {
	Options
	ctx    context.Context
	prefix string // the tree that is installed
	err    error
}

// Run builds a release of this checkout.
func Run(ctx context.Context, options Options) (err error) {
	if !versionPattern.MatchString(options.Version) {
		return fmt.Errorf("the version %q is not of the form 1.2.3", options.Version)
	}
	if options.Out, err = filepath.Abs(options.Out); err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "ttd-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	name := "ttd-" + options.Version + "-linux-amd64"
	b := &builder{Options: options, ctx: ctx, prefix: filepath.Join(work, name), err: os.MkdirAll(options.Out, 0o755)}
	b.stage()
	b.run(work, "tar", "--owner=0", "--group=0", "-czf", filepath.Join(b.Out, name+".tar.gz"), name)
	for _, format := range []string{"deb", "rpm"} {
		b.run(b.prefix, "go", "run", nfpm, "package", "-f", checkout("cmd/devtool/internal/release/nfpm.yaml"), "-p", format, "-t", b.Out)
	}
	b.packExtension(filepath.Join(work, "vscode"))
	return b.err
}

func checkout(path string) string { return filepath.Join(fixture.Path(".."), path) }

// path returns a file under the prefix, whose folder it makes.
func (b *builder) path(name string) string {
	path := filepath.Join(b.prefix, name)
	b.err = errors.Join(b.err, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (b *builder) stage() {
	ttd, version := b.path("bin/ttd"), "-ldflags=-X main.release="+b.Version
	trim := fmt.Sprint("-trimpath=", b.TrimPath)
	b.run(checkout("."), "go", "build", trim, version, "-o", ttd, "./cmd/ttd")
	pages := filepath.Dir(b.path("share/man/man1/ttd.1"))
	b.run(checkout("."), "go", "run", trim, "-tags=manual", version, "./cmd/ttd", pages)
	b.run(pages, "gzip", "-9nr", ".")
	for shell, file := range completions {
		script := b.run(b.prefix, ttd, "completion", shell)
		b.err = errors.Join(b.err, os.WriteFile(b.path(file), script, 0o644))
	}
	docs := filepath.Dir(b.path("share/doc/ttd/README.md"))
	b.run(checkout("."), "cp", "-r", "README.md", "LICENSE", "docs", docs)
}

// packExtension works on a copy, since the packager writes the version into the manifest.
func (b *builder) packExtension(dir string) {
	b.run(checkout("."), "cp", "-r", extension, dir)
	b.run(dir, "npx", "--yes", vsce, "package", b.Version, "--no-git-tag-version", "--no-dependencies",
		"-o", filepath.Join(b.Out, "ttd-"+b.Version+".vsix"))
}

func (b *builder) run(dir string, argv ...string) (output []byte) {
	if b.err != nil {
		return nil
	}
	command := exec.CommandContext(b.ctx, argv[0], argv[1:]...)
	command.Dir, command.Stderr = dir, os.Stderr
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "VERSION="+b.Version)
	output, err := command.Output()
	if err != nil {
		b.err = fmt.Errorf("%v: %w\n%s", argv, err, output)
	}
	return output
}
