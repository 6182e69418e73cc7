"""Takes the microbenchmarks' readings, on a card or on the model.

A reading's name is its program's, a space, and the argument that the program takes.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tools import ROOT, Command, build, in_parallel, run

KB, MB = 1 << 10, 1 << 20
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
CLOCK = "device clocks:50000000"
LATENCIES = {  # In clocks.
    "shared": "latency shared:1",
    "shared, 32-way": "latency shared:32",
    "shared atomic": "latency contended:1",
    "shared atomic, 32 lanes": "latency contended:32",
    "L1": f"latency global:{16 * KB}:128",
    "L2": f"latency l2:{MB}:128",
    "DRAM": f"latency cold:{512 * KB}:512",
    "atomic": f"latency atomic:{MB}:4096",
    "mapped host memory": f"latency host:{64 * KB}:1024",
    "constant": f"latency constant:{KB}:64",
    "constant, second level": f"latency constant:{8 * KB}:64",
    "texture": f"texture texture:{4 * KB}:128",
    "texture, from L2": f"texture texture:{MB}:128",
    "barrier": "pipes barrier:1:32",
    "barrier of 32 warps": "pipes barrier:1:1024",
    "fence": "pipes fence:1:32",
}
COSTS = {  # In nanoseconds.
    "block of one warp": "device blocks:32768:32",
    "block of 32 warps": "device blocks:8192:1024",
    "kernel in the queue": "device queued:32",
    "launch": "device called:32",
    "launch and wait": "device awaited:32",
}
TLB_CURVES = {2 * MB: (16 * MB, 256 * MB), 32 * MB: (512 * MB, 16384 * MB)}  # By page size.


def bandwidths(l2_bytes: float) -> dict[str, str]:
    """In GB/s."""
    inside, beyond = 1 << int(l2_bytes / 8).bit_length(), 1 << int(2 * l2_bytes).bit_length()
    arguments = {
        "L1 reads of one SM": f"cached:{16 * KB}:1024:1",
        "L2 reads of one SM": f"read:{MB // 2}:16:1",
        "L2 writes of one SM": f"write:{MB // 2}:4:1",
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


def doublings(first: int, last: int, steps: int = 1) -> Iterator[int]:
    """Sizes from one power of two to another, with so many even steps to each doubling."""
    while first < last:
        yield from range(first, 2 * first, first // steps)
        first *= 2
    yield last


def curves(memory_bytes: float, l2_bytes: float) -> dict[str, dict[int, str]]:
    """Times that rise with the size or the stride of a loop, which show the caches' geometry."""
    sizes = {
        "L1": ("latency global:{}:128", doublings(16 * KB, 512 * KB, 4)),
        "L1 fetch": (f"latency global:{MB}:{{}}", doublings(8, 128)),
        "L2": ("latency l2:{}:128", (s for s in doublings(MB, 256 * MB, 2) if s < 2 * l2_bytes)),
        "L2 fetch": (f"latency cold:{128 * KB}:{{}}", doublings(32, 256)),
        "constant": ("latency constant:{}:64", doublings(KB, 64 * KB, 2)),
        "constant line": (f"latency constant:{8 * KB}:{{}}", doublings(16, 128)),
        "instructions": ("fetch loop:{}", doublings(8 * KB, 256 * KB, 2)),
    }
    found = {label: {n: form.format(n) for n in steps} for label, (form, steps) in sizes.items()}
    found["TLB"] = {
        reach: f"latency l2:{reach}:{page}"
        for page, span in TLB_CURVES.items()
        for reach in doublings(*span)
        if reach < 0.9 * memory_bytes
    }
    return found


def suite(memory_bytes: float, l2_bytes: float) -> Iterator[str]:
    """All that is measured on a card of this size, beside its properties."""
    yield CLOCK  # This also brings the clock up to speed.
    yield from COSTS.values()
    for op in RESULTS_OF_CLASS:
        yield from (f"pipes {op}:1:32", f"pipes {op}:4:1024")
    yield from LATENCIES.values()
    yield from bandwidths(l2_bytes).values()
    for curve in curves(memory_bytes, l2_bytes).values():
        yield from curve.values()


@dataclass(frozen=True)
class Bench:
    """How the microbenchmarks are built, and what runs them if not the machine's own card."""

    compiler: Command
    launcher: Command = ()
    repeats: int = 1

    def executable(self, program: str) -> Path:
        return build(ROOT / f"validation/microbench/{program}.cu", *self.compiler)

    def take(self, names: Iterable[str]) -> Readings:
        """Each is the median of its repeats."""
        arguments: dict[str, list[str]] = defaultdict(list)
        for program, argument in map(str.split, dict.fromkeys(names)):
            arguments[program].append(argument)
        values: dict[str, list[float]] = defaultdict(list)
        executables = in_parallel(self.executable, arguments)
        for executable, (program, wanted) in zip(executables, arguments.items(), strict=True):
            result = run([*self.launcher, executable, *wanted * self.repeats])
            if "untimed" in result.stderr:
                sys.exit(f"{result.stderr}{program} was not timed")
            for argument, value in map(str.split, result.stdout.splitlines()):
                values[f"{program} {argument}"].append(float(value))
        return {name: median(repeated) for name, repeated in values.items()}


@dataclass(frozen=True)
class Card:
    """What the suite found. Its file has the name on the first line, and then each reading."""

    name: str
    readings: Readings

    @staticmethod
    def measure(bench: Bench) -> "Card":
        known = bench.take(f"device {key}" for key in ("architecture", "memory.ecc", *PROPERTIES))
        readings = bench.take(suite(known["device memory.size"], known["device l2.size"]))
        name = run([*bench.launcher, bench.executable("device")]).stdout.strip()
        return Card(name, known | readings)

    @staticmethod
    def load(path: Path) -> "Card":
        name, *lines = path.read_text(encoding="utf-8-sig").strip().splitlines()
        parts = (line.rsplit(maxsplit=1) for line in lines if line.strip())
        return Card(name, {key: float(value) for key, value in parts})

    def save(self, path: Path) -> None:
        lines = (f"{name} {value:.12g}" for name, value in self.readings.items())
        path.write_text("\n".join([self.name, *lines, ""]))

    def property(self, key: str) -> int:
        return round(self.readings[f"device {key}"])

    def bandwidths(self) -> dict[str, str]:
        return bandwidths(self.property("l2.size"))

    def curve(self, label: str) -> dict[int, float]:
        names = curves(self.property("memory.size"), self.property("l2.size"))[label]
        return {size: self.readings[name] for size, name in names.items()}
