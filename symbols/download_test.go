package symbols_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

// debugServer is a debuginfod server on loopback.
type debugServer struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func serve(t *testing.T, answer http.HandlerFunc) *debugServer {
	s := new(debugServer)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked = append(s.asked, r.URL.Path)
		s.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func serveFiles(t *testing.T, files map[string]string) *debugServer {
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if file, ok := files[r.URL.Path]; ok {
			http.ServeFile(w, r, file)
		} else {
			http.NotFound(w, r)
		}
	})
}

func (s *debugServer) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

func TestDebuginfod(t *testing.T) {
	const build, source = "/buildid/0123456789abcdef/", "/no such/place+100%/bugs/account.c"
	program := fixture.Build(t, "bugs/account.c", "-Wl,--build-id=0x0123456789abcdef", "-fdebug-prefix-map="+fixture.Path("")+"=/no such/place+100%")
	debug, other := filepath.Join(t.TempDir(), "debug"), fixture.Build(t, "bugs/account.c", "-O0")
	objcopy(t, "--only-keep-debug", program, debug)
	objcopy(t, "-S", program)
	files := map[string]string{build + "debuginfo": debug, build + "source" + source: fixture.Path("bugs/account.c")}
	options := symbols.Options{Debuginfod: true}
	use := func(t *testing.T, servers ...*debugServer) (kept string) {
		var addresses []string
		for _, s := range servers {
			addresses = append(addresses, s.URL+"/")
		}
		kept = t.TempDir()
		t.Setenv("DEBUGINFOD_URLS", strings.Join(addresses, " "))
		t.Setenv("DEBUGINFOD_CACHE_PATH", kept)
		return kept
	}

	t.Run("fetches once", func(t *testing.T) {
		empty, full := serveFiles(t, nil), serveFiles(t, files)
		use(t, empty, full)
		if line, _ := lineOfMain(t, program, program, symbols.Options{}); line != 0 || len(empty.requests()) > 0 {
			t.Fatal("a server was asked without the option")
		}
		for range 2 {
			cache := symbols.NewCache(options)
			defer cache.Close()
			view := cache.Program(wholeFile(t, program))
			found, err := view.Resolve("main")
			check(t, err)
			text, err := view.Source(found[0].File)
			check(t, err)
			if !strings.Contains(strings.Join(text.Lines[:found[0].Line], ""), "int main") || view.HasSource("/no such/other.c") || len(cache.Warnings()) > 0 {
				t.Errorf("main is at %+v", found)
			}
		}
		if got := full.requests(); len(got) != 2 {
			t.Errorf("the requests were %q", got)
		}
	})

	t.Run("remembers a miss", func(t *testing.T) {
		empty := serveFiles(t, nil)
		use(t, empty)
		for range 2 {
			if line, warnings := lineOfMain(t, program, program, options); line != 0 || warnings != "" || len(empty.requests()) != 1 {
				t.Errorf("line %d, warnings %q, requests %q", line, warnings, empty.requests())
			}
		}
		t.Setenv("DEBUGINFOD_URLS", serveFiles(t, files).URL)
		if line, _ := lineOfMain(t, program, program, options); line == 0 {
			t.Error("another server was not asked")
		}
	})

	half := func(w http.ResponseWriter) {
		w.Header().Set("Content-Length", "2000000")
		w.Write(make([]byte, 1000000))
		w.(http.Flusher).Flush()
	}
	for warning, answer := range map[string]http.HandlerFunc{
		"another build":  func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, other) },
		"not an x86-64":  func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "<html>") },
		"status 503":     func(w http.ResponseWriter, r *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"unexpected EOF": func(w http.ResponseWriter, r *http.Request) { half(w) },
		"larger than":    func(w http.ResponseWriter, r *http.Request) { w.Write(make([]byte, 4000000)) },
		"sent nothing":   func(w http.ResponseWriter, r *http.Request) { half(w); <-r.Context().Done() },
	} {
		t.Run(warning, func(t *testing.T) {
			kept := use(t, serve(t, answer))
			t.Setenv("DEBUGINFOD_MAXSIZE", "3000000")
			if warning == "sent nothing" {
				t.Setenv("DEBUGINFOD_TIMEOUT", "1")
			}
			line, warnings := lineOfMain(t, program, program, options)
			if left, _ := os.ReadDir(filepath.Join(kept, "0123456789abcdef")); line != 0 || !strings.Contains(warnings, warning) || len(left) > 0 {
				t.Errorf("line %d, warnings %q, and %v is kept", line, warnings, left)
			}
		})
	}

	t.Run("shows progress and stops", func(t *testing.T) {
		var cache *symbols.Cache
		shown := make(chan string, 1)
		use(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
			half(w)
			for !strings.Contains(cache.Downloading(), "50%") && r.Context().Err() == nil {
				time.Sleep(time.Millisecond)
			}
			shown <- cache.Downloading()
			cache.StopDownloads()
			<-r.Context().Done()
		}))
		cache = symbols.NewCache(options)
		defer cache.Close()
		if found, _ := cache.ResolveFile(program, program, "main"); len(found) > 0 || cache.Downloading() != "" || len(cache.Warnings()) > 0 {
			t.Errorf("found %+v", found)
		}
		if got := <-shown; got != "downloading debug information for account, 50% of 2.0 MB" {
			t.Errorf("the progress was %q", got)
		}
	})
}
