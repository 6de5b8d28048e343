package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ttd/ttd/ui/internal/text"
)

// setter takes one setting: the last part of its key, and its string or list of strings.
type setter func(name string, values []string) error

// lineError is a mistake in a file.
type lineError struct {
	path string
	line int
	err  error
}

func (e *lineError) Error() string {
	return text.Escape(fmt.Sprintf("%s:%d: %s", e.path, e.line, strings.TrimPrefix(e.err.Error(), "toml: ")))
}

// settingsFile walks a TOML file's syntax tree, which unlike a decoded value knows the line of every setting.
type settingsFile struct {
	path    string
	parser  unstable.Parser
	setters map[string]setter
}

// readSettings hands each setting of a file to the setter of its key. "table.*" stands for all the keys of a table.
func readSettings(path string, setters map[string]setter) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := toml.Unmarshal(data, &map[string]any{}); err != nil {
		if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := bad.Position()
			return &lineError{path, line, err}
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	f := settingsFile{path: path, setters: setters}
	f.parser.Reset(data)
	var table []string
	for f.parser.NextExpression() {
		node := f.parser.Expression()
		if node.Kind != unstable.KeyValue {
			table, _ = f.key(nil, node)
		} else if err := f.set(table, node); err != nil {
			return err
		}
	}
	return f.parser.Error()
}

func (f *settingsFile) key(table []string, node *unstable.Node) (parts []string, line int) {
	parts = slices.Clone(table)
	for it := node.Key(); it.Next(); {
		parts = append(parts, string(it.Node().Data))
		line = f.parser.Shape(it.Node().Raw).Start.Line
	}
	return parts, line
}

func (f *settingsFile) set(table []string, node *unstable.Node) error {
	parts, line := f.key(table, node)
	if node.Value().Kind == unstable.InlineTable {
		for it := node.Value().Children(); it.Next(); {
			if err := f.set(parts, it.Node()); err != nil {
				return err
			}
		}
		return nil
	}
	whole, last := strings.Join(parts, "."), parts[len(parts)-1]
	set := f.setters[whole]
	if len(parts) == 2 {
		set = f.setters[parts[0]+".*"]
	}
	var err error
	values, ok := stringsOf(node.Value())
	if set == nil {
		err = fmt.Errorf("unknown setting %q: there are %s", whole, strings.Join(slices.Sorted(maps.Keys(f.setters)), ", "))
	} else if !ok {
		err = fmt.Errorf("%s takes text in quotes", whole)
	} else {
		err = set(last, values)
	}
	if err != nil {
		return &lineError{f.path, line, err}
	}
	return nil
}

func stringsOf(node *unstable.Node) (values []string, ok bool) {
	if node.Kind != unstable.Array {
		return []string{string(node.Data)}, node.Kind == unstable.String
	}
	for it := node.Children(); it.Next(); {
		if it.Node().Kind != unstable.String {
			return nil, false
		}
		values = append(values, string(it.Node().Data))
	}
	return values, true
}
