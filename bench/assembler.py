"""Compares `heddle as` with ptxas for sm_90: speed, registers, spills and instructions executed."""

import csv
import json
import random
import re
import resource
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

from running import BUILD, HEDDLE, WORKLOADS, build, prepare

ASSEMBLERS: dict[str, tuple[str | Path, ...]] = {"ptxas": ("ptxas",), "heddle": (HEDDLE, "as")}
TOLERANCE = 0.25


def assemble(assembler: str, ptx: Path) -> tuple[str, float]:
    """The -v report, and the CPU time."""
    command = [*ASSEMBLERS[assembler], "-arch=sm_90", "-v", ptx, "-o", ptx.with_suffix(".cubin")]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return report, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def long_kernel(instructions: int, block_length: int) -> str:
    """Arithmetic and accesses on 48 live values, with a branch around each block."""
    choose = random.Random(1)
    patterns = (
        "fma.rn.f32 %r{0}, %r{0}, %r{1}, %r{2};",
        "mad.lo.u32 %r{0}, %r{0}, %r{1}, %r{2};",
        "xor.b32 %r{0}, %r{0}, %r{1};",
        "add.u32 %r{0}, %r{0}, %r{1};",
        "st.global.b32 [%a+4*{0}], %r{1};",
    )
    lines = [f"ld.global.b32 %r{i}, [%a+4*{i}];" for i in range(48)]
    for block in range(instructions // block_length):
        lines.append(f"setp.eq.u32 %p, %r{block % 48}, {block}; @%p bra L{block};")
        for _ in range(block_length - 2):
            lines.append(choose.choice(patterns).format(*choose.sample(range(48), 3)))
        lines.append(f"L{block}:")
    head = """.version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 a) {
    .reg .b32 %r<48>; .reg .b64 %a; .reg .pred %p;
    ld.param.u64 %a, [a]; mov.u32 %r0, %tid.x; mad.wide.u32 %a, %r0, 256, %a;"""
    return "\n".join([head, *lines, "}"])


def compare_speed(folder: Path) -> None:
    print(f"{'Instructions':>12} {'Blocks':>7} {'ptxas, s':>9} {'heddle, s':>10}")
    ptx = folder / "long.ptx"
    for instructions in (10_000, 100_000):
        for block_length in (instructions, 20):
            ptx.write_text(long_kernel(instructions, block_length))
            theirs = f"{assemble('ptxas', ptx)[1]:.2f}" if instructions == 10_000 else "-"
            ours = assemble("heddle", ptx)[1]
            print(f"{instructions:12} {instructions // block_length:7} {theirs:>9} {ours:10.2f}")


def usage(assembler: str, ptx: Path) -> dict[str, tuple[int, int]]:
    """The registers and spilled bytes of each kernel."""
    pattern = r"entry function '(\w+)'.*?(\d+) bytes spill stores.*?Used (\d+) registers"
    found = re.findall(pattern, assemble(assembler, ptx)[0], re.DOTALL)
    return {name: (int(registers), int(spills)) for name, spills, registers in found}


def compare_registers(folder: Path) -> None:
    print(f"\n{'Kernel of':20} {'Registers':>12} {'Spills':>14}   (ptxas, heddle)")
    close, extra_spills = [], 0
    for source in sorted(WORKLOADS.glob("*.cu")):
        ptx = folder / "workload.ptx"
        prepare("nvcc", "-O3", "-arch=sm_90", "-ptx", source, "-o", ptx)
        ours = usage("heddle", ptx)
        for name, (registers, spills) in usage("ptxas", ptx).items():
            print(f"{source.stem:20} {registers:6}{ours[name][0]:6} {spills:7}{ours[name][1]:7}")
            close.append(abs(ours[name][0] / registers - 1) <= TOLERANCE)
            extra_spills += spills == 0 and ours[name][1] > 0
    print(f"Within 25%: {sum(close)} of {len(close)}. Spill where ptxas does not: {extra_spills}.")


def compare_executed(folder: Path) -> None:
    metric = "smsp__inst_executed.sum"
    with (WORKLOADS / "h100.csv").open() as table:
        launches = list(csv.DictReader(table))
    print(f"\n{'Program':20} Instructions executed, over the H100's, in each launch")
    errors = []
    for program in sorted({launch["program"] for launch in launches}):
        report = folder / "profile.json"
        build(f"programs.workloads.{program}")
        binary = BUILD / "tests/programs/workloads" / program
        command: list[str | Path] = [
            HEDDLE,
            "profile",
            "--code",
            "heddle",
            "--json",
            report,
            binary,
        ]
        subprocess.run(command, capture_output=True, check=True)
        theirs = [float(launch[metric]) for launch in launches if launch["program"] == program]
        ours = [launch["metrics"][metric] for launch in json.loads(report.read_text())["launches"]]
        ratios = [mine / real for mine, real in zip(ours, theirs, strict=True)]
        print(f"{program:20}", *(f"{ratio:.2f}" for ratio in ratios))
        errors += [abs(ratio - 1) for ratio in ratios]
    print(f"Mean error: {mean(errors):.1%}.")


def main() -> None:
    build("heddle", "heddle_runtime")
    with tempfile.TemporaryDirectory() as folder:
        for compare in (compare_speed, compare_registers, compare_executed):
            compare(Path(folder))


if __name__ == "__main__":
    main()
