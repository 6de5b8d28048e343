package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func checkKernel(context.Context) finding {
	var name unix.Utsname
	if err := unix.Uname(&name); err != nil {
		return finding{limited, "uname: " + err.Error(), ""}
	}
	return ok("Linux %s on %s", unix.ByteSliceToString(name.Release[:]), unix.ByteSliceToString(name.Machine[:]))
}

// container names the kind of container that ttd is in, or is empty.
func container() string {
	for _, mark := range [][2]string{{"/.dockerenv", "Docker"}, {"/run/.containerenv", "Podman"}} {
		if _, err := os.Stat(mark[0]); err == nil {
			return mark[1]
		}
	}
	if os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		return "Kubernetes"
	}
	return ""
}

func checkContainer(context.Context) finding {
	if kind := container(); kind != "" {
		return ok("%s; the checks below show what its profile allows", kind)
	}
	return ok("none found")
}

func yamaScope() string {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	return strings.TrimSpace(string(scope))
}

// checkYama only explains. Whether the scope is in the way, checkPtrace finds out.
func checkYama(context.Context) finding {
	switch scope := yamaScope(); scope {
	case "":
		return ok("not in this kernel")
	case "0", "1":
		return ok("ptrace_scope is %s, which lets ttd trace its own children", scope)
	case "2":
		return finding{limited, "ptrace_scope is 2: only a process with CAP_SYS_PTRACE may trace",
			"To allow everyone: sudo sysctl kernel.yama.ptrace_scope=1"}
	default:
		return finding{limited, "ptrace_scope is " + scope + ": no process may trace",
			"Set kernel.yama.ptrace_scope=1 in /etc/sysctl.d, then reboot: the value cannot be lowered while running."}
	}
}

// ownStatus returns a field of /proc/self/status.
func ownStatus(field string) string {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func underSeccomp() bool { return ownStatus("Seccomp") == "2" }

// onSpareThread runs a trial on a thread that ends with it, so that what it changes there goes away.
func onSpareThread(trial func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- trial()
	}()
	return <-result
}

func checkPtrace(context.Context) finding {
	err := onSpareThread(traceChild)
	if err == nil {
		return ok("traced a child and read its registers")
	}
	remedy := "A security module such as SELinux (deny_ptrace) or AppArmor may forbid it."
	switch scope, tracer := yamaScope(), ownStatus("TracerPid"); {
	case tracer != "0" && tracer != "":
		remedy = "ttd is itself being traced, by process " + tracer + ". Run it outside strace, gdb or another ttd."
	case scope == "2" || scope == "3":
		remedy = "Yama forbids it: see above."
	case underSeccomp():
		remedy = "A seccomp filter may forbid it. With Docker or Podman, add --cap-add=SYS_PTRACE or --security-opt seccomp=unconfined."
	}
	return finding{broken, "cannot trace a child: " + err.Error(), remedy}
}

func traceChild() error {
	child := exec.Command("/proc/self/exe", "--version")
	child.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := child.Start(); err != nil {
		if start, ok := err.(*os.PathError); ok {
			return start.Err
		}
		return err
	}
	defer child.Wait()
	defer child.Process.Kill()
	if _, err := unix.Wait4(child.Process.Pid, nil, 0, nil); err != nil {
		return err
	}
	return unix.PtraceGetRegs(child.Process.Pid, new(unix.PtraceRegs))
}

func checkSeccomp(context.Context) finding {
	already := underSeccomp()
	if err := onSpareThread(installEmptyFilter); err != nil {
		return finding{broken, "cannot install a filter: " + err.Error(),
			"The kernel needs CONFIG_SECCOMP_FILTER, and a sandbox has to allow prctl and seccomp."}
	}
	if already {
		return ok("installed a filter, on top of the one that ttd runs under")
	}
	return ok("installed a filter")
}

func checkPersonality(context.Context) finding {
	const noRandomAddresses = 0x0040000
	err := onSpareThread(func() error {
		if _, _, errno := unix.RawSyscall(unix.SYS_PERSONALITY, noRandomAddresses, 0, 0); errno != 0 {
			return errno
		}
		return nil
	})
	if err != nil {
		return finding{limited, "address randomisation cannot be turned off: " + err.Error(),
			"ttd works all the same, but addresses differ between recordings. Docker's default profile does this."}
	}
	return ok("turned address randomisation off")
}

// checkMemfd tries the kind of memory that holds translated code.
func checkMemfd(context.Context) finding {
	if err := mapExecutableMemfd(); err != nil {
		return finding{broken, err.Error(), "Look for a security policy that forbids executable memory, such as systemd's MemoryDenyWriteExecute."}
	}
	return ok("mapped a memory file as executable")
}

func mapExecutableMemfd() error {
	fd, err := unix.MemfdCreate("ttd-doctor", unix.MFD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("cannot make a memory file: %w", err)
	}
	defer unix.Close(fd)
	page, err := unix.Mmap(fd, 0, os.Getpagesize(), unix.PROT_READ|unix.PROT_EXEC, unix.MAP_SHARED)
	if err != nil {
		return fmt.Errorf("cannot map a memory file as executable: %w", err)
	}
	return unix.Munmap(page)
}
