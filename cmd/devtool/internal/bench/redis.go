package bench

import (
	"crypto/rand"
	"encoding/csv"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/ttd/ttd/testdata/fixture"
)

// redis measures a server that does little but make system calls. redis-benchmark itself is not recorded.
func (b bench) redis() error {
	for _, program := range []string{"redis-server", "redis-cli", "redis-benchmark"} {
		if _, err := fixture.Find(program); err != nil {
			return err
		}
	}
	return b.server("redis under `redis-benchmark -t set`", b.TTD, filepath.Join(b.Dir, "redis-trace"), b.redisRate)
}

// redisRate returns the requests a second of a fresh server, which listens on loopback only and asks for a password.
func (b bench) redisRate(wrapper ...string) (rate float64, err error) {
	const requests = "300000"
	number, err := freePort()
	if err != nil {
		return 0, err
	}
	port, password := strconv.Itoa(number), rand.Text()
	argv := append(wrapper, "redis-server", "-")
	server := exec.CommandContext(b.ctx, argv[0], argv[1:]...)
	server.Dir = b.Dir
	server.Stdin = strings.NewReader(fmt.Sprintf("bind 127.0.0.1\nport %s\nrequirepass %s\nsave \"\"\n", port, password))
	if err := server.Start(); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, server.Process.Signal(syscall.SIGTERM), server.Wait()) }()

	client := func(program string, args ...string) ([]byte, error) {
		return exec.CommandContext(b.ctx, program, append([]string{"-h", "127.0.0.1", "-p", port, "-a", password}, args...)...).Output()
	}
	if err := awaitServer(b.ctx, func() error { _, err := client("redis-cli", "ping"); return err }); err != nil {
		return 0, err
	}
	report, err := client("redis-benchmark", "-t", "set", "-n", requests, "--csv")
	if err != nil {
		return 0, err
	}
	rows, err := csv.NewReader(strings.NewReader(string(report))).ReadAll()
	if err != nil || len(rows) != 2 || len(rows[1]) < 2 {
		return 0, fmt.Errorf("redis-benchmark gave no rate: %.300q", report)
	}
	return strconv.ParseFloat(rows[1][1], 64)
}
