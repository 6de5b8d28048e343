// Package session is one open recording: a cursor in time, a focus (thread, goroutine, frame), breakpoints,
// source-level stepping in both directions, event search and the command language. It has no terminal code.
//
// A Session is safe for concurrent use, and its calls are of three kinds.
//
//   - Calls with no context answer at once from memory, whatever else is running.
//   - Events, AllEvents, CountMatches, Output and Timeline only read the recording. They run alongside anything.
//   - Every other call with a context needs the replay. Those take turns, and waiting for the turn can be cancelled.
//
// The session, not the replay, owns the cursor. A move is free to wander over many engine operations and is
// published only when it has succeeded; the next call brings the replay back to the cursor if it is elsewhere.
// That is why a failed or cancelled move ends at once and leaves the cursor where it was.
//
// Text that comes from the recorded program is escaped (see Escape), except in fields that name a file to open.
package session
