// Package engine records a program's run and replays it, forwards and backwards.
//
// Record runs a program under a binary translator and logs everything that could differ in another run: the results
// of system calls, signals, thread switches, and instructions such as rdtsc. Open reads such a recording. Its
// description, images and events are there at once, with no replay. Recording.Replay gives a cursor that rebuilds the
// program's registers and memory at any moment, by running its code again against the log.
//
// An image is one address space, from fork or exec to exec or exit. Time in an image is counted in ticks, one for each
// control transfer that is indirect or does not lead forwards. Between two ticks the program counter only rises, so
// an image, an event, a tick and a program counter name one moment: a Position. Across images only events have an order.
//
// The engine knows addresses and ticks, and nothing of source code.
package engine
