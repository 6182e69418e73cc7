"""Times Heddle beside the OpenCL CPU runtimes, then over the workloads, then its fixed costs."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from costs import report_latencies, report_scaling
from machine_code import report_machine_code
from peers import KERNEL_SETS, compare_kernels
from workloads import (
    report_check_memory,
    report_loops_by_hand,
    report_profiles,
    report_workloads,
)

SECTIONS = ("workloads", "sass", "check", "profile", "latency", "scaling")
# What keeps Heddle, Intel's runtime and PoCL from using AVX-512.
AVX2_ONLY = {
    "HEDDLE_HOST_CPU": "x86-64-v3",
    "CL_CONFIG_CPU_TARGET_ARCH": "core-avx2",
    "POCL_KERNELLIB_NAME": "avx2",
    "POCL_LLVM_CPU_NAME": "haswell",
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only",
        nargs="*",
        default=[*KERNEL_SETS, *SECTIONS],
        metavar="NAME",
        help=f"{', '.join(KERNEL_SETS + SECTIONS)}, part of a kernel's name, or a section and part "
        "of a workload's name, as in check/nbody",
    )
    parser.add_argument("--heddle-only", action="store_true", help="no peers, and so no checks")
    parser.add_argument("--avx2", action="store_true", help="no AVX-512, for the peers too")
    parser.add_argument("--gpu", default="h100", help="the board of the profile rows")
    parser.add_argument("--rounds", type=int, default=5, help="how many to take the best of")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> int:
    options = parse_arguments()
    parts = [name.partition("/") for name in options.only]
    kernels = [name for name, _, _ in parts if name not in SECTIONS]

    def chosen(section: str) -> list[str]:
        return [workload for name, _, workload in parts if name == section]

    print(f"{len(os.sched_getaffinity(0))} cores, best of {options.rounds} rounds", flush=True)
    with tempfile.TemporaryDirectory(prefix="heddle-bench-") as scratch:
        os.environ["CUDA_CACHE_PATH"] = scratch
        os.environ.update(AVX2_ONLY if options.avx2 else {})
        holds = not kernels or compare_kernels(
            kernels, not options.heddle_only, options.rounds, Path(scratch)
        )
        if chosen("workloads"):
            report_workloads("run", chosen("workloads"), options.rounds)
            report_loops_by_hand(chosen("workloads"), options.rounds)
        if chosen("sass"):
            report_machine_code(chosen("sass"), options.rounds, Path(scratch))
        if chosen("check"):
            report_workloads("check", chosen("check"), options.rounds)
            holds &= report_check_memory(chosen("check"))
        if chosen("profile"):
            report_profiles(options.gpu, chosen("profile"), Path(scratch))
        if chosen("latency"):
            report_latencies(options.rounds)
        if chosen("scaling"):
            report_scaling(options.rounds)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
