package capture

import (
	"io"
	"math"
	"os"
)

// output holds what one run writes, until it is known whether anyone wants to read it.
type output struct{ stdout, stderr *os.File }

// newOutput uses one file for both streams if ttd's own go to one place, which keeps their order.
func newOutput() (*output, error) {
	stdout, err := namelessFile()
	if err != nil {
		return nil, err
	}
	o := &output{stdout, stdout}
	if !sameFile(os.Stdout, os.Stderr) {
		if o.stderr, err = namelessFile(); err != nil {
			stdout.Close()
			return nil, err
		}
	}
	return o, nil
}

// namelessFile is for appending, as processes that write side by side need.
func namelessFile() (*os.File, error) {
	named, err := os.CreateTemp("", "ttd-output-")
	if err != nil {
		return nil, err
	}
	defer named.Close()
	defer os.Remove(named.Name())
	return os.OpenFile(named.Name(), os.O_RDWR|os.O_APPEND, 0)
}

func sameFile(a, b *os.File) bool {
	first, _ := a.Stat()
	second, _ := b.Stat()
	return first != nil && second != nil && os.SameFile(first, second)
}

// show passes the output on. If no one reads it, the recording still has it.
func (o *output) show() {
	_, _ = io.Copy(os.Stdout, io.NewSectionReader(o.stdout, 0, math.MaxInt64))
	if o.stderr != o.stdout {
		_, _ = io.Copy(os.Stderr, io.NewSectionReader(o.stderr, 0, math.MaxInt64))
	}
}

func (o *output) close() {
	if o != nil {
		o.stdout.Close()
		o.stderr.Close()
	}
}
