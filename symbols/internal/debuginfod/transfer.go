package debuginfod

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

var errAbsent = errors.New("the server does not have it")

// transfer is a download under way. Writing to it counts bytes, and puts off the timeout.
type transfer struct {
	title      string
	done, size atomic.Int64
	timeout    time.Duration
	watchdog   *time.Timer
}

func (t *transfer) Write(p []byte) (int, error) {
	t.done.Add(int64(len(p)))
	t.watchdog.Reset(t.timeout)
	return len(p), nil
}

// Progress describes a download that is under way, or is "".
func (c *Client) Progress() (text string) {
	if c == nil {
		return ""
	}
	for key := range c.running.Range {
		t := key.(*transfer)
		line := "downloading " + t.title
		if done, size := t.done.Load(), t.size.Load(); size > 0 {
			line += fmt.Sprintf(", %d%% of %.1f MB", min(100*done/size, 100), float64(size)/1e6)
		} else if done > 0 {
			line += fmt.Sprintf(", %.1f MB", float64(done)/1e6)
		}
		text = max(text, line) // the same one each time
	}
	return text
}

func (c *Client) download(s *server, f File, target string) error {
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	if c.maxTime > 0 {
		defer time.AfterFunc(c.maxTime, func() { cancel(fmt.Errorf("it takes more than %v (DEBUGINFOD_MAXTIME)", c.maxTime)) }).Stop()
	}
	t := &transfer{title: f.title, timeout: c.timeout}
	t.watchdog = time.AfterFunc(c.timeout, func() {
		s.down.Store(true)
		cancel(fmt.Errorf("it sent nothing for %v (DEBUGINFOD_TIMEOUT)", c.timeout))
	})
	defer t.watchdog.Stop()
	c.running.Store(t, true)
	defer c.running.Delete(t)

	response, err := s.get(ctx, f)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound:
		return errAbsent
	default:
		return fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	t.size.Store(response.ContentLength)
	if err := t.save(response.Body, min(c.maxSize, f.maxSize), target, f.check); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

func (s *server) get(ctx context.Context, f File) (*http.Response, error) {
	address := strings.TrimSuffix(s.String(), "/") + "/buildid/" + hex.EncodeToString(f.id) + "/" + f.resource
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "ttd")
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		s.down.Store(true)
		return nil, failure.Err
	}
	return response, err
}

// save puts a file in place only when it is whole and has passed the check.
func (t *transfer) save(body io.Reader, limit int64, target string, check func(string) error) error {
	tooLarge := fmt.Errorf("it is larger than %d bytes", limit)
	if t.size.Load() > limit {
		return tooLarge
	}
	file, err := os.CreateTemp(filepath.Dir(target), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	size, err := io.Copy(io.MultiWriter(file, t), io.LimitReader(body, limit+1))
	t.watchdog.Stop()
	if err = cmp.Or(err, file.Close()); err != nil {
		return err
	}
	if size > limit {
		return tooLarge
	}
	if err := check(file.Name()); err != nil {
		return err
	}
	return os.Rename(file.Name(), target)
}
