package x86

// A featureWord is a register of a cpuid leaf whose bits announce features.
type featureWord struct {
	leaf, subleaf uint32
	register      int
	open          bool // the bits that are not listed say nothing about user instructions, and are always shown
	features      []feature
}

type feature struct {
	bit   uint8
	name  string
	level level // the lowest that shows it
}

// A level is an x86-64 microarchitecture level, or one of the values around them.
type level uint8

const (
	always level = iota // not an instruction that replay has to run
	v1
	v2
	v3
	v4
	native
	recorded // shown like native, but replay takes the instruction's result from the recording
	never    // its effects cannot be replayed, or its state is not recorded
)

var featureWords = []featureWord{
	{1, 0, ecx, false, []feature{
		{0, "sse3", v2}, {1, "pclmulqdq", native}, {9, "ssse3", v2}, {12, "fma", v3}, {13, "cx16", v2},
		{19, "sse4.1", v2}, {20, "sse4.2", v2}, {21, "x2apic", always}, {22, "movbe", v3}, {23, "popcnt", v2},
		{25, "aes", native}, {26, "xsave", v3}, {27, "osxsave", v3}, {28, "avx", v3}, {29, "f16c", v3},
		{30, "rdrand", recorded}, {31, "hypervisor", always},
	}},
	{1, 0, edx, true, []feature{{23, "mmx", v1}, {24, "fxsr", v1}, {25, "sse", v1}, {26, "sse2", v1}}},
	{7, 0, ebx, false, []feature{
		{0, "fsgsbase", native}, {2, "sgx", never}, {3, "bmi1", v3}, {4, "hle", never}, {5, "avx2", v3}, {8, "bmi2", v3},
		{9, "erms", always}, {11, "rtm", never}, {14, "mpx", never}, {16, "avx512f", v4}, {17, "avx512dq", v4},
		{18, "rdseed", recorded}, {19, "adx", native}, {21, "avx512ifma", native}, {23, "clflushopt", native},
		{24, "clwb", native}, {26, "avx512pf", native}, {27, "avx512er", native}, {28, "avx512cd", v4},
		{29, "sha", native}, {30, "avx512bw", v4}, {31, "avx512vl", v4},
	}},
	{7, 0, ecx, false, []feature{
		{0, "prefetchwt1", native}, {1, "avx512vbmi", native}, {3, "pku", never}, {4, "ospke", never},
		{5, "waitpkg", never}, {6, "avx512vbmi2", native}, {7, "shstk", never}, {8, "gfni", native},
		{9, "vaes", native}, {10, "vpclmulqdq", native}, {11, "avx512vnni", native}, {12, "avx512bitalg", native},
		{14, "avx512vpopcntdq", native}, {22, "rdpid", recorded}, {23, "keylocker", never},
		{27, "movdiri", native}, {28, "movdir64b", native}, {29, "enqcmd", never},
	}},
	{7, 0, edx, false, []feature{
		{2, "avx5124vnniw", native}, {3, "avx5124fmaps", native}, {4, "fsrm", always}, {5, "uintr", never},
		{8, "avx512vp2intersect", native}, {14, "serialize", native}, {16, "tsxldtrk", never}, {20, "ibt", never},
		{22, "amx-bf16", never}, {23, "avx512fp16", native}, {24, "amx-tile", never}, {25, "amx-int8", never},
	}},
	{7, 1, eax, false, []feature{
		{0, "sha512", native}, {1, "sm3", native}, {2, "sm4", native}, {3, "raoint", native}, {4, "avxvnni", native},
		{5, "avx512bf16", native}, {7, "cmpccxadd", native}, {21, "amx-fp16", never}, {23, "avxifma", native},
		{31, "movrs", native},
	}},
	{7, 1, edx, false, []feature{
		{4, "avxvnniint8", native}, {5, "avxneconvert", native}, {8, "amx-complex", never}, {10, "avxvnniint16", native},
		{15, "usermsr", never}, {18, "cet-sss", never}, {19, "avx10", native}, {21, "apx", never},
	}},
	{leafXSave, 1, eax, false, []feature{
		{0, "xsaveopt", never}, {1, "xsavec", never}, {2, "xgetbv1", never}, {3, "xsaves", never},
	}},
	{0x14, 0, ebx, true, []feature{{4, "ptwrite", never}}},
	{leafExtended + 1, 0, ecx, false, []feature{
		{0, "lahf", v2}, {1, "cmp-legacy", always}, {5, "lzcnt", v3}, {6, "sse4a", native}, {7, "misalignsse", native},
		{8, "prefetchw", always}, {11, "xop", native}, {15, "lwp", never}, {16, "fma4", native}, {21, "tbm", native},
		{22, "topoext", always}, {29, "monitorx", never},
	}},
	{leafExtended + 1, 0, edx, true, []feature{{27, "rdtscp", always}, {30, "3dnowext", native}, {31, "3dnow", native}}},
	{leafExtended + 8, 0, ebx, true, []feature{{0, "clzero", native}, {4, "rdpru", never}, {8, "mcommit", never}}},
}
