"""Runs inside gdb, and describes the moment that ttd's server shows it: the frames, and the numbers in their variables."""
import json

import gdb

INTEGERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
PLACED = (gdb.SYMBOL_LOC_COMPUTED, gdb.SYMBOL_LOC_CONST, gdb.SYMBOL_LOC_CONST_BYTES)
COMPILERS_OWN = ("__for_", "__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")  # which ttd does not list
MAX_DEPTH, MAX_LEAVES = 3, 16


def number(value, kind):
    if "<synthetic pointer>" in value.format_string(raw=True, format="x"):  # as text, some values crash gdb 13
        return "synthetic"
    if value.is_optimized_out:
        return "absent"
    if kind.code == gdb.TYPE_CODE_FLT:
        return repr(float(value))
    if kind.code == gdb.TYPE_CODE_ENUM:
        return next((f.name.split("::")[-1] for f in kind.fields() if f.enumval == int(value)), None)
    return str(int(value)) if kind.sizeof <= 8 else None


def fields_of(kind):
    return [f for f in kind.fields() if hasattr(f, "bitpos") and not f.artificial]


def is_variant(fields):
    return fields and all((f.name or "_")[0].isupper() for f in fields)


def members(value, kind):
    """Yields the members that their names reach without doubt."""
    fields = fields_of(kind)
    for field in fields:
        if field.is_base_class and len(fields) == 1:
            yield from members(value[field], field.type.strip_typedefs())
        elif field.bitpos // 8 >= kind.sizeof:
            pass  # gdb reads past the object for a Rust function item, which has no size
        elif not field.is_base_class and field.name and field.name.isidentifier():
            yield field.name, value[field]


def leaves(path, value, rust, out, depth=0):
    """Lists the numbers in a value, each under an expression for it. It follows a variable that is a pointer."""
    if depth > MAX_DEPTH or len(out) >= MAX_LEAVES:
        return
    try:
        kind = value.type.strip_typedefs()
        if kind.code in REFERENCES:
            leaves(path, value.referenced_value(), rust, out, depth)
        elif kind.code == gdb.TYPE_CODE_STRUCT and rust and is_variant(fields_of(kind)):
            variant, *others = fields_of(kind)
            if not others and not value.is_optimized_out:  # or gdb may have guessed the variant
                out[path] = "variant " + variant.name
                leaves(path, value[variant], rust, out, depth)
        elif kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            for name, member in members(value, kind):
                leaves(f"{path}.{name}", member, rust, out, depth + 1)
        elif kind.code == gdb.TYPE_CODE_ARRAY:
            for n in range(min(kind.range()[1] + 1, 2)):
                leaves(f"{path}[{n}]", value[n], rust, out, depth + 1)
        elif kind.code in INTEGERS + (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_FLT) and kind.sizeof > 0:
            text = number(value, kind)
            if text is not None:
                out[path] = text
            if kind.code == gdb.TYPE_CODE_PTR and depth == 0 and text != "absent":
                leaves(f"(*{path})", value.dereference(), rust, out, MAX_DEPTH - 1)
    except gdb.error:
        pass


def variables(frame):
    out, seen = [], set()
    try:
        block = frame.block()
    except RuntimeError:
        return out
    rust = frame.language() == "rust"
    while block and not block.is_static:
        for symbol in block:
            if not (symbol.is_variable or symbol.is_argument or symbol.addr_class in (gdb.SYMBOL_LOC_CONST, gdb.SYMBOL_LOC_CONST_BYTES)):
                continue
            if symbol.addr_class in (gdb.SYMBOL_LOC_UNRESOLVED, gdb.SYMBOL_LOC_LABEL) or is_enumerator(symbol) or symbol.name.startswith(COMPILERS_OWN):
                continue
            name, found = symbol.name.split("::")[-1], {}
            if name.isidentifier() and name not in seen:
                try:
                    leaves(name, symbol.value(frame), rust, found)
                except gdb.error:
                    pass
            seen.add(name)
            out.append({"Name": name, "Leaves": found, "Placed": symbol.addr_class in PLACED})
        block = None if block.function else block.superblock
    return out


def is_enumerator(symbol):
    return symbol.type.code == gdb.TYPE_CODE_ENUM and symbol.name.split("::")[-1] in [f.name.split("::")[-1] for f in symbol.type.fields()]


def holder(frame):
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    return frame


def moment(limit, detailed):
    for command in ("maintenance flush register-cache", "maintenance flush dcache", "sharedlibrary"):
        gdb.execute(command, to_string=True)
    out, frame = [], gdb.newest_frame()
    while frame and len(out) < limit:
        if holder(frame).type() != gdb.TAILCALL_FRAME:
            at, function = frame.find_sal(), frame.function()
            out.append({"PC": frame.pc(), "Function": frame.name() or "", "File": at.symtab.filename if at.symtab else "",
                        "Line": at.line, "Home": function.symtab.filename if function else "",
                        "Inlined": frame.type() == gdb.INLINE_FRAME,
                        "Variables": variables(frame) if len(out) < detailed else []})
        frame = frame.older()
    print("moment:", json.dumps(out))


gdb.execute("set backtrace past-main on")
