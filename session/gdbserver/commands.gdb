# Settings and commands for debugging a ttd recording. Load them before "target extended-remote".

# Read the program and its libraries from the recording.
set sysroot target:
set non-stop off
# A recording delivers its own signals.
handle all nopass
# A long replay is no sign of a dead link.
set remotetimeout 100000

# gdb asks for the mappings, which gcore needs, only if it had this extension on when it met the process.
define hook-run
  set remote multiprocess-feature-packet on
end
define hookpost-run
  set remote multiprocess-feature-packet off
end
define target hook-extended-remote
  set remote multiprocess-feature-packet on
end

# A backward step names its thread only when gdb resumes that thread alone. The setting needs a target.
define target hookpost-extended-remote
  set remote multiprocess-feature-packet off
  set scheduler-locking step
end

# gdb loads no pretty-printers for a library that it reads from a target. $_regex exists only with Python.
if !$_isvoid($_regex)
python
import glob, sys
sys.path += glob.glob("/usr/share/gcc*/python")
try:
    import libstdcxx.v6
    libstdcxx.v6.register_libstdcxx_printers(None)
except (ImportError, RuntimeError):
    pass  # not installed, or the user has loaded them
end
end

# Functions run in a copy of the moment. Leave the frame of one that fails, and drop the copy after each expression.
if $_gdb_major < 15
  set unwindonsignal on
else
  set unwind-on-signal on
end
define ttd-end-calls
  if $_thread != 0
    monitor end-calls
  end
end
document ttd-end-calls
Discard the copy of the program in which functions have been called.
end
define hookpost-print
  ttd-end-calls
end
define hookpost-call
  ttd-end-calls
end
define hookpost-output
  ttd-end-calls
end
define hookpost-printf
  ttd-end-calls
end
define hookpost-x
  ttd-end-calls
end

define hook-quit
  set confirm off
end

define when
  monitor when
end
document when
Print the position in the recording, which "seek" accepts.
end

define seek
  if $argc < 1 || $argc > 2
    help seek
  else
    with print inferior-events off -- detach
    if $argc == 1
      monitor goto $arg0
    else
      monitor goto $arg0 $arg1
    end
    with print thread-events off -- attach 1
  end
end
document seek
Go to another moment of the recording, in any process.
Usage: seek POSITION | start | end | failure | N% | event N | tick N
end

define processes
  monitor processes
end
document processes
List the recorded processes.
end

define process
  if $argc != 1
    help process
  else
    with print inferior-events off -- detach
    monitor process $arg0
    with print thread-events off -- attach 1
  end
end
document process
Debug another of the recorded processes.
Usage: process PID
end
