package syscalls

import "golang.org/x/sys/unix"

func timeCalls() []*Row {
	clock := enum("CLOCK_", `REALTIME MONOTONIC PROCESS_CPUTIME_ID THREAD_CPUTIME_ID MONOTONIC_RAW REALTIME_COARSE
		MONOTONIC_COARSE BOOTTIME REALTIME_ALARM BOOTTIME_ALARM TAI=11`)
	which := enum("ITIMER_", "REAL VIRTUAL PROF")
	absolute := flags("TIMER_", "ABSTIME")
	itimerval := record(32, field{"it_interval", 0, timeval}, field{"it_value", 16, timeval})
	itimerspec := record(32, field{"it_interval", 0, timespec}, field{"it_value", 16, timespec})
	timezone := record(8, field{"tz_minuteswest", 0, i32}, field{"tz_dsttime", 4, i32})
	timex := opaque(208)
	// In, because a sleep that is cut short before it starts stores nothing.
	remainder := outIf(Interrupted, timespec)
	remainder.plan, remainder.writes = inOut(Interrupted, timespec).plan, "16 bytes, only when interrupted"
	return []*Row{
		call(35, "nanosleep", in(timespec), remainder).waits(Usually),
		call(36, "getitimer", which, out(itimerval)).fast(),
		call(37, "alarm", unsigned),
		call(38, "setitimer", which, in(itimerval), out(itimerval)),
		call(96, "gettimeofday", out(timeval), out(timezone)).fast(),
		call(100, "times", out(excerpt(32, field{"tms_utime", 0, i64}, field{"tms_stime", 8, i64}))).fast(),
		call(159, "adjtimex", inOut(always, timex)),
		call(164, "settimeofday", in(timeval), in(timezone)),
		call(201, "time", out(longBox)).fast(),
		call(222, "timer_create", clock, in(sigevent), inOut(succeeded, intBox)),
		call(223, "timer_settime", integer, absolute, in(itimerspec), out(itimerspec)),
		call(224, "timer_gettime", integer, out(itimerspec)).fast(),
		call(225, "timer_getoverrun", integer).fast(),
		call(226, "timer_delete", integer),
		call(227, "clock_settime", clock, in(timespec)),
		call(228, "clock_gettime", clock, out(timespec)).fast(),
		call(229, "clock_getres", clock, out(timespec)).fast(),
		call(230, "clock_nanosleep", clock, absolute, in(timespec), remainder).waits(Usually).
			when("TIMER_ABSTIME", func(r *Row) { r.args[3] = pointer }, set(1, unix.TIMER_ABSTIME)),
		call(283, "timerfd_create", clock, descriptorFlags("TFD_")).causes(creates("timerfd")).fast(),
		call(286, "timerfd_settime", fd, flags("TFD_TIMER_", "ABSTIME CANCEL_ON_SET"), in(itimerspec), out(itimerspec)).fast(),
		call(287, "timerfd_gettime", fd, out(itimerspec)).fast(),
		call(305, "clock_adjtime", clock, inOut(succeeded, timex)),
	}
}

var sigevent = excerpt(64,
	field{"sigev_signo", 8, scalar(4, signal)},
	field{"sigev_notify", 12, scalar(4, enum("SIGEV_", "SIGNAL NONE THREAD THREAD_ID=4"))})
