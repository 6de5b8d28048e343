//go:build manual

package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"
)

// With this tag ttd only writes its man pages into a folder. The generator is kept out of the real binary, where
// every start would pay for it.
func init() {
	root := newRoot()
	root.DisableAutoGenTag = true
	if err := doc.GenManTree(root, &doc.GenManHeader{Source: "ttd " + version(), Manual: "ttd"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
