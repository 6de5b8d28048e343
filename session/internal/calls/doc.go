// Package calls shows a run as calls and lines. It works from the engine's logs, so that only what is listed costs a stop.
//
// A call begins when a thread reaches a routine's first line, and is known by the key of its frame. It has returned
// when a thread with that key reaches the return address. An exception or a longjmp passes that by, and the caller
// may then come to the same address another way. So the call instruction and every jump to the address are tapped
// too: whoever reaches one with the call's key is back in the caller, and the call never returned. Tail calls need
// nothing more, as they keep both the key and the return address.
package calls
