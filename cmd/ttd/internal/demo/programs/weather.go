//go:build ignore

// A weather station takes a reading every 100 minutes for four days, then prints a report.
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

// Coldest at three in the morning, and a little warmer each day.
func measure(minute int) int {
	sinceColdest := (minute + oneDay - 3*oneHour) % oneDay
	return 80 + min(sinceColdest, oneDay-sinceColdest)/6 + minute/200
}

func nearestHour(minute int) int {
	return (minute%oneDay + oneHour/2) / oneHour
}

func store(hour, reading int) {
	station.latest = reading
	*(*int)(unsafe.Add(unsafe.Pointer(&station.byHour), 8*hour)) = reading // saves a bounds check
}

// The crash is below, but the bug is not. Press : and try each of these.
//
//	last-write station.unit          who ruined the pointer?
//	origin reading                   where did the value that it wrote come from?
//	log main.store, hour, reading    the Printf that you wish you had added
//	history station.latest           every write, from the first to the last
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
