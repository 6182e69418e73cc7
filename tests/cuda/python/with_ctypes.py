"""Links its arguments with the driver's linker, and launches the kernel `show`."""

import sys
from ctypes import CDLL, byref, c_void_p
from pathlib import Path

INPUT_TYPES = {".cubin": 0, ".ptx": 1, ".o": 3, ".a": 4}
driver = CDLL("libcuda.so.1")
context, link, image, module, show = (c_void_p() for _ in range(5))

assert driver.cuInit(0) == driver.cuCtxCreate_v2(byref(context), 0, 0) == 0
assert driver.cuLinkCreate_v2(0, None, None, byref(link)) == 0
for path in map(Path, sys.argv[1:]):
    assert driver.cuLinkAddFile_v2(link, INPUT_TYPES[path.suffix], bytes(path), 0, None, None) == 0
assert driver.cuLinkComplete(link, byref(image), None) == 0
assert driver.cuModuleLoadData(byref(module), image) == 0
assert driver.cuModuleGetFunction(byref(show), module, b"show") == 0
assert driver.cuLaunchKernel(show, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0
assert driver.cuCtxSynchronize() == 0
