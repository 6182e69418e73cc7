"""How `make validate` judges, and what `make card` makes of the H100's readings."""

import dataclasses

import silicon
from board_file import BoardFile
from harness import HeddleTest, main
from loop import CARD
from recordings import CYCLES, DURATION, SUITES, Launch

SUITE = SUITES[0]
(REAL,) = SUITE.launches(next(p for p in SUITE.programs() if p.name == "tree_scan"))
STALL = "smsp__average_warps_issue_stalled_{}_per_issue_active.ratio"
SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"


def scaled(factors: dict[str, float]) -> Launch:
    return Launch(REAL.kernel, {k: v * factors.get(k, 1) for k, v in REAL.metrics.items()})


def passes(*ours: Launch, real: Launch = REAL, polls: bool = False) -> bool:
    launches = [silicon.Comparison("", real, {"sass": launch}, polls) for launch in ours]
    return silicon.summary(SUITE, launches).passes


class Targets(HeddleTest):
    def test_cycles_are_held_to_a_mean_and_a_worst(self) -> None:
        self.assertTrue(passes(scaled({CYCLES: 1.29}), REAL, REAL, REAL))
        self.assertFalse(passes(scaled({CYCLES: 0.69}), REAL, REAL, REAL))
        self.assertFalse(passes(scaled({CYCLES: 1.1}), scaled({CYCLES: 0.9})))
        self.assertTrue(passes(scaled({CYCLES: 2}), real=scaled({DURATION: 0.3})))

    def test_sectors_are_exact_unless_blocks_poll(self) -> None:
        self.assertFalse(passes(scaled({SECTORS: 1.001})))
        self.assertTrue(passes(scaled({SECTORS: 1.029}), polls=True))
        self.assertFalse(passes(scaled({SECTORS: 1.031}), polls=True))

    def test_our_top_stall_must_be_nearly_the_largest_on_the_card(self) -> None:
        second = STALL.format("short_scoreboard")  # 43% of the largest.
        self.assertFalse(passes(scaled({second: 3}), real=scaled({second: 1.9})))
        self.assertTrue(passes(scaled({second: 3}), real=scaled({second: 2.0})))

    def test_outputs_may_differ_only_slightly_and_after_a_tilde(self) -> None:
        self.assertTrue(silicon.prints_the_same("a 1f\nb ~ 1.00001\n", "a 1f\nb ~ 1\n"))
        for other in ("a 1e\nb ~ 1\n", "a 1f\nb ~ 1.001\n", "a 1f\n"):
            self.assertFalse(silicon.prints_the_same(other, "a 1f\nb ~ 1\n"))


class BoardFiles(HeddleTest):
    def test_the_h100s_readings_give_its_documented_figures(self) -> None:
        board = BoardFile(CARD, self.folder / "card.toml")
        documented = {
            "ops.fp32.throughput": 128,
            "ops.fp64.throughput": 64,
            "ops.fp16.throughput": 256,
            "ops.transcendental.throughput": 16,
            "l1.size": 256 << 10,
            "l1.fetch_bytes": 32,
            "l2.partitions": 2,
        }
        self.assertEqual({key: board.measured[key] for key in documented}, documented)
        self.assertIn(board.measured["clocks.sm_mhz"], range(1970, 1990))
        self.assertIn("NVIDIA H100 80GB HBM3", self.heddle("gpus", "card.toml").stdout)

    def test_another_card_gets_its_own_name_chip_and_tlb(self) -> None:
        readings = CARD.readings | {"device architecture": 86, "device sm_count": 68}
        readings |= {f"latency l2:{size << 30}:{32 << 20}": 600 for size in (4, 8, 16)}
        card = dataclasses.replace(CARD, name='A "3080"', readings=readings)
        board = BoardFile(card, self.folder / "card.toml")
        self.assertEqual(board.measured["tlb.lines"], [64])
        self.assertRegex(self.heddle("gpus", "card.toml").stdout, r'A "3080" +GA102 +8.6 +68')


main()
