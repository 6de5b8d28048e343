package translate

import (
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

func TestAFullCacheIsAnError(t *testing.T) {
	cache, err := NewCache(Options{Reference: true})
	if err != nil {
		t.Fatal(err)
	}
	defer cache.Close()
	for err == nil {
		_, err = cache.allocate(granule, nil)
	}
	view := cache.NewView(&space.Space{}, nil)
	defer view.Close()
	_, _, blockErr := view.Block(0x1000, func(base.Addr, *x86.Inst) bool { return true })
	for what, err := range map[string]error{
		"a block": blockErr, "routines": view.SetRoutines(func(a *asm.Asm) { a.Ret() }), "a module": (&module{cache: cache}).openIndex(),
	} {
		if err == nil || !strings.Contains(err.Error(), "of the code cache") {
			t.Errorf("%s in a full cache: %v", what, err)
		}
	}
}
