package x86

// RedZone is how much a function may use below the stack pointer.
const RedZone = 128

// Regs is the kernel's user_regs_struct.
type Regs struct {
	R15, R14, R13, R12, Rbp, Rbx, R11, R10, R9, R8 uint64
	Rax, Rcx, Rdx, Rsi, Rdi, OrigRax, Rip          uint64
	Cs, Eflags, Rsp, Ss, FSBase, GSBase            uint64
	Ds, Es, Fs, Gs                                 uint64
}

// At returns the field that holds a general register.
func (r *Regs) At(reg Reg) *uint64 {
	return [...]*uint64{&r.Rax, &r.Rcx, &r.Rdx, &r.Rbx, &r.Rsp, &r.Rbp, &r.Rsi, &r.Rdi,
		&r.R8, &r.R9, &r.R10, &r.R11, &r.R12, &r.R13, &r.R14, &r.R15}[reg]
}

// Args returns the arguments of a system call.
func (r *Regs) Args() [6]uint64 { return [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9} }

// SetArgs sets the arguments of a system call.
func (r *Regs) SetArgs(a [6]uint64) {
	r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9 = a[0], a[1], a[2], a[3], a[4], a[5]
}

// XState is the floating-point and vector state in this machine's standard xsave layout, as ptrace gives it.
type XState []byte
