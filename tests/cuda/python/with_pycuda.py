"""PyCUDA, which has nvcc make a cubin of each kernel. Each result is compared with NumPy's."""
# mypy: disable-error-code="import-not-found"

import contextlib
import sys

import numpy as np
import pycuda.autoinit
from numpy.testing import assert_allclose, assert_array_equal
from pycuda import cumath, driver, gpuarray
from pycuda.compiler import DynamicSourceModule, SourceModule

KERNELS = """
__constant__ float factor;
__global__ void scale(float* out, const float* in) { out[threadIdx.x] = factor * in[threadIdx.x]; }
"""
NESTED = """
__global__ void child(int* out) { out[threadIdx.x] = threadIdx.x; }
__global__ void parent(int* out) { child<<<1, 8>>>(out); }
"""


def modules() -> None:
    module = SourceModule(KERNELS, cache_dir=False)
    driver.memcpy_htod(module.get_global("factor")[0], np.float32([3]))
    scale = module.get_function("scale")
    x = np.arange(64, dtype=np.float32)
    y = np.empty_like(x)
    scale(driver.Out(y), driver.In(x), block=(64, 1, 1))
    assert_array_equal(y, 3 * x)
    stream, values = driver.Stream(), gpuarray.to_gpu(x)
    scale.prepare("PP").prepared_async_call((1, 1), (64, 1, 1), stream, *[values.gpudata] * 2)
    driver.Event().record(stream).synchronize()
    assert_array_equal(values.get(), y)
    assert scale.num_regs > 0


def nested_launches() -> None:
    out = np.zeros(8, np.int32)
    module = DynamicSourceModule(NESTED, cache_dir=False, cuda_libdir=f"{sys.prefix}/lib")
    module.get_function("parent")(driver.Out(out), block=(1, 1, 1))
    assert_array_equal(out, np.arange(8))


def arrays() -> None:
    x = np.linspace(0, 3, 5000, dtype=np.float32)
    values = gpuarray.to_gpu(x)
    with contextlib.redirect_stdout(sys.stderr):  # A reduction says where its code is kept.
        product = gpuarray.dot(cumath.sin(values), values)
    assert_allclose(product.get(), np.sin(x) @ x, rtol=1e-5)


print(pycuda.autoinit.device.compute_capability())
modules()
nested_launches()
arrays()
