// Package trace writes and reads recordings. docs/format.md specifies the bytes.
//
// Each image has a stream of records. The tracer copies records into a buffer for each stream, and a background
// goroutine compresses full buffers into frames, appends them to the events file and then describes them in the index
// file. So whatever the index names is on disk, and a recorder that is killed leaves a prefix. Closing replaces the
// header with one that gives the length of both files, which is how a reader tells a cut file from a prefix.
//
// A reader loads the index alone. It decodes frames on demand, checks every record in them, and keeps a few.
// Mapped files are stored apart as blobs: uncompressed, sparse, and named by their content.
package trace

// Version is the format that this package writes, and the newest that it reads.
const Version = 2

// firstOptional is the lowest tag of an index entry, and role of a chunk, that a reader may skip if it does not know it.
const firstOptional = 128

// The names in a recording's directory.
const (
	headerFile   = "header"
	indexFile    = "index"
	eventsFile   = "events"
	extrasFile   = "extras"
	blobsDir     = "blobs"
	snapshotsDir = "snapshots"
	notesDir     = "notes"
)

// The limits of the format. A writer stops at them and a reader refuses what is past them.
const (
	maxFrame     = MaxRecord
	maxPacked    = maxFrame + maxFrame/64 // a frame that does not compress
	maxFrames    = 1 << 24
	maxImages    = 1 << 22
	maxEntries   = 1 << 26
	maxEntry     = 16 << 20
	maxSmallFile = 64 << 20
	maxStrings   = 1 << 20
	maxBlob      = 1 << 47
	maxWarnings  = 1 << 12
	maxOverlap   = 512 << 20 // decoded bytes of the frames that span one event number
	userSpaceEnd = 1 << 56
)
