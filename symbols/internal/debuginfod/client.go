// Package debuginfod fetches debug files and sources by build id from the servers that the user names.
// It keeps them where elfutils does, so that gdb and ttd fetch a debug file only once between them.
package debuginfod

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	defaultTimeout = 15 * time.Second
	defaultMaxSize = 8 << 30
	maxSourceSize  = 64 << 20
	maxIDSize      = 64
	missLifetime   = 10 * time.Minute // how long it is believed that no server has a file
)

// Client is safe for concurrent use. A nil Client has no files.
type Client struct {
	servers []*server
	cache   string
	timeout time.Duration // for the server to send anything more
	maxTime time.Duration // for a whole file; 0 for no limit
	maxSize int64
	warn    func(string)

	ctx     context.Context
	stop    context.CancelFunc
	flights singleflight.Group
	failed  sync.Map // the paths in the cache that this client has failed to fill
	running sync.Map // the set of *transfer
}

type server struct {
	*url.URL
	down atomic.Bool // it did not answer, so no other file waits for it
}

// FromEnvironment returns a client for the servers in DEBUGINFOD_URLS, or nil if there are none.
func FromEnvironment(warn func(string)) *Client {
	c := &Client{warn: func(message string) { warn("debuginfod: " + message) }}
	for text := range strings.FieldsSeq(os.Getenv("DEBUGINFOD_URLS")) {
		if address, err := url.Parse(text); err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != "" {
			c.servers = append(c.servers, &server{URL: address})
		} else if !strings.HasPrefix(text, "ima:") { // elfutils' policy for signatures
			c.warn(fmt.Sprintf("ignoring %q in DEBUGINFOD_URLS, which is not an http or https address", text))
		}
	}
	if len(c.servers) == 0 {
		return nil
	}
	if c.cache = os.Getenv("DEBUGINFOD_CACHE_PATH"); c.cache == "" {
		home, err := os.UserCacheDir()
		if err != nil {
			c.warn(fmt.Sprintf("there is nowhere to keep files (%v): set DEBUGINFOD_CACHE_PATH", err))
			return nil
		}
		c.cache = filepath.Join(home, "debuginfod_client")
	}
	c.timeout = cmp.Or(time.Duration(c.setting("DEBUGINFOD_TIMEOUT", 32))*time.Second, defaultTimeout)
	c.maxTime = time.Duration(c.setting("DEBUGINFOD_MAXTIME", 32)) * time.Second
	c.maxSize = cmp.Or(c.setting("DEBUGINFOD_MAXSIZE", 62), defaultMaxSize)
	c.ctx, c.stop = context.WithCancel(context.Background())
	return c
}

// setting returns a variable's number, or 0 for the default.
func (c *Client) setting(name string, bits int) int64 {
	text := cmp.Or(os.Getenv(name), "0")
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		c.warn(fmt.Sprintf("ignoring %s=%q, which is not a number in range", name, text))
		return 0
	}
	return max(n, 0)
}

// Stop ends the transfers under way, and lets no other begin.
func (c *Client) Stop() {
	if c != nil {
		c.stop()
	}
}

// File names one file of a build.
type File struct {
	id       []byte
	resource string // its part of the address
	name     string // in the cache
	title    string
	maxSize  int64
	check    func(path string) error
}

// DebugFile names the debug file of a program or library. Only a download that passes the check is kept.
func DebugFile(id []byte, owner string, check func(path string) error) File {
	return File{id, "debuginfo", "debuginfo", "debug information for " + path.Base(owner), 1 << 62, check}
}

// SourceFile names a source file, by its absolute path in the debug information.
func SourceFile(id []byte, source string) File {
	source = path.Clean("/" + source)
	parts := strings.Split(source, "/")
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(url.QueryEscape(part), "+", "%20")
	}
	sum, base := sha256.Sum256([]byte(source)), parts[len(parts)-1]
	name := fmt.Sprintf("source-%x-%s", sum[:8], base[max(len(base)-100, 0):])
	return File{id, "source" + strings.Join(parts, "/"), name, path.Base(source), maxSourceSize, func(string) error { return nil }}
}

func (c *Client) pathOf(f File) string {
	if c == nil || len(f.id) == 0 || len(f.id) > maxIDSize {
		return ""
	}
	return filepath.Join(c.cache, hex.EncodeToString(f.id), f.name)
}

// Cached returns the path of a file that has been fetched before, or "".
func (c *Client) Cached(f File) string {
	// An empty file is how elfutils notes a miss.
	if info, err := os.Stat(c.pathOf(f)); err != nil || info.Size() == 0 || f.check(c.pathOf(f)) != nil {
		return ""
	}
	return c.pathOf(f)
}

// Fetch returns the path of a file, which it downloads if need be, or "".
func (c *Client) Fetch(f File) string {
	target := c.pathOf(f)
	if target == "" {
		return ""
	}
	if _, failed := c.failed.Load(target); failed {
		return ""
	}
	found, _, _ := c.flights.Do(target, func() (any, error) { return c.Cached(f) != "" || c.ask(f, target), nil })
	if !found.(bool) {
		c.failed.Store(target, true)
		return ""
	}
	return target
}

// ask tries the servers in their order.
func (c *Client) ask(f File, target string) (found bool) {
	miss, asked := target+".miss", fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, c.servers)))
	if info, err := os.Stat(miss); err == nil && time.Since(info.ModTime()) < missLifetime {
		if text, _ := os.ReadFile(miss); string(text) == asked {
			return false
		}
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
		c.warn(fmt.Sprintf("files cannot be kept in %s (%v): set DEBUGINFOD_CACHE_PATH", c.cache, errors.Unwrap(err)))
		return false
	}
	denials := 0
	for _, s := range c.servers {
		if s.down.Load() {
			continue
		}
		switch err := c.download(s, f, target); {
		case err == nil:
			return true
		case c.ctx.Err() != nil:
			return false
		case errors.Is(err, errAbsent):
			denials++
		default:
			c.warn(fmt.Sprintf("no %s from %s: %v", f.title, s.Redacted(), err))
		}
	}
	if denials == len(c.servers) {
		_ = os.WriteFile(miss, []byte(asked), 0o600) // without it the question is only asked again
	}
	return false
}
