"""What a run costs besides its kernels, and how its time grows with the problem."""

from running import BUILD, COLD, HEDDLE, WORKLOADS, build, run, whole_run


def report_latencies(rounds: int) -> None:
    build("bench/latency", "bench/thrust_sort", "bench/many_kernels", "bench/workloads/empty")
    print(f"\n{'latency':<48}{'microseconds':>15}")
    programs = BUILD / "bench"
    for label, program, env in [
        ("an empty kernel, no cache", programs / "workloads/empty", COLD),
        ("an empty kernel, warm cache", programs / "workloads/empty", {}),
        ("the same as a .cu file, warm cache", WORKLOADS / "empty.cu", {}),
        ("one kernel of 1,000, no cache", programs / "many_kernels", COLD),
        ("one kernel of 1,000, warm cache", programs / "many_kernels", {}),
        ("a Thrust sort, no cache", programs / "thrust_sort", COLD),
        ("a Thrust sort, warm cache", programs / "thrust_sort", {}),
    ]:
        best = min(whole_run(program, env) for _ in range(1 + rounds))
        print(f"{label:<48}{1e6 * best:>15.0f}", flush=True)
    for line in run(programs / "latency").stdout.splitlines():
        seconds, label = line.split(maxsplit=1)
        print(f"{label:<48}{1e6 * float(seconds):>15.2f}")


def report_scaling(rounds: int) -> None:
    """Each command starts at a size that takes it long enough to measure."""
    build("bench/scaling")
    print(f"\n{'scaling':<20}{'elements':>12}{'s':>8}{'s for 10x':>11}{'ratio':>8}")
    for subcommand, size in {"run": 4_000_000, "check": 1_000_000, "profile": 100_000}.items():
        small, large = (
            min(
                whole_run(BUILD / "bench/scaling", {"ELEMENTS": str(count)}, (HEDDLE, subcommand))
                for _ in range(1 + min(rounds, 2))
            )
            for count in (size, 10 * size)
        )
        print(f"{subcommand:<20}{size:>12}{small:>8.2f}{large:>11.2f}{large / small:>8.1f}")
