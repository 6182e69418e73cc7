"""The benchmark's section that runs each workload from its PTX and from NVIDIA's machine code."""

from collections.abc import Callable, Mapping
from statistics import geometric_mean

KernelSeconds = Callable[[str, Mapping[str, str]], float]


def report_machine_code(names: list[str], rounds: int, kernel_seconds: KernelSeconds) -> None:
    """The two take turns. The first round fills the compile cache."""
    print(f"\n{'machine code':<20}{'PTX ms':>11}{'SASS ms':>11}{'SASS / PTX':>13}")
    ratios = []
    for name in names:
        times = [
            [kernel_seconds(name, {"HEDDLE_CODE": code}) for code in ("heddle", "sass")]
            for _ in range(1 + rounds)
        ]
        ptx, sass = map(min, zip(*times[1:], strict=True))
        ratios.append(sass / ptx)
        print(f"{name:<20}{1e3 * ptx:>11.2f}{1e3 * sass:>11.2f}{ratios[-1]:>13.2f}", flush=True)
    print(f"{'geometric mean':<42}{geometric_mean(ratios):>13.2f}")
    print(f"{'worst':<42}{max(ratios):>13.2f}")
