package themes

var names = [...]string{"dark", "light", "ansi", "plain"}

// palette has one column for each of names. Dark and light keep to the 256 colours that tmux and ssh pass on
// unchanged, and leave the terminal's own background alone.
var palette = [...]struct {
	role   Role
	use    string
	styles [len(names)]string
}{
	{Text, "Ordinary text", [...]string{"", "", "", ""}},
	{Faint, "Line numbers, labels, what lies in the future", [...]string{"245", "243", "faint", "faint"}},
	{Strong, "Names and headings", [...]string{"bold", "bold", "bold", "bold"}},
	{Accent, "Keys in hints, prompts, progress", [...]string{"bold 75", "bold 25", "bold cyan", "bold"}},
	{Border, "Frames of panes, empty parts of the timeline", [...]string{"240", "249", "faint", "faint"}},
	{Focus, "Frame of the focused pane", [...]string{"75", "25", "cyan", "bold"}},
	{Bar, "Background of the top row", [...]string{"on 236", "on 254", "", ""}},
	{Selection, "The selected row or bytes", [...]string{"on 24", "on 153", "reverse", "reverse"}},
	{Current, "The line about to run", [...]string{"on 237", "on 230", "bold", "bold"}},
	{Cursor, "The cursor in time", [...]string{"bold 220", "bold 130", "bold yellow", "bold"}},
	{Changed, "What changed since the last stop, watched writes", [...]string{"bold 215", "bold 166", "bold yellow", "bold"}},
	{Error, "Signals, failed calls, errors", [...]string{"bold 203", "bold 160", "bold red", "bold"}},
	{Match, "Search matches", [...]string{"bold 213", "bold 127", "bold magenta", "bold"}},
	{Breakpoint, "Breakpoints", [...]string{"203", "160", "red", ""}},
	{Bookmark, "Bookmarks", [...]string{"bold 86", "bold 30", "bold green", "bold"}},
	{Lane, "A running thread on the timeline, sparklines", [...]string{"74", "32", "blue", ""}},
	{Address, "Addresses and positions", [...]string{"109", "66", "cyan", ""}},
	{Function, "Functions, symbols, system calls", [...]string{"117", "26", "bold blue", ""}},
	{Keyword, "Keywords and mnemonics", [...]string{"176", "90", "magenta", ""}},
	{Type, "Types and registers", [...]string{"80", "30", "cyan", ""}},
	{String, "Strings and the program's output", [...]string{"150", "28", "green", ""}},
	{Number, "Numbers and constants", [...]string{"180", "94", "yellow", ""}},
	{Comment, "Comments", [...]string{"italic 245", "italic 243", "faint", "faint"}},
}
