//go:build ignore

// Four days of weather readings, and then a report.
package main

import (
	"fmt"
	"unsafe"
)

const (
	oneHour = 60
	oneDay  = 24 * oneHour
)

type unit struct {
	symbol string
	parts  int // readings are in tenths of a degree
}

var celsius = unit{"C", 10}

var station struct {
	latest int
	byHour [24]int
	unit   *unit
}

// Coldest at 3 a.m., and a little warmer each day.
func measure(minute int) int {
	sinceColdest := (minute + oneDay - 3*oneHour) % oneDay
	return 80 + min(sinceColdest, oneDay-sinceColdest)/6 + minute/200
}

func nearestHour(minute int) int {
	return (minute%oneDay + oneHour/2) / oneHour
}

func store(hour, reading int) {
	station.latest = reading
	// This saves a bounds check.
	*(*int)(unsafe.Add(unsafe.Pointer(&station.byHour), 8*hour)) = reading
}

// The crash is below, but the bug is not. Press X, or : and try
//
//	last-write station.unit        who ruined the pointer?
//	origin reading                 where did that come from?
//	log main.store, hour, reading  the Printf you forgot
//	history station.latest         every write, in order
func report(hour int) {
	degrees := station.byHour[hour] / station.unit.parts
	fmt.Printf("%02d:00  %d %s\n", hour, degrees, station.unit.symbol)
}

func main() {
	station.unit = &celsius
	for minute := 0; minute < 4*oneDay; minute += 100 {
		if minute%oneDay < 100 {
			fmt.Println("day", minute/oneDay+1)
		}
		store(nearestHour(minute), measure(minute))
	}
	for hour := range 24 {
		report(hour)
	}
}
