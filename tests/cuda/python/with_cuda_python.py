"""NVIDIA's own bindings: the driver module with NVRTC, and cuda.core on top of them."""
# mypy: disable-error-code="import-not-found"

from typing import Any

import cuda.core as core
import numpy as np
from cuda.bindings import driver, nvrtc
from numpy.testing import assert_array_equal

SOURCE = """extern "C" __global__ void add(float* values, float step) {
  values[blockIdx.x * blockDim.x + threadIdx.x] += step;
}"""


def ok(returned: tuple[Any, ...]) -> Any:  # noqa: ANN401
    """The result of a call, which comes after its status."""
    assert int(returned[0]) == 0, returned[0]
    return returned[-1]


def ptx() -> bytes:
    program = ok(nvrtc.nvrtcCreateProgram(SOURCE.encode(), b"add.cu", 0, [], []))
    ok(nvrtc.nvrtcCompileProgram(program, 0, []))
    text = b" " * int(ok(nvrtc.nvrtcGetPTXSize(program)))
    ok(nvrtc.nvrtcGetPTX(program, text))
    return text


def with_the_driver() -> None:
    ok(driver.cuInit(0))
    context = ok(driver.cuCtxCreate(None, 0, ok(driver.cuDeviceGet(0))))
    add = ok(driver.cuModuleGetFunction(ok(driver.cuModuleLoadData(ptx())), b"add"))
    stream, x = ok(driver.cuStreamCreate(0)), np.arange(256, dtype=np.float32)
    values = ok(driver.cuMemAlloc(x.nbytes))
    ok(driver.cuMemcpyHtoD(values, x, x.nbytes))
    arguments = np.uint64([int(values)]), np.float32([2])
    pointers = np.uint64([argument.ctypes.data for argument in arguments])
    ok(driver.cuStreamBeginCapture(stream, driver.CUstreamCaptureMode(0)))
    ok(driver.cuLaunchKernel(add, 4, 1, 1, 64, 1, 1, 0, stream, pointers.ctypes.data, 0))
    graph = ok(driver.cuGraphInstantiate(ok(driver.cuStreamEndCapture(stream)), 0))
    for _ in range(3):
        ok(driver.cuGraphLaunch(graph, stream))
    ok(driver.cuMemcpyDtoH(x, values, x.nbytes))
    assert_array_equal(x, np.arange(256) + 6)
    ok(driver.cuCtxDestroy(context))


def with_cuda_core() -> None:
    device = core.Device()
    device.set_current()
    print(tuple(device.compute_capability))
    options = core.ProgramOptions(arch=f"sm_{device.arch}")
    add = core.Program(SOURCE, "c++", options).compile("cubin").get_kernel("add")
    stream, on_host = device.create_stream(), core.LegacyPinnedMemoryResource().allocate(1024)
    x = np.from_dlpack(on_host).view(np.float32)
    x[:] = 1
    values = device.allocate(1024, stream=stream)
    values.copy_from(on_host, stream=stream)
    core.launch(stream, core.LaunchConfig(grid=4, block=64), add, values, np.float32(2))
    values.copy_to(on_host, stream=stream)
    stream.sync()
    assert_array_equal(x, 3)


with_the_driver()
with_cuda_core()
