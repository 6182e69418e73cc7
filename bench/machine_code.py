"""Each workload's kernel time from NVIDIA's machine code, beside that from its PTX."""

from statistics import geometric_mean

from workloads import built_workloads, kernel_seconds


def report_machine_code(only: list[str], rounds: int) -> None:
    """The two take turns. The first round fills the compile cache."""
    names = built_workloads(only)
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
