"""What the model of Tesla to Kepler must do, beside the figures that `make validate` checks."""

import functools
import json
import os
import pty
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import HEDDLE, HeddleTest, main

BUILT = tempfile.TemporaryDirectory(prefix="heddle-test-")


@functools.cache
def program() -> Path:
    path = Path(BUILT.name) / "behaviours"
    targets = [f"-gencode=arch=compute_{number},code=compute_{number}" for number in (13, 30)]
    source = Path(__file__).with_name("behaviours.cu")
    subprocess.run([HEDDLE, "cc", *targets, source, "-o", path], check=True)
    return path


class Behaviours(HeddleTest):
    def profile(self, gpu: str, words: str, *options: str) -> str:
        result = self.heddle(
            "profile", "--gpu", gpu, "--json", "out.json", *options, program(), *words.split()
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def nanoseconds(self, *options: str) -> float:
        self.profile("gtx280", "stream 200", *options)
        (launch,) = json.loads((self.folder / "out.json").read_text())["launches"]
        return float(launch["metrics"]["gpu__time_duration.sum"])

    def start(self, rounds: int, stderr: int) -> subprocess.Popen[bytes]:
        command: list[str | Path] = [
            HEDDLE,
            "profile",
            "--gpu",
            "gtx280",
            program(),
            "stream",
            str(rounds),
        ]
        return subprocess.Popen(
            command, env=self.environment, stdout=subprocess.DEVNULL, stderr=stderr
        )

    def test_any_two_barriers_match_and_a_warp_that_left_is_not_awaited(self) -> None:
        self.assertEqual(self.profile("gtx280", "sites"), "1\n")

    def test_the_global_timer_reads_the_simulated_clock(self) -> None:
        self.assertAlmostEqual(int(self.profile("k20c", "timers")), 100_000, delta=1000)

    def test_atomics_that_one_lane_does_for_its_warp_give_each_its_own_value(self) -> None:
        self.assertEqual(self.profile("v100", "tickets"), f"{64 * 63}\n")

    def test_each_clock_domain_counts(self) -> None:
        usual = self.nanoseconds()
        for slower in ("clocks.sm_mhz=600", "clocks.core_mhz=300", "clocks.memory_mhz=200"):
            with self.subTest(slower):
                self.assertGreater(self.nanoseconds("--set", slower), 1.03 * usual)

    def test_memory_does_not_grow_with_a_kernels_length(self) -> None:
        self.nanoseconds()  # Compiling takes more memory than timing does.
        kilobytes = []
        for rounds in (1000, 20_000):
            with self.start(rounds, subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            self.assertEqual(status, 0)
            kilobytes.append(usage.ru_maxrss)
        self.assertLess(kilobytes[1], kilobytes[0] + 2000)

    def test_a_long_launch_shows_progress_on_a_terminal(self) -> None:
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        with self.start(10**9, terminal) as process:
            os.close(terminal)
            shown = b""
            try:
                while b"cycles" not in shown:
                    shown += os.read(screen, 100)
            finally:
                process.send_signal(signal.SIGINT)
        self.assertRegex(shown, rb"launch 0, stream: \d+% of blocks, \d+ cycles")


main()
