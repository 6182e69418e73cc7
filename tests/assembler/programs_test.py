"""Usage: programs_test.py BUILT SOURCES. Runs the workloads and cases from Heddle's machine code.

Each takes one target in turn, squeezed to 24 registers or not. With HEDDLE_EVERY_TARGET=1 each
takes every family that has its features, both ways.
"""

import os
import sys
from pathlib import Path

from harness import HeddleTest, main

built, sources = map(Path, sys.argv[1:3])
FAMILIES = (13, 21, 35, 52, 90)
LOWEST = {
    "conjugate_gradient": 30,  # Shuffles.
    "cub_radix_sort": 30,
    "gemv_batch": 30,
    "shuffle_lanes": 30,
    "spmv_csr": 30,
    "warp_topk": 30,
    "heat_async": 20,  # Over 16 KB of shared memory.
    "mma_fragments": 70,
    "wmma_gemm": 70,
}


def targets(turn: int, name: str) -> list[str]:
    every = [
        f"sm_{version}{limit}"
        for limit in (" --maxrregcount=24", "")
        for version in FAMILIES
        if version >= LOWEST.get(name, 10)
    ]
    return every if os.environ.get("HEDDLE_EVERY_TARGET") else [every[turn % len(every)]]


class Programs(HeddleTest):
    def test_match_the_recordings(self) -> None:
        recordings = sorted([*sources.glob("workloads/*.out"), *sources.glob("cases/*.out")])
        self.assertTrue(recordings)
        for turn, recording in enumerate(recordings):
            program = built / recording.parent.name / recording.stem
            for target in targets(turn, recording.stem):
                with self.subTest(program=recording.stem, target=target):
                    result = self.heddle("run", program, env={"HEDDLE_ASSEMBLE": target})
                    self.assertEqual(result.returncode, 0, result.stderr)
                    self.assert_matches(result.stdout, recording.read_text())

    def test_a_callees_shared_addresses_have_their_blocks_rank(self) -> None:
        source = Path(__file__).with_name("ranked_callee.cu")
        result = self.heddle("run", source, env={"HEDDLE_ASSEMBLE": "sm_90"})
        self.assertEqual((result.stdout, result.stderr), ("11\n", ""))

    def test_do_run_from_machine_code(self) -> None:
        result = self.heddle("run", built / "workloads/warp_topk", env={"HEDDLE_ASSEMBLE": "sm_20"})
        self.assertIn("sm_20 has no instruction for SHFL", result.stderr)


main()
