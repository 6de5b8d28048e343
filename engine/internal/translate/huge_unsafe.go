package translate

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/layout"
)

const hugePage = 2 << 20

// mapCache maps the cache's file at an address at which it can have huge pages. whole is what to unmap.
func mapCache(fd int) (bytes, whole []byte, err error) {
	whole, err = unix.Mmap(-1, 0, layout.CodeSize+hugePage, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, nil, err
	}
	bytes = whole[-uintptr(unsafe.Pointer(&whole[0]))%hugePage:][:layout.CodeSize]
	_, err = unix.MmapPtr(fd, 0, unsafe.Pointer(&bytes[0]), layout.CodeSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		_ = unix.Munmap(whole) // it is mapped
	}
	return bytes, whole, err
}

// makeHuge moves the page round an offset to a huge one, if the kernel will. Each process then maps it by one fault.
func (c *Cache) makeHuge(at offset) {
	page := c.bytes[at&^(hugePage-1):][:hugePage]
	_ = unix.Madvise(page[:unix.Getpagesize()], unix.MADV_POPULATE_WRITE) // it refuses a range that has no page yet
	_ = unix.Madvise(page, unix.MADV_COLLAPSE)
}

// hugePagesOf returns the huge pages in which chunks use enough bytes to pay for clearing the rest.
func hugePagesOf(chunks []*chunk) (pages []offset) {
	const least = hugePage / 8
	used := map[offset]int{}
	for _, ch := range chunks {
		for at := ch.start; at < ch.next; at = at&^(hugePage-1) + hugePage {
			page := at &^ (hugePage - 1)
			before := used[page]
			used[page] += int(min(ch.next, page+hugePage) - at)
			if before < least && used[page] >= least && page > 0 { // processes map the first in several pieces
				pages = append(pages, page)
			}
		}
	}
	return pages
}
