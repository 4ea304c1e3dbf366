"""Steps through `case0` in gdb, and writes what each frame shows.

The first line of the output has the numbers of the lines that have code. A stop is one line for
each frame, from the outermost on, and then an empty line. A frame is its address, its function,
its line, and `name=value` for each number in its variables that is not optimized out.
"""

import linecache
import os

import gdb

MAX_STEPS = int(os.environ["TRACE_STEPS"])
# `step` or `stepi`
STEP = os.environ["TRACE_STEP"]


def numbers(name, value):
    ty = value.type.strip_typedefs()
    if ty.code == gdb.TYPE_CODE_STRUCT:
        for field in ty.fields():
            yield from numbers(f"{name}.{field.name}", value[field])
    elif ty.code == gdb.TYPE_CODE_ARRAY:
        last = ty.range()[1]
        for index in sorted({0, last // 2, last}):
            yield from numbers(f"{name}[{index}]", value[index])
    elif ty.code != gdb.TYPE_CODE_PTR and not value.is_optimized_out:
        yield f"{name}={float(value) if ty.code == gdb.TYPE_CODE_FLT else int(value)}"


def is_meaningful(symbol, value, line):
    # Up to its declaration, a variable in memory holds whatever the stack does.
    if symbol.line >= line:
        return False
    text = linecache.getline("program.cpp", line).rstrip()
    if STEP == "step":
        return True
    # A copy takes several instructions, and no stop of -O0 shows it half done.
    if "__builtin_mem" in text and symbol.name in text and value.address is not None:
        return False
    if text.strip() != "}":
        return True
    # A `return` may come to the function's last line from before a declaration. At the end of any
    # other block there are only jumps, which -O0 has on some paths and not on others.
    return text == "}" and (symbol.is_argument or value.address is None)


def describe(frame):
    line = frame.find_sal().line
    words = [frame.name().split("(")[0], str(line)]
    block = frame.block()
    while True:
        for symbol in block:
            if symbol.is_variable or symbol.is_argument:
                value = symbol.value(frame)
                if is_meaningful(symbol, value, line):
                    words.extend(numbers(symbol.name, value))
        if block.function:
            return " ".join(words)
        block = block.superblock


def address(frame):
    """A caller's program counter lies just past its call."""
    newer = frame.newer()
    while newer and newer.type() == gdb.INLINE_FRAME:
        newer = newer.newer()
    return frame.pc() - 1 if newer else frame.pc()


def frames():
    frame = gdb.newest_frame()
    while frame.name() != "main":
        yield frame
        frame = frame.older()


def trace(out):
    table = gdb.newest_frame().find_sal().symtab.linetable()
    out.write(" ".join(map(str, table.source_lines())) + "\n")
    latest = None
    for _ in range(MAX_STEPS):
        frame = gdb.newest_frame()
        if frame.name() == "main":
            out.write("end\n")
            return
        if frame.function() is None:
            gdb.execute("finish", to_string=True)
            continue
        # Within a line, the callers change little.
        place = (frame, frame.find_sal().line)
        is_same_line = STEP == "stepi" and place == latest
        for shown in [frame] if is_same_line else reversed(list(frames())):
            out.write(f"{address(shown)} {describe(shown)}\n")
        out.write("\n")
        latest = place
        gdb.execute(STEP, to_string=True)


with open(os.environ["TRACE_OUTPUT"], "w") as output:
    trace(output)
