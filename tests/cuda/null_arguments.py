"""Calls every function of the API with zeros, and prints what each returns.

Usage: null_arguments.py TABLE STATE [FIRST]. A row of TABLE starts with a name and a letter for
each argument: `p` a pointer, `i` a number or a handle, `s` a structure passed in memory. In the
state `null` the pointers are null too, and in the others they point at zeros.
"""

import ctypes
import sys
from pathlib import Path

STATES = ("uninitialised", "no-context", "ready", "null")


class Structure(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_char * 64),)


def main(table: str, state: str, first: str = "0") -> None:
    driver, runtime = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libcudart.so.13")
    context = ctypes.c_void_p()
    if state != "uninitialised":
        runtime.cudaFree(None)
        if state != "no-context":
            driver.cuCtxGetCurrent(ctypes.byref(context))
    for row in Path(table).read_text().splitlines()[int(first) :]:
        name, letters = row.split()[:2]
        is_runtime = name.startswith("cuda")
        if is_runtime and not context:
            print("-", flush=True)
            continue
        if state != "uninitialised":
            driver.cuCtxSetCurrent(context)
            driver.cuCtxSynchronize()  # An earlier call's work would show in a query.
        make = {"i": ctypes.c_void_p, "s": Structure, "p": ctypes.c_void_p}
        if state != "null":
            make["p"] = ctypes.c_char * 4096
        arguments = [make[letter]() for letter in letters.strip("()")]
        print(getattr(runtime if is_runtime else driver, name)(*arguments), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
