package syscalls

// Shapes and flags that several families share.
var (
	u16     = scalar(2, unsigned)
	i32     = scalar(4, integer)
	u32     = scalar(4, unsigned)
	i64     = scalar(8, long)
	u64     = scalar(8, size)
	address = scalar(8, pointer)

	intBox     = boxed(4, integer)
	longBox    = boxed(8, long)
	addressBox = boxed(8, pointer)
	fdPair     = repeated(2, i32)

	timespec = record(16, field{"tv_sec", 0, i64}, field{"tv_nsec", 8, i64})
	timeval  = record(16, field{"tv_sec", 0, i64}, field{"tv_usec", 8, i64})
	rusage   = excerpt(144, field{"ru_utime", 0, timeval}, field{"ru_stime", 16, timeval})
)

// descriptorFlags are the two flags that most calls which create a descriptor take, each under its own prefix.
func descriptorFlags(prefix string) arg { return flags(prefix, "CLOEXEC=0x80000 NONBLOCK=0x800") }
