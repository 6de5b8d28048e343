package x86

import (
	"bytes"
	"encoding/binary"
	"testing"
)

// frame returns a signal frame's area in which each vector component is filled with its number.
func frame(size int, inUse uint64) []byte {
	le, area := binary.LittleEndian, make([]byte, size+4)
	le.PutUint16(area, 0x27f)
	le.PutUint32(area[mxcsrAt:], 0xf0001fa0)
	copy(area[xmmAt:], bytes.Repeat([]byte{stateSSE}, xmmEnd-xmmAt))
	for _, c := range frameComponents[:4] {
		if size >= intelAreaSize {
			c.amdAt = c.intelAt
		}
		copy(area[c.amdAt:], bytes.Repeat([]byte{byte(c.state)}, c.size))
	}
	for at, word := range map[int]int{frameAt: frameMagic, frameAt + 4: size + 4, frameAt + 8: avx512States,
		frameAt + 16: size, legacySize: int(inUse), size: frameEndMagic} {
		le.PutUint32(area[at:], uint32(word))
	}
	return area
}

func TestFromSignalFrame(t *testing.T) {
	withAVX512(t)
	damaged := frame(2696, avx512States)
	damaged[2696]++
	type lastBytes struct{ fctrl, mxcsr, xmm15, ymm15, zmm15, zmm31, k7 byte }
	for name, c := range map[string]struct {
		area []byte
		want lastBytes
	}{
		"Intel":       {frame(2696, avx512States), lastBytes{2, 0, 1, 2, 6, 7, 5}},
		"AMD":         {frame(2440, avx512States), lastBytes{2, 0, 1, 2, 6, 7, 5}},
		"only AVX":    {frame(2440, 1<<stateAVX), lastBytes{3, 0, 0, 2, 0, 0, 0}},
		"no end mark": {damaged, lastBytes{2, 0, 1, 0, 0, 0, 0}},
		"fxsave":      {damaged[:legacySize], lastBytes{2, 0, 1, 0, 0, 0, 0}},
		"no area":     {nil, lastBytes{3, 0, 0, 0, 0, 0, 0}},
	} {
		last := map[string]byte{}
		for _, v := range FromSignalFrame(c.area).Registers() {
			last[v.Name] = v.Bytes[len(v.Bytes)-1]
		}
		got := lastBytes{last["fctrl"], last["mxcsr"], last["xmm15"], last["ymm15"], last["zmm15"], last["zmm31"], last["k7"]}
		if got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
	if a, b := FrameAreaSize(damaged[:legacySize]), FrameAreaSize(make([]byte, legacySize)); a != 2700 || b != legacySize {
		t.Errorf("sizes %d and %d", a, b)
	}
}

func TestTagWord(t *testing.T) {
	x := InitialXState()
	if x.tagWord() != 0xffff {
		t.Errorf("an empty stack has tags %#x", x.tagWord())
	}
	// As after fld1 and fldz.
	x[statusAt+1], x[tagsAt] = 6<<3, 0xc0
	copy(x[stackAt+16:], []byte{0, 0, 0, 0, 0, 0, 0, 0x80, 0xff, 0x3f})
	if x.tagWord() != 0x1fff {
		t.Errorf("tags %#x", x.tagWord())
	}
}
