"""The mechanisms of the H100's model, on NVIDIA's machine code. Figures are a real card's."""

import json
import subprocess
import tempfile
from pathlib import Path

from harness import HeddleTest, main

SHARED = tempfile.TemporaryDirectory(prefix="heddle-test-")
PROGRAM = Path(SHARED.name) / "hopper"


class Hopper(HeddleTest):
    @classmethod
    def setUpClass(cls) -> None:
        source = Path(__file__).with_name("hopper.cu")
        target = "-gencode=arch=compute_90a,code=sm_90a"
        subprocess.run(["nvcc", target, source, "-o", PROGRAM], check=True)

    def readings(self, words: str, *options: str) -> list[int]:
        result = self.heddle(
            *["profile", "--json", "out.json", *options, str(PROGRAM), *words.split()],
            env={"CUDA_CACHE_PATH": f"{SHARED.name}/cache"},
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return [int(word) for word in result.stdout.split()]

    def measure(self, metric: str, words: str) -> list[float]:
        self.readings(words)
        launches = json.loads((self.folder / "out.json").read_text())["launches"]
        return [launch["metrics"][metric] for launch in launches]

    def test_a_race_between_blocks_ends_alike_on_any_number_of_threads(self) -> None:
        outcomes = set()
        for threads in ("1", "2", "5"):
            readings = self.readings("race", "--threads", threads)
            outcomes.add((*readings, (self.folder / "out.json").read_text()))
        self.assertEqual(len(outcomes), 1)

    def test_a_new_stream_does_not_take_a_destroyed_ones_number(self) -> None:
        self.readings("brief brief brief", "--trace", "trace.json")
        events = json.loads((self.folder / "trace.json").read_text())["traceEvents"]
        self.assertEqual(len({event["tid"] for event in events if "nap" in event["name"]}), 3)

    def test_a_sleep_lasts_a_millisecond_at_most(self) -> None:
        (nanoseconds,) = self.measure("gpu__time_duration.sum", "nap")
        self.assertAlmostEqual(nanoseconds, 1e6, delta=2e4)

    def test_scattered_stores_wait_for_the_l2_slices(self) -> None:
        dense, scattered = self.measure("gpc__cycles_elapsed.max", "dense scattered")
        # A card takes a cycle for 30 scattered words, and for 390 that fill lines.
        self.assertAlmostEqual((scattered - dense) / (132 * 256), 0.12, delta=0.03)

    def test_each_part_of_a_warp_executes_the_instruction_that_joins_them(self) -> None:
        together, apart = self.measure("smsp__inst_executed.sum", "together apart")
        self.assertEqual(apart - together, 31)

    def test_another_blocks_shared_memory_is_further_away(self) -> None:
        own, other = self.readings("neighbours")
        self.assertLess(own, 60)
        self.assertAlmostEqual(other, 225, delta=25)

    def test_a_launch_that_does_not_fit_leaves_the_kernels_others_timed(self) -> None:
        self.readings("four pair four", "--set", "sm_count=2")
        launches = json.loads((self.folder / "out.json").read_text())["launches"]
        self.assertEqual([launch["grid"] for launch in launches], [[2, 1, 1]])

    def test_an_mbarrier_waits_for_its_bulk_copy(self) -> None:
        line, tile = self.readings("bulk")
        self.assertGreater(line, 272)  # A hit in L2.
        self.assertAlmostEqual(tile - line, 317, delta=70)

    def test_narrow_warpgroup_products_are_bound_by_shared_memory(self) -> None:
        clocks, _ = self.readings("products")
        passes = 16 * (64 + 16) * 32 // 128
        self.assertAlmostEqual(clocks, passes, delta=passes / 10)

    def test_pairs_of_halves_go_at_the_rate_of_singles(self) -> None:
        clocks, _ = self.readings("halves")
        self.assertAlmostEqual(clocks / 32, 9.95, delta=2)

    def test_the_texture_unit_has_a_latency_and_a_rate(self) -> None:
        one_warp, all_warps = self.readings("texels")
        self.assertAlmostEqual(one_warp, 136, delta=15)
        # Four texels a clock, until the last warps are too few to cover the latency.
        self.assertTrue(8 <= all_warps / 32 < 11, all_warps)


main()
