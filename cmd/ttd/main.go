// Ttd records Linux programs and debugs the recordings, forwards and backwards.
//
// This package is flags and wiring. Run "ttd help" for the commands.
package main

import (
	"errors"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func main() {
	delayFirstCollection()
	os.Exit(execute(newRoot(), os.Args[1:]))
}

// delayFirstCollection lets the heap reach 32 MB before the first garbage collection. Those on the way there would add
// some milliseconds to every recording.
func delayFirstCollection() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(800)
		runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "ttd",
		Short: "A time-travel debugger for Linux x86-64",
		Long: `ttd records a program once, and lets you debug that run forwards and backwards.

Recordings go under $TTD_DIR, else $XDG_DATA_HOME/ttd, else ~/.local/share/ttd. TRACE is a
recording's folder, a packed file, or a name from "ttd ls". It defaults to the newest one there.`,
		Example: `  ttd demo                          find the cause of a crash in a small program
  ttd run ./server --port 8080      record, then debug
  ttd record --until-fail ./test    hunt for a rare failure
  ttd replay                        debug the newest recording`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("ttd {{.Version}}\n")
	cobra.EnableCommandSorting = false
	addGroup(root, "Record", demoCommand(), runCommand(), recordCommand(), testCommand())
	addGroup(root, "Debug", replayCommand(), explainCommand(), queryCommand(), eventsCommand(), checkCommand(), gdbCommand(), serveCommand())
	addGroup(root, "Housekeeping", infoCommand(), listCommand(), removeCommand(), saveCommand(), trimCommand(), packCommand(), doctorCommand())
	root.SetCompletionCommandGroupID("Housekeeping")
	root.SetHelpCommandGroupID("Housekeeping")
	refuseUnknownTopics(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// refuseUnknownTopics makes usage errors of "ttd help nothing" and "ttd completion nothing". Cobra would print help
// and report success, and a shell would then try to run that help as its completion script.
func refuseUnknownTopics(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, args []string) error {
		_, _, err := root.Find(args)
		return err
	}
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print a completion script for bash, zsh or fish"
	completion.Example = "  source <(ttd completion bash)"
	completion.RunE = func(*cobra.Command, []string) error { return errors.New("name a shell: bash, zsh or fish") }
}

// release is set by the linker in a release's build.
var release string

// version is that, or else the module's version, which the go command derives from the commit when it builds a checkout.
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
