package symbols

import (
	"github.com/ttd/ttd/symbols/internal/debuginfod"
	"github.com/ttd/ttd/symbols/internal/own"
	"github.com/ttd/ttd/symbols/spelling"
)

// Downloading describes a download from a debuginfod server that is under way, or is "". It does not wait.
func (c *Cache) Downloading() string { return spelling.Escape(c.servers.Progress()) }

// StopDownloads makes the calls that wait for a server go on without, from now on.
func (c *Cache) StopDownloads() { c.servers.Stop() }

// servedSource returns the path of a server's copy of a source file, or "". A file is known by the build that names it,
// which is one that has been read, since the name came from there.
func (p *Program) servedSource(file string, wanted bool) string {
	if p.cache.servers == nil || file == "" || file[0] != '/' {
		return ""
	}
	for _, m := range p.space.Modules() {
		if info := m.InfoIfRead(); info == nil || !info.HasNamed(file) {
			continue
		}
		get := p.cache.servers.Cached
		if wanted || p.cache.own.Owns(own.Code{File: file, Module: m.Path}) {
			get = p.cache.servers.Fetch
		}
		if path := get(debuginfod.SourceFile(m.BuildID(), file)); path != "" {
			return path
		}
	}
	return ""
}
