"""Numba's CUDA target, as its users write it. Each result is compared with NumPy's."""
# mypy: disable-error-code="import-not-found, untyped-decorator"

import math

import numpy as np
from numba import cuda, float32, vectorize
from numba.cuda.cudadrv.devicearray import DeviceNDArray as Array
from numba.cuda.random import create_xoroshiro128p_states, xoroshiro128p_uniform_float32
from numpy.testing import assert_allclose, assert_array_equal

TILE = 16


@cuda.jit
def product(a: Array, b: Array, c: Array) -> None:
    left, right = cuda.shared.array((TILE, TILE), float32), cuda.shared.array((TILE, TILE), float32)
    column, row = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        left[y, x], right[y, x] = a[row, start + x], b[start + y, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[row, column] = total


@cuda.jit
def histogram(values: Array, counts: Array) -> None:
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        cuda.atomic.add(counts, values[i] % counts.size, 1)


@cuda.jit
def reverse(values: Array) -> None:
    i = cuda.grid(1)
    value = values[i]
    cuda.cg.this_grid().sync()
    values[values.size - 1 - i] = value


@cuda.jit
def draw(states: Array, out: Array) -> None:
    out[cuda.grid(1)] = xoroshiro128p_uniform_float32(states, cuda.grid(1))


@cuda.jit(debug=True, opt=False)
def checked(values: Array) -> None:
    print("first", values[0])
    if values[0] < 0:
        raise ValueError("negative")


@vectorize(["float64(float64, float64)"], target="cuda")
def wave(x: float, y: float) -> float:
    return math.sin(x) * math.exp(y)


def kernels() -> None:
    a, b = np.random.default_rng(1).random((2, 64, 64), np.float32)
    c = cuda.device_array_like(a)
    product[(4, 4), (TILE, TILE)](cuda.to_device(a), cuda.to_device(b), c)
    assert_allclose(c.copy_to_host(), a @ b, rtol=1e-5)
    x = np.linspace(0, 3, 1000)
    assert_allclose(wave(x, x), np.sin(x) * np.exp(x), rtol=1e-13)
    assert cuda.reduce(lambda p, q: p + q)(np.arange(1000)) == 499500
    states, out = create_xoroshiro128p_states(256, seed=1), cuda.device_array(256, np.float32)
    draw[2, 128](states, out)
    assert 0.4 < out.copy_to_host().mean() < 0.6
    values = cuda.to_device(np.arange(256))
    reverse[4, 64](values)
    assert_array_equal(values.copy_to_host(), np.arange(256)[::-1])


def memory_and_streams() -> None:
    stream, start, end = cuda.stream(), cuda.event(), cuda.event()
    values = cuda.pinned_array(1000, np.int32)
    values[:] = np.arange(1000)
    for counts in (cuda.managed_array(10, np.int32), cuda.mapped_array(10, np.int32)):
        counts[:] = 0
        start.record(stream)
        histogram.forall(1000, stream=stream)(cuda.to_device(values, stream), counts)
        end.record(stream)
        end.synchronize()
        assert_array_equal(counts, 100)
        assert start.elapsed_time(end) >= 0


def errors() -> None:
    try:
        checked[1, 1](cuda.to_device(np.array([-3])))
    except ValueError:
        print("raised")


print(cuda.get_current_device().compute_capability, flush=True)
kernels()
memory_and_streams()
errors()
