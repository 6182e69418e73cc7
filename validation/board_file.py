"""Turns a card's readings into a board file."""

import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from readings import (
    CLOCK,
    COSTS,
    KB,
    LATENCIES,
    PROPERTIES,
    RESULTS_OF_CLASS,
    TLB_CURVES,
    Bench,
    Card,
)
from tools import HEDDLE, run

Value = int | bool | list[int]
Curve = Mapping[int, float]

# What cannot be measured comes from the nearest board and chip.
RELATIVES = {
    75: ("t4", "tu104"),
    80: ("a100", "ga100"),
    86: ("rtx4090", "ga102"),
    89: ("rtx4090", "ad102"),
    90: ("h100", "gh100"),
}
# NVIDIA's code holds these latencies itself, and the model follows it unless a board changes one.
IN_STALL_COUNTS = ("int_add", "int_multiply", "shift", "bit_count", "fp16", "fp32")
STEP = 1.25  # The rise in time that shows a further level of cache.


def levels(curve: Curve) -> list[tuple[int, float]]:
    """The largest size of each plateau, and the time at its start."""
    found: list[tuple[int, float]] = []
    for size, time in curve.items():
        is_same = found and time < STEP * found[-1][1]
        found.append((size, found.pop()[1] if is_same else time))
    return found


def granule(curve: Curve) -> int:
    """The least stride at which every access misses."""
    return min(stride for stride, time in curve.items() if time > 0.9 * max(curve.values()))


def power_of_two(value: float) -> int:
    return 1 << max(0, round(math.log2(value)))


class BoardFile:
    def __init__(self, card: Card, path: Path) -> None:
        self.card, self.path = card, path
        self.measured: dict[str, Value] = {}
        self.write()
        self.listing = run([HEDDLE, "gpus", path]).stdout
        for part in (self.properties, self.pipes, self.caches, self.tlbs, self.transfers):
            self.measured.update(part())
        self.write()

    def write(self) -> None:
        architecture = self.card.property("architecture")
        base, chip = RELATIVES[max(known for known in RELATIVES if known <= architecture)]
        lines = ["# Written by validation/card.py.", "version = 1"]
        lines += [f"name = {json.dumps(self.card.name)}", f'base = "{base}"', f'chip = "{chip}"']
        lines += ["", "[measured]"]
        lines += [f"{key} = {json.dumps(value)}" for key, value in self.measured.items()]
        self.path.write_text("\n".join([*lines, ""]))

    def inherited(self, key: str) -> list[int]:
        """The relative's value, as a list. A key that it does not set is 0."""
        row = re.search(
            rf"^{re.escape(key)} +(.+?) +(documented|measured|estimated)", self.listing, re.M
        )
        sizes = re.findall(r"(\d+)(?: ([KMG])B)?", row[1] if row else "0")
        return [int(number) << 10 * " KMG".index(unit or " ") for number, unit in sizes]

    def properties(self) -> Iterator[tuple[str, Value]]:
        yield from ((key, self.card.property(key)) for key in PROPERTIES)
        yield "memory.ecc", self.card.property("memory.ecc") != 0
        if self.inherited("memory.ecc_share") != [0]:
            yield "memory.ecc_share", 0  # The size is what is left.
        yield "clocks.sm_mhz", round(1000 / self.card.readings[CLOCK])

    def pipes(self) -> Iterator[tuple[str, Value]]:
        readings = self.card.readings
        for op, results in RESULTS_OF_CLASS.items():
            rate = 1024 * results / readings[f"pipes {op}:4:1024"]
            if op == "matrix":
                is_turing = self.card.property("architecture") < 80
                yield "ops.matrix.throughput", round(rate / 2 if is_turing else rate)
                continue
            yield f"ops.{op}.throughput", power_of_two(rate)
            latency = round(readings[f"pipes {op}:1:32"])
            if op not in IN_STALL_COUNTS or [latency] == self.inherited(f"ops.{op}.latency"):
                yield f"ops.{op}.latency", latency
        conflicts = readings[LATENCIES["shared, 32-way"]] - readings[LATENCIES["shared"]]
        yield "shared.replay_latency", round(conflicts / 31)

    def caches(self) -> Iterator[tuple[str, Value]]:
        curve = self.card.curve
        # Some of L1 is kept from loads, and so is the least carve-out of shared memory.
        halfway = (min(curve("L1").values()) + max(curve("L1").values())) / 2
        held = max(size for size, time in curve("L1").items() if time < halfway)
        held = math.ceil(held / (64 * KB)) * 64 * KB
        yield "l1.size", held + self.inherited("shared.carveouts")[0]
        yield "l1.fetch_bytes", granule(curve("L1 fetch"))
        yield "l2.fetch_bytes", granule(curve("L2 fetch"))
        # A split L2 has a plateau between those of the near partition and of DRAM.
        beyond_near = [size for size, _ in levels(curve("L2"))[1:]]
        yield "l2.partitions", 2 if beyond_near[0] <= self.card.property("l2.size") else 1

        line_bytes = [
            granule(curve("constant line")),
            *self.inherited("constant_cache.line_bytes")[1:],
        ]
        yield "constant_cache.line_bytes", line_bytes
        yield self.capacities("constant_cache", curve("constant"), line_bytes)
        yield self.capacities(
            "instruction_cache",
            curve("instructions"),
            self.inherited("instruction_cache.line_bytes"),
        )
        steps = [
            round(far - near)
            for (_, near), (_, far) in itertools.pairwise(levels(curve("constant")))
        ]
        yield (
            "constant_cache.miss_latency",
            steps + self.inherited("constant_cache.miss_latency")[len(steps) :],
        )

    def capacities(self, ladder: str, curve: Curve, line_bytes: list[int]) -> tuple[str, Value]:
        """The last plateau gives only a lower bound, and further levels do not show."""
        lines, found = self.inherited(f"{ladder}.lines"), levels(curve)
        for index, ((size, _), line) in enumerate(zip(found, line_bytes, strict=False)):
            lines[index] = max(size // line, lines[index] if index == len(found) - 1 else 0)
        return f"{ladder}.lines", lines

    def tlbs(self) -> Iterator[tuple[str, Value]]:
        steps = list(itertools.pairwise(levels(self.card.curve("TLB"))))
        if not steps:
            return
        reaches = [reach for (reach, _), _ in steps]
        pages = [max(p for p, (first, _) in TLB_CURVES.items() if first <= r) for r in reaches]
        yield "tlb.lines", [reach // page for reach, page in zip(reaches, pages, strict=True)]
        yield "tlb.line_bytes", pages
        yield "tlb.ways", [8] * len(steps)
        yield "tlb.sms", [0] * len(steps)
        yield "tlb.miss_latency", [round(far - near) for (_, near), (_, far) in steps]

    def transfers(self) -> Iterator[tuple[str, Value]]:
        rates = {label: self.card.readings[name] for label, name in self.card.bandwidths().items()}
        peak = (
            self.card.property("clocks.memory_mhz") * self.card.property("memory.bus_bits") / 4000
        )
        yield "dram.copy_percent", min(100, round(100 * rates["cudaMemcpy on the device"] / peak))
        yield "host.pinned_mb_per_s", round(1000 * rates["cudaMemcpy, pinned"])
        yield "host.pageable_mb_per_s", round(1000 * rates["cudaMemcpy, pageable"])
        yield "host.call_ns", round(self.card.readings[COSTS["launch"]])

    def fit(self, model: Bench) -> None:
        """Sets the keys that a reading shows only in a sum with others, the nearest first."""
        rates = self.card.bandwidths()
        is_split = self.measured["l2.partitions"] != 1
        for key, reading in {
            "ops.shared.latency": LATENCIES["shared"],
            "ops.local.latency": LATENCIES["L1"],
            "ops.constant.latency": LATENCIES["constant"],
            "ops.texture.latency": LATENCIES["texture"],
            "ops.matrix.latency": "pipes matrix:1:32",
            "ops.barrier.latency": LATENCIES["barrier"],
            "interconnect.latency": LATENCIES["L2"],
            **({"l2.link_latency": LATENCIES["atomic"]} if is_split else {}),
            "dram.latency_ns": LATENCIES["DRAM"],
            "host.latency_ns": LATENCIES["mapped host memory"],
            "sm.fence_latency": LATENCIES["fence"],
            "interconnect.sm_bytes": rates["L2 reads of one SM"],
            "launch.block_clocks": COSTS["block of one warp"],
            "host.sync_ns": COSTS["launch and wait"],
        }.items():
            self.solve(key, reading, model)

    def solve(self, key: str, reading: str, model: Bench) -> None:
        """By the secant method. A key that does not move the reading is left as it was."""
        wanted = self.card.readings[reading]
        errors: dict[int, float] = {}
        value = self.inherited(key)[0]
        while value not in errors and len(errors) < 6:
            self.measured[key] = value
            self.write()
            errors[value] = model.take([reading])[reading] - wanted
            if abs(errors[value]) < 0.005 * wanted:
                break
            if len(errors) == 1:
                value += max(1, value // 4)
                continue
            (before, error_before), (_, error) = list(errors.items())[-2:]
            if error == error_before:
                break
            guess = round(value - error * (value - before) / (error - error_before))
            value = min(max(guess, value // 4, 1), 4 * value)
        self.measured[key] = min(errors, key=lambda tried: abs(errors[tried]))
        self.write()
