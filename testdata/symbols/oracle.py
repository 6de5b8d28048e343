"""Runs inside gdb, and lets a test drive the program and ask what gdb sees: one JSON line in, one out."""
import json
import os

import gdb

GENERAL = "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()


def unsigned(expression):
    return int(gdb.parse_and_eval(expression)) % 2**64


def thread_state(thread):
    thread.switch()
    gdb.newest_frame().select()
    return {"Tid": thread.ptid[1],
            "Integer": {"General": [unsigned("$" + name) for name in GENERAL], "RIP": unsigned("$rip"),
                        "EFlags": unsigned("$eflags"), "FSBase": unsigned("$fs_base")},
            "Low": [unsigned(f"$xmm{n}.v2_int64[0]") for n in range(16)]}


def state():
    current = gdb.selected_thread()
    if current is None:
        return {}
    others = [thread_state(t) for t in gdb.selected_inferior().threads() if t != current]
    return {"Pid": current.ptid[0], "Threads": [thread_state(current)] + others}


def scalars(path, value, out, depth=0):
    """Lists the numbers inside a value, each under an expression for it."""
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT and depth < 2 and "::" not in str(kind):
        for field in kind.fields():
            if field.name and not field.is_base_class and not field.artificial and hasattr(field, "bitpos"):
                scalars(f"{path}.{field.name}", value[field], out, depth + 1)
    elif kind.code == gdb.TYPE_CODE_ARRAY and depth < 2:
        for n in range(min(kind.range()[1] + 1, 3)):
            scalars(f"{path}[{n}]", value[n], out, depth + 1)
    elif kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_CHAR):
        if value.is_optimized_out:
            out[path] = "none"
        elif kind.sizeof <= 8 and "synthetic" not in str(value):
            out[path] = str(int(value) % 2**64)


def variables(frame):
    out, seen = {}, set()
    try:
        block = frame.block()
    except RuntimeError:
        return out
    while block:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument) and symbol.name.isidentifier() and symbol.name not in seen:
                seen.add(symbol.name)
                try:
                    scalars(symbol.name, symbol.value(frame), out)
                except gdb.error:
                    pass
        block = None if block.function else block.superblock
    return out


def frames():
    out, frame = [], gdb.newest_frame()
    while frame:
        if frame.type() != gdb.TAILCALL_FRAME and not (frame.type() == gdb.INLINE_FRAME and holder(frame).type() == gdb.TAILCALL_FRAME):
            out.append({"PC": frame.pc(), "Function": frame.name() or "", "Line": frame.find_sal().line,
                        "Inlined": frame.type() == gdb.INLINE_FRAME, "Variables": variables(frame)})
        frame = frame.older()
    return out


def holder(frame):
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    return frame


def run(command):
    gdb.execute(command, to_string=True)
    return state()


def output(command):
    return gdb.execute(command, to_string=True)


def locations(spec):
    point = gdb.Breakpoint(spec)
    addresses = [place.address for place in point.locations]
    point.delete()
    return addresses


for setting in ("confirm off", "backtrace past-main on", "startup-with-shell off", "debuginfod enabled off"):
    try:
        gdb.execute("set " + setting)
    except gdb.error:
        pass
answers = os.fdopen(4, "w")
for request in os.fdopen(3):
    name, *arguments = json.loads(request)
    try:
        answer = {"Result": globals()[name](*arguments)}
    except Exception as problem:
        answer = {"Error": repr(problem)}
    print(json.dumps(answer), file=answers, flush=True)
