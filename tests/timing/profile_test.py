"""`heddle profile` on whole programs: what the model shows, and how the command behaves."""

import contextlib
import csv
import functools
import json
import os
import pty
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import HEDDLE, HeddleTest, Result, main

SOURCE = Path(__file__).with_name("kernels.cu")
SHARED = tempfile.TemporaryDirectory(prefix="heddle-test-")
CYCLES, ACTIVE = "gpc__cycles_elapsed.max", "sm__cycles_active.avg"

SUM = """
#include <cstdio>
__device__ int values[64];
__global__ void count() { values[threadIdx.x] += threadIdx.x + 1; }
int main() {
  count<<<1, 64>>>();
  int last = 0;
  cudaMemcpyFromSymbol(&last, values, sizeof last, 63 * sizeof last);
  std::printf("%d\\n", last);
}
"""


@functools.cache
def program(architecture: str) -> Path:
    path = Path(SHARED.name) / architecture
    subprocess.run(
        [HEDDLE, "cc", f"-arch={architecture}", "-lineinfo", SOURCE, "-o", path], check=True
    )
    return path


def line_of(text: str) -> str:
    lines = SOURCE.read_text().splitlines()
    return f"kernels.cu:{next(at for at, line in enumerate(lines, 1) if text in line)}"


class ProfileTest(HeddleTest):
    def profile(self, gpu: str, words: str, *options: str, built: str = "") -> Result:
        """Code for an early architecture runs on every later board, through its PTX."""
        path = program(built or ("sm_13" if gpu == "gtx280" else "sm_20"))
        command: tuple[str | Path, ...] = (
            "profile",
            "--gpu",
            gpu,
            "--json",
            "out.json",
            *options,
            path,
            *words.split(),
        )
        return self.heddle(*command, env={"CUDA_CACHE_PATH": f"{SHARED.name}/cache"})

    def launches(self) -> list[dict[str, Any]]:
        launches: list[dict[str, Any]] = json.loads((self.folder / "out.json").read_text())[
            "launches"
        ]
        return launches

    def measure(
        self, metric: str, gpu: str, words: str, *options: str, built: str = ""
    ) -> list[float]:
        result = self.profile(gpu, words, *options, built=built)
        self.assertEqual(result.returncode, 0, result.stderr)
        return [launch["metrics"][metric] for launch in self.launches()]


class Model(ProfileTest):
    def test_divergence_serialises_only_within_a_warp(self) -> None:
        warm = ("--cache-control", "none")
        _, by_lane, by_warp, uniform = self.measure(
            ACTIVE, "gtx480", "by-lane by-lane by-warp uniform", *warm
        )
        self.assertLess(by_warp, 1.25 * uniform)
        self.assertGreater(by_lane, 12 * uniform)
        executed = [launch["metrics"]["smsp__inst_executed.sum"] for launch in self.launches()]
        self.assertEqual(executed[2], executed[3])

    def test_gtx460_needs_independent_instructions_for_its_48_cores(self) -> None:
        chain, floats = self.measure(
            "sm__inst_executed.avg.per_cycle_active", "gtx460", "chain floats", built="sm_21"
        )
        self.assertAlmostEqual(32 * chain, 31, delta=2)
        self.assertGreater(32 * floats, 42)

    def test_spills_cost_far_more_on_tesla(self) -> None:
        costs = []
        for gpu in ("gtx280", "gtx480"):
            roomy, spills = self.measure(ACTIVE, gpu, "roomy spills")
            costs.append(spills / roomy - 1)
        self.assertGreater(costs[1], 0)
        self.assertGreater(costs[0], 3 * costs[1])

    def test_c2050_beats_gtx480_on_doubles_and_loses_on_floats(self) -> None:
        tesla, geforce = (
            self.measure("gpu__time_duration.sum", gpu, "floats doubles")
            for gpu in ("c2050", "gtx480")
        )
        self.assertGreater(tesla[0], 1.1 * geforce[0])
        self.assertLess(tesla[1], geforce[1] / 2)

    def test_code_for_sm_21_can_beat_code_for_sm_20_on_gtx460(self) -> None:
        (old,), (new,) = (
            self.measure(ACTIVE, "gtx460", "mixed", built=built) for built in ("sm_20", "sm_21")
        )
        self.assertLess(new, 0.97 * old)

    def test_counters_are_exact(self) -> None:
        self.profile("gtx480", "counted", "--csv", "out.csv")
        (launch,) = self.launches()
        metrics = launch.pop("metrics")
        self.assertEqual(
            launch, {"kernel": "counted", "grid": [1, 1, 1], "block": [32, 1, 1], "code": "heddle"}
        )
        expected = {
            "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum": 1,
            "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": 8,
            "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum": 4,
            "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum": 31,
            "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum": 0,
            "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum": 32,
            "dram__bytes_read.sum": 256,
            "launch__shared_mem_per_block_static": 4096,
        }
        self.assertEqual({name: metrics[name] for name in expected}, expected)
        # The one warp has exactly one state in each cycle that its SM is active.
        self.assertAlmostEqual(
            metrics["sm__warps_active.avg.pct_of_peak_sustained_active"], 100 / 48, places=3
        )
        with open(self.folder / "out.csv", newline="") as table:
            (row,) = csv.DictReader(table)
        self.assertEqual({name: float(row[name]) for name in metrics}, metrics)

    def test_every_board_profiles(self) -> None:
        self.write("sum.cu", SUM)
        self.heddle("cc", "-arch=compute_10", "sum.cu", "-o", "sum")
        rows = self.heddle("gpus").stdout.splitlines()[1:21]
        for gpu in (row.split()[0] for row in rows):
            with self.subTest(gpu):
                result = self.heddle("profile", "--gpu", gpu, "--json", "out.json", "./sum")
                self.assertEqual(result.stdout, "64\n", result.stderr)
                cycles = self.launches()[0]["metrics"][CYCLES]
                self.assertTrue(3000 < cycles < 9000, cycles)

    def test_events_and_clock_read_one_simulated_clock(self) -> None:
        one, four = map(float, self.profile("gtx480", "delay delays").stdout.split())
        self.assertAlmostEqual(one, 1000 / 1401, delta=0.015)
        self.assertAlmostEqual(four, one, delta=0.03)
        serial = self.profile("gtx480", "delays", "--set", "features.concurrent_kernels=1").stdout
        self.assertAlmostEqual(float(serial), 4 * one, delta=0.05)

    def test_settings_change_the_timing(self) -> None:
        (before,) = self.measure(ACTIVE, "gtx480", "counted")
        for setting in ("clocks.sm_mhz=2800", "dram.latency_ns=500", "ops.fp32.latency=99"):
            self.assertGreater(
                self.measure(ACTIVE, "gtx480", "counted", "--set", setting)[0], before
            )
        self.assertLess(
            self.measure(ACTIVE, "gtx480", "counted", "--set", "sm.forwarding=true")[0], before
        )

    def test_caches_are_flushed_unless_asked(self) -> None:
        read = "dram__bytes_read.sum"
        self.assertEqual(self.measure(read, "gtx480", "counted counted"), [256, 256])
        # The program's own fill has left the data in the L2 cache.
        self.assertEqual(self.measure(read, "gtx480", "counted", "--cache-control", "none"), [0])

    def test_reports_repeat_exactly(self) -> None:
        outcomes = set()
        for threads in ("1", "2", "5"):
            result = self.profile("gtx480", "tickets counted tickets", "--threads", threads)
            outcomes.add((result.stdout, result.stderr, (self.folder / "out.json").read_text()))
        self.assertEqual(len(outcomes), 1)

    def test_memory_does_not_grow_with_a_kernels_length(self) -> None:
        self.profile("gtx480", "short")  # Compiling would set the peak.
        short, long = map(int, self.profile("gtx480", "short memory long memory").stdout.split())
        self.assertLess(long - short, 2000)


class Command(ProfileTest):
    def test_chosen_launches_are_timed(self) -> None:
        options = ("--kernel", "count", "--launch-skip", "1", "--launch-count", "1")
        result = self.profile("gtx480", "counted tickets counted counted", *options)
        self.assertEqual([launch["kernel"] for launch in self.launches()], ["counted"])
        self.assertIn("launch 2", result.stderr)
        self.assertIn("3 more ran untimed", result.stderr)

    def test_an_interrupt_leaves_what_is_finished(self) -> None:
        self.assertEqual(self.profile("gtx480", "counted interrupt").returncode, -signal.SIGINT)
        self.assertEqual(len(self.launches()), 1)

    def test_a_fault_reaches_the_program(self) -> None:
        result = self.profile("gtx480", "counted fault")
        self.assertEqual((result.returncode, result.stdout), (3, "cudaErrorIllegalAddress\n"))
        self.assertEqual(len(self.launches()), 1)

    def test_a_deadlock_at_barriers_names_each_warp(self) -> None:
        result = self.profile("gtx480", "barriers")
        self.assertEqual(result.stdout, "cudaErrorLaunchTimeout\n")
        for warp, text in enumerate(("first barrier", "second barrier")):
            self.assertRegex(result.stderr, f"warp {warp} waits at a barrier at .*{line_of(text)}")

    def test_waiting_for_a_block_that_cannot_start_is_a_deadlock(self) -> None:
        screen, terminal = pty.openpty()
        command: list[str | Path] = [HEDDLE, "profile", "--gpu=gtx460", program("sm_20"), "crowd"]
        environment = os.environ | {"CUDA_CACHE_PATH": f"{SHARED.name}/cache"}
        shown = ""
        with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment):
            os.close(terminal)
            with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as output:
                while text := output.read(4096):
                    shown += text.decode()
        self.assertRegex(shown, f"warp 0 polls .*{line_of('while (*flag')}")
        self.assertIn("944 more blocks cannot start", shown)
        # The wait is long enough for a terminal to show its progress.
        self.assertRegex(
            shown, r"\r\x1b\[Kheddle: launch 0, awaitLastBlock: 0% of blocks, \d+ cycles"
        )

    def test_lanes_that_compete_for_a_lock_deadlock_only_before_volta(self) -> None:
        self.assertIn("warp 0 polls", self.profile("gtx480", "lock").stderr)
        self.assertEqual(self.profile("v100", "lock").returncode, 0)
        self.assertEqual(self.profile("gtx480", "safe-lock").returncode, 0)

    def test_bad_options_are_refused_before_the_program_starts(self) -> None:
        for options, message in [
            (("--set", "l2.sise=1M"), "did you mean 'l2.size'"),
            (("--set", "sm.schedulers=0"), "'sm.schedulers' is '0'"),
            (("--set", "dram.row_bytes=3000"), "power of two"),
            (("--set", "ops.global.latency=100"), "dram.latency_ns"),
            (("--cache-control", "some"), "'all' or 'none'"),
            (("--json", "missing/out.json"), "cannot write missing/out.json"),
        ]:
            self.assert_fails(self.heddle("profile", *options, "echo", "started"), 1, message)


main()
