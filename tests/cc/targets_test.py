"""One binary for several architectures: what each board takes from it, and what it then shows."""

import subprocess
import tempfile
from pathlib import Path

from harness import HEDDLE, HeddleTest, main

TARGETS = [
    *("-arch=compute_10", "-code=sm_10"),
    *("-gencode", 'arch=compute_12,code="sm_13"'),
    "--generate-code=arch=compute_20,code=[sm_20,sm_21]",
    *("-arch", "sm_52"),
    "-gencode=arch=compute_90a,code=sm_90a",
]
LIMITS = """{}
1024 threads {}
3-D grid {}
65536 blocks {}
20000 shared bytes {}
1 GB {}
hungry {}
"""


class Targets(HeddleTest):
    probe: Path

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="heddle-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.probe = Path(folder.name) / "probe"
        source = Path(__file__).with_name("probe.cu")
        subprocess.run([HEDDLE, "cc", *TARGETS, source, "-o", cls.probe], check=True)

    def test_each_board_takes_its_own_image(self) -> None:
        for board, image in [
            ("8800gtx", "arch 100 ptx 10 binary 10"),
            ("gt240", "arch 100 ptx 10 binary 10"),
            ("gtx280", "arch 120 ptx 12 binary 13"),
            ("gtx480", "arch 200 ptx 20 binary 20"),
            ("gtx460", "arch 200 ptx 20 binary 21"),
            ("gtx980", "arch 520 ptx 52 binary 52"),
            ("a100", "arch 520 ptx 52 binary 80"),
            ("h100", "arch 900 ptx 90 binary 90"),
        ]:
            with self.subTest(board):
                self.assert_prints(self.heddle("run", "--gpu", board, self.probe), image + "\n")

    def test_forcing_the_jit_ignores_cubins(self) -> None:
        result = self.heddle("run", self.probe, env={"CUDA_FORCE_PTX_JIT": "1"})
        self.assert_prints(result, "arch 520 ptx 52 binary 90\n")

    def test_a_board_with_no_image_is_told_what_to_do(self) -> None:
        result = self.heddle("run", "--gpu", "k20c", self.probe)
        self.assertEqual(result.stdout, "cudaErrorNoKernelImageForDevice\n")
        self.assertIn("Heddle's sm_21 cubin", result.stderr)
        self.assertIn("`heddle cc -arch=sm_35`", result.stderr)

    def test_the_board_sets_the_limits(self) -> None:
        self.write("big.toml", 'version = 1\nbase = "gtx980"\nregisters.per_sm = 131072\n')
        starved = "cudaErrorLaunchOutOfResources"
        for board, *answers in [
            ("gtx295", "2 x GeForce GTX 295, 1.3, 30 SMs, 896 MB", *["no"] * 5, starved),
            (
                "gtx480",
                "1 x GeForce GTX 480, 2.0, 15 SMs, 1536 MB",
                *["yes", "yes", "no", "yes", "yes"],
                starved,
            ),
            ("big.toml", "1 x GeForce GTX 980, 5.2, 16 SMs, 4096 MB", *["yes"] * 5, "cudaSuccess"),
        ]:
            with self.subTest(board):
                result = self.heddle("run", "--gpu", board, self.probe, "limits")
                self.assertEqual(result.stdout, LIMITS.format(*answers))
                self.assertEqual("-maxrregcount" in result.stderr, starved in answers)

    def test_dump_gives_the_choice_and_the_reasons(self) -> None:
        output = self.heddle("dump", "--images", "--gpu", "gtx460", self.probe).stdout
        self.assertRegex(output, r"sm_13 cubin .* does not run on sm_21\n")
        self.assertRegex(output, r"sm_20 cubin .* another cubin is taken\n")
        self.assertRegex(output, r"sm_21 cubin .* taken: the best compatible cubin\n")
        self.assertRegex(output, r"compute_52 PTX .* sm_21 does not implement it\n")

    def test_dump_shows_the_ptx_and_the_code_beside_its_source(self) -> None:
        output = self.heddle("dump", "--gpu", "gtx460", self.probe).stdout
        self.assertIn(".target sm_52", output)
        self.assertIn("*out = __CUDA_ARCH__;", output)


main()
