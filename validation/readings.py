"""Takes the microbenchmarks' readings, on a card or on the model.

A reading's name is its program's, a space, and the argument that the program takes.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median

from tools import ROOT, Command, build, in_parallel, run

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30
Readings = dict[str, float]

PROPERTIES = (
    "sm_count",
    "copy_engines",
    "clocks.memory_mhz",
    "memory.size",
    "memory.bus_bits",
    "memory.persisting_l2_size",
    "l2.size",
)
RESULTS_OF_CLASS = {  # What one operation of a thread counts as.
    **dict.fromkeys(("int_add", "int_multiply", "shift", "bit_count", "fp32", "fp64"), 1),
    **dict.fromkeys(("transcendental", "convert", "convert64", "shuffle"), 1),
    "fp16": 2,
    "matrix": 64,
}


def doublings(first: int, last: int, steps: int = 1) -> Iterator[int]:
    """Sizes from one power of two to another, with so many even steps to each doubling."""
    while first < last:
        yield from range(first, 2 * first, first // steps)
        first *= 2
    yield last


def bandwidths(l2_bytes: float) -> dict[str, str]:
    inside, beyond = 1 << int(l2_bytes / 4).bit_length() - 1, 1 << int(2 * l2_bytes).bit_length()
    arguments = {
        "L1 reads of one SM": f"cached:{64 * KB}:64:1",
        "L2 reads of one SM": f"read:{MB // 2}:8:1",
        "L2 writes of one SM": f"write:{MB // 2}:8:1",
        "L2 reads": f"read:{inside}:{128 * MB // inside}:0",
        "L2 writes": f"write:{inside}:{64 * MB // inside}:0",
        "DRAM reads": f"read:{beyond}:1:0",
        "DRAM writes": f"write:{beyond}:1:0",
        "DRAM copies": f"copy:{beyond}:1:0",
        "atomics": f"atomic:{MB}:32:0",
        "atomics on one line": f"contended:{MB}:16:0",
        "cudaMemcpy on the device": f"device:{beyond}:1",
        "cudaMemcpy, pinned": f"pinned:{32 * MB}:1",
        "cudaMemcpy, pageable": f"pageable:{32 * MB}:1",
    }
    return {label: f"bandwidth {argument}" for label, argument in arguments.items()}


def suite(memory_bytes: float, l2_bytes: float) -> Iterator[str]:
    """All that is measured on a card of this size, beside its properties."""
    yield "device clocks:200000000"  # This also brings the clock up to speed.
    for op in RESULTS_OF_CLASS:
        yield from (f"pipes {op}:1:32", f"pipes {op}:4:1024")
    yield from ("pipes barrier:1:32", "pipes barrier:1:1024", "pipes fence:1:32")

    yield from (f"latency shared:{ways}" for ways in doublings(1, 32))
    yield from (f"latency global:{size}:128" for size in (4 * KB, *doublings(16 * KB, 256 * KB, 8)))
    yield from (f"latency global:{MB}:{stride}" for stride in doublings(8, 128))
    yield from (f"latency l2:{s}:128" for s in doublings(MB, 256 * MB, 4) if s < 2.5 * l2_bytes)
    yield from (f"latency cold:{1024 * stride}:{stride}" for stride in doublings(32, 512))
    yield from (f"latency atomic:{MB}:4096", f"latency host:{64 * KB}:1024")
    for page in (2 * MB, 32 * MB):
        sizes = doublings(8 * page, 2048 * page, 2)
        yield from (f"latency l2:{size}:{page}" for size in sizes if size < 0.9 * memory_bytes)
    yield from (f"latency constant:{size}:64" for size in doublings(KB, 64 * KB, 4))
    yield from (f"latency constant:{8 * KB}:{stride}" for stride in doublings(16, 128))
    yield from (f"texture texture:{size}:128" for size in (4 * KB, MB))
    yield from (f"fetch loop:{size}" for size in (4 * KB, 8 * KB, *doublings(16 * KB, 256 * KB, 4)))

    yield from (f"latency contended:{lanes}" for lanes in (1, 32))
    yield from bandwidths(l2_bytes).values()

    yield from (f"device blocks:65536:{threads}" for threads in (32, 256, 1024))
    yield from (f"device {way}:32" for way in ("queued", "called", "awaited"))


def executable(program: str, architecture: str) -> Path:
    source = ROOT / f"validation/microbench/{program}.cu"
    return build(source, "nvcc", "-O3", f"-arch={architecture}")


def take(names: Iterable[str], architecture: str, launcher: Command, repeats: int) -> Readings:
    """Each is the median of its repeats."""
    arguments: dict[str, list[str]] = defaultdict(list)
    for program, argument in map(str.split, dict.fromkeys(names)):
        arguments[program].append(argument)
    in_parallel(lambda program: executable(program, architecture), arguments)
    values: dict[str, list[float]] = defaultdict(list)
    for program, wanted in arguments.items():
        output = run([*launcher, executable(program, architecture), *wanted * repeats]).stdout
        for argument, value in map(str.split, output.splitlines()):
            values[f"{program} {argument}"].append(float(value))
    return {name: median(repeated) for name, repeated in values.items()}


def take_all(architecture: str, launcher: Command, repeats: int) -> Readings:
    keys = ("architecture", "memory.ecc", *PROPERTIES)
    known = take((f"device {key}" for key in keys), architecture, launcher, 1)
    names = suite(known["device memory.size"], known["device l2.size"])
    return known | take(names, architecture, launcher, repeats)


def save(readings: Readings, path: Path) -> None:
    path.write_text("".join(f"{name} {value:.12g}\n" for name, value in readings.items()))


def load(path: Path) -> Readings:
    lines = (line.rpartition(" ") for line in path.read_text().splitlines() if line)
    return {name: float(value) for name, _, value in lines}
