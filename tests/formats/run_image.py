"""Usage, under `heddle run`: run_image.py IMAGE

Runs one warp of the image's kernel `k(int* out)` through the driver API, and prints a checksum of
each row of 32 words that it wrote.
"""

import ctypes
import sys
import zlib
from pathlib import Path

ROW_BYTES, ROWS, SCRATCH_BYTES = 128, 64, 512
driver = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    if status := getattr(driver, name)(*arguments):
        sys.exit(f"{name} failed with {status}")


context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))
size = ctypes.c_size_t(ROW_BYTES * ROWS + SCRATCH_BYTES)
output = ctypes.create_string_buffer(size.value)
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuModuleLoadData", ctypes.byref(module), Path(sys.argv[1]).read_bytes())
call("cuModuleGetFunction", ctypes.byref(kernel), module, b"k")
call("cuMemAlloc_v2", ctypes.byref(memory), size)
call("cuMemcpyHtoD_v2", memory, output, size)
parameters = ctypes.pointer(ctypes.pointer(memory))
call("cuLaunchKernel", kernel, 1, 1, 1, 32, 1, 1, 0, None, parameters, None)
call("cuMemcpyDtoH_v2", output, memory, size)
ctypes.CDLL(None).fflush(None)  # What the kernel printed comes first.
rows = (output.raw[row * ROW_BYTES :][:ROW_BYTES] for row in range(ROWS))
print(*(f"{zlib.crc32(row):08x}" for row in rows if any(row)))
