"""Compiles LLVM IR from Python: into this process, and to a listing.

cargo build --release -p legato-c
python3 capi/examples/engine.py target/release/liblegato_c.so
"""

import ctypes
import sys
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_uint32, c_void_p
from typing import Any

SOURCE = b"""
declare double @weight(double)
define double @weighted_square(double %x) {
  %weight = call double @weight(double %x)
  %square = fmul double %x, %x
  %result = fmul double %square, %weight
  ret double %result
}
"""
UNARY = ctypes.CFUNCTYPE(c_double, c_double)


class Error(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("line", c_uint32),
        ("column", c_uint32),
        ("message", c_char_p),
        ("report", c_char_p),
    )


class Output(ctypes.Structure):
    _fields_ = (("bytes", c_void_p), ("length", c_size_t), ("warnings", c_char_p))


class LegatoError(Exception):
    pass


def load(path: str) -> ctypes.CDLL:
    """The library, whose functions raise an exception where they would return an error."""
    library = ctypes.CDLL(path)

    def check(error: Any, _function: Any, _arguments: Any) -> Any:
        if error:
            message = f"line {error.contents.line}: {error.contents.message.decode()}"
            library.legato_error_free(error)
            raise LegatoError(message)

    fallible: dict[str, list[Any]] = {
        "compile": [c_char_p, c_char_p, c_size_t, c_char_p, POINTER(POINTER(Output))],
        "engine_new": [c_char_p, c_void_p, c_void_p, POINTER(c_void_p)],
        "engine_import": [c_void_p, c_char_p, c_void_p],
        "engine_add": [c_void_p, c_char_p, c_char_p, c_size_t, c_void_p],
    }
    for name, arguments in fallible.items():
        function = getattr(library, f"legato_{name}")
        function.argtypes = arguments
        function.restype = POINTER(Error)
        function.errcheck = check
    library.legato_engine_address.argtypes = [c_void_p, c_char_p]
    library.legato_engine_address.restype = c_void_p
    return library


def main(path: str) -> None:
    legato = load(path)
    engine = c_void_p()
    legato.legato_engine_new(None, None, None, byref(engine))
    # The compiled code calls back into Python, so this object has to live as long as the engine.
    weight = UNARY(lambda x: 0.5 if x > 0 else 0.0)
    legato.legato_engine_import(engine, b"weight", ctypes.cast(weight, c_void_p))
    legato.legato_engine_add(engine, b"square.ll", SOURCE, len(SOURCE), None)
    weighted_square = UNARY(legato.legato_engine_address(engine, b"weighted_square"))
    print(weighted_square(3.0), weighted_square(-3.0))

    mistake = SOURCE.replace(b"%x, %x", b"%x, %y")
    try:
        legato.legato_engine_add(engine, b"mistake.ll", mistake, len(mistake), None)
    except LegatoError as error:
        print(error)
    legato.legato_engine_free(engine)

    output = POINTER(Output)()
    options = b"target=aarch64-linux-gnu emit=asm"
    legato.legato_compile(b"square.ll", SOURCE, len(SOURCE), options, byref(output))
    listing = ctypes.string_at(output.contents.bytes, output.contents.length).decode()
    legato.legato_output_free(output)
    print(listing.count("fmul"), "multiplications on AArch64")


if __name__ == "__main__":
    main(sys.argv[1])
