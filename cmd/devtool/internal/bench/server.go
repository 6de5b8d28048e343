package bench

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"
)

// server compares a server's rate under load with its rate when recorded. rate runs it behind a wrapper.
func (b bench) server(name, ttd, trace string, rate func(wrapper ...string) (float64, error)) error {
	defer os.RemoveAll(trace)
	var natives, records, ratios []float64
	for range b.Runs {
		native, err := rate()
		if err != nil {
			return err
		}
		if err := os.RemoveAll(trace); err != nil {
			return err
		}
		recorded, err := rate(ttd, "record", "-o", trace, "--")
		if err != nil {
			return err
		}
		natives, records, ratios = append(natives, native), append(records, recorded), append(ratios, native/recorded)
	}
	replay, err := b.run(b.Dir, b.TTD, "replay", "-a", trace)
	if err != nil {
		return err
	}
	size, err := b.recordingSize(trace)
	if err != nil {
		return err
	}
	perSecond := func(rates []float64) string { return fmt.Sprintf("%.0f/s", percentile(rates, 50)) }
	heading("Server", "Native", "Recorded", "Over native", "Recording", "Its replay")
	row(name, perSecond(natives), perSecond(records), times(percentile(ratios, 50)), megabytes(size), fmt.Sprintf("%.1f s", replay.took.Seconds()))
	return nil
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

// awaitServer asks until a server that is starting answers.
func awaitServer(ctx context.Context, ask func() error) (err error) {
	const patience = 30 * time.Second
	for began := time.Now(); time.Since(began) < patience; time.Sleep(100 * time.Millisecond) {
		if err = ask(); err == nil || ctx.Err() != nil {
			break
		}
	}
	return err
}
