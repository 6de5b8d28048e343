package gotest

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const sample = `package sample
import ("os"; "testing")
func TestPasses(t *testing.T)  { t.Log("unwanted") }
func TestFails(t *testing.T)   { t.Error("wrong answer") }
func TestNoTool(t *testing.T)  { t.Log("kernel"); t.Skip("dwz is not installed") }
func TestSilent(t *testing.T)  { t.SkipNow() }
func TestFeature(t *testing.T) { t.Skip("this processor has no AVX-512") }
func TestDies(t *testing.T)    { t.Log("last words"); os.Exit(3) }
`

func TestOnlyMissingFeaturesExcuseASkip(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sample_test.go")
	if err := os.WriteFile(file, []byte(sample), 0o600); err != nil {
		t.Fatal(err)
	}
	events, _ := exec.Command("go", "test", "-json", "-vet=off", file).Output()
	var out strings.Builder
	err := report(bytes.NewReader(events), &out)
	if err == nil {
		t.Fatalf("no skip was refused:\n%s", events)
	}
	for name, want := range map[string]bool{"TestNoTool": true, "TestSilent": true, "TestFeature": false, "TestFails": false} {
		if strings.Contains(err.Error(), name) != want {
			t.Errorf("%s: the refused skips are:\n%v", name, err)
		}
	}
	for text, want := range map[string]bool{"wrong answer": true, "no AVX-512": true, "last words": true, "unwanted": false} {
		if strings.Contains(out.String(), text) != want {
			t.Errorf("%q: the report is:\n%s", text, &out)
		}
	}
}

func TestAPatternThatMatchesNothingIsRefused(t *testing.T) {
	file := filepath.Join(t.TempDir(), "sample_test.go")
	if err := os.WriteFile(file, []byte(sample), 0o600); err != nil {
		t.Fatal(err)
	}
	for pattern, refused := range map[string]bool{"Passes": false, "Renamed": true} {
		events, _ := exec.Command("go", "test", "-json", "-vet=off", "-run", pattern, file).Output()
		if err := report(bytes.NewReader(events), io.Discard); (err != nil) != refused {
			t.Errorf("-run %s: %v", pattern, err)
		}
	}
}
