package bench

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/ttd/ttd/testdata/fixture"
)

const (
	warmUpTime = time.Second
	loadTime   = 5 * time.Second
)

// postgres measures a server whose processes share much memory. pgbench itself is not recorded.
func (b bench) postgres() error {
	c, err := newCluster(b.ctx)
	if err != nil {
		return err
	}
	defer os.RemoveAll(c.dir)
	ttd, trace := c.path("ttd"), c.path("trace")
	if err := errors.Join(copyProgram(b.TTD, ttd), c.create()); err != nil {
		return err
	}
	return b.server("PostgreSQL under `pgbench -c4`", ttd, trace, c.rate)
}

// cluster is a PostgreSQL database in a folder of its own. It listens on loopback only, and asks for a password.
type cluster struct {
	ctx      context.Context
	bin, dir string
	owner    *syscall.Credential // nil for the present user
	port     int
	password string
}

func newCluster(ctx context.Context) (c *cluster, err error) {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres") // the pattern is sound
	if len(servers) == 0 {
		return nil, fmt.Errorf("postgresql %w", fixture.ErrMissing)
	}
	c = &cluster{ctx: ctx, bin: filepath.Dir(servers[len(servers)-1]), password: rand.Text()}
	if c.owner, err = ordinaryUser(); err != nil {
		return nil, err
	}
	if c.port, err = freePort(); err != nil {
		return nil, err
	}
	c.dir, err = os.MkdirTemp("", "ttd-postgres-") // the workspace is closed to another user
	return c, err
}

// ordinaryUser returns one to run as in place of root, which PostgreSQL refuses to be.
func ordinaryUser() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	var owner syscall.Credential
	_, err = fmt.Sscan(nobody.Uid+" "+nobody.Gid, &owner.Uid, &owner.Gid)
	return &owner, err
}

func copyProgram(from, to string) error {
	program, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, program, 0o755)
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) program(name string) string { return filepath.Join(c.bin, name) }

// command gets none of the user's environment, which might name another server.
func (c *cluster) command(argv ...string) *exec.Cmd {
	command := exec.CommandContext(c.ctx, argv[0], argv[1:]...)
	command.Dir, command.SysProcAttr = c.dir, &syscall.SysProcAttr{Credential: c.owner}
	command.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + c.dir, "TTD_CACHE=" + c.path("cache"), "PGHOST=127.0.0.1",
		"PGPORT=" + strconv.Itoa(c.port), "PGUSER=bench", "PGPASSWORD=" + c.password, "PGDATABASE=postgres"}
	return command
}

func (c *cluster) run(argv ...string) ([]byte, error) {
	out, err := c.command(argv...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%q: %w: %.300q", argv, err, out)
	}
	return out, nil
}

// create makes the database of which each run gets a copy.
func (c *cluster) create() error {
	if c.owner != nil {
		if err := os.Chown(c.dir, int(c.owner.Uid), int(c.owner.Gid)); err != nil {
			return err
		}
	}
	if err := os.WriteFile(c.path("password"), []byte(c.password), 0o644); err != nil {
		return err
	}
	if _, err := c.run(c.program("initdb"), "-D", "first", "-U", "bench", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync"); err != nil {
		return err
	}
	return c.serve("first", nil, func() error {
		_, err := c.run(c.program("pgbench"), "-i")
		return err
	})
}

// serve runs the server, behind a wrapper if there is one, for as long as work takes.
func (c *cluster) serve(data string, wrapper []string, work func() error) error {
	server := c.command(append(wrapper, c.program("postgres"), "-D", data, "-h", "127.0.0.1", "-k", "")...)
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGQUIT) } // it takes its children with it
	var log bytes.Buffer
	server.Stderr = &log
	if err := server.Start(); err != nil {
		return err
	}
	err := awaitServer(c.ctx, func() error { _, err := c.run(c.program("pg_isready")); return err })
	if err == nil {
		err = work()
	}
	if _, stopErr := c.run(c.program("pg_ctl"), "stop", "-D", data, "--no-wait"); stopErr != nil {
		_ = server.Cancel() // it may have ended already
	}
	if err := errors.Join(err, server.Wait()); err != nil {
		return fmt.Errorf("%w; the server said %.500q", err, log.Bytes())
	}
	return nil
}

var ratePattern = regexp.MustCompile(`(?m)^tps = ([0-9.]+)`)

// rate returns the transactions a second of a server with a fresh copy of the database.
func (c *cluster) rate(wrapper ...string) (rate float64, err error) {
	defer os.RemoveAll(c.path("copy"))
	if _, err := c.run("/bin/cp", "-a", "first", "copy"); err != nil {
		return 0, err
	}
	var report []byte
	err = c.serve("copy", wrapper, func() (err error) {
		for _, length := range []time.Duration{warmUpTime, loadTime} {
			if report, err = c.run(c.program("pgbench"), "-c4", "--no-vacuum", "-T", fmt.Sprint(length.Seconds())); err != nil {
				break
			}
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	found := ratePattern.FindSubmatch(report)
	if found == nil {
		return 0, fmt.Errorf("pgbench gave no rate: %.300q", report)
	}
	return strconv.ParseFloat(string(found[1]), 64)
}
