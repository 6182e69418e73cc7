"""What the tests that drive the `heddle` command share. `heddle_script_test` runs them."""

import math
import os
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Mapping
from pathlib import Path

HEDDLE = Path(os.environ["HEDDLE"])
Result = subprocess.CompletedProcess[str]


def agrees(line: str, recorded: str) -> bool:
    """Lines must be equal, except that in `LABEL ~ VALUE` the value need only be close."""
    label, tilde, value = recorded.rpartition(" ~ ")
    if line == recorded or not tilde or not line.startswith(label + tilde):
        return line == recorded
    return math.isclose(float(line.removeprefix(label + tilde)), float(value), rel_tol=1e-4)


class HeddleTest(unittest.TestCase):
    """Each test has its own working folder and cache, and none of the user's settings."""

    maxDiff = None

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="heddle-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.cache = self.folder / "cache"
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("CUDA_", "HEDDLE_"))
        } | {"CUDA_CACHE_PATH": str(self.cache)}

    def command(self, *words: str | Path, env: Mapping[str, str] = {}, stdin: str = "") -> Result:
        return subprocess.run(
            words,
            cwd=self.folder,
            env=self.environment | dict(env),
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )

    def heddle(self, *words: str | Path, env: Mapping[str, str] = {}, stdin: str = "") -> Result:
        return self.command(HEDDLE, *words, env=env, stdin=stdin)

    def write(self, name: str, text: str, mode: int = 0o644) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        path.chmod(mode)
        return path

    def assert_prints(self, result: Result, output: str) -> None:
        """It succeeded, printed `output`, and said nothing else."""
        self.assertEqual((result.stderr, result.stdout, result.returncode), ("", output, 0))

    def assert_fails(self, result: Result, status: int, *message_parts: str) -> None:
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        for part in message_parts:
            self.assertIn(part, result.stderr)

    def assert_matches(self, output: str, recording: str) -> None:
        """`output` agrees, line by line, with what the hardware printed."""
        lines = output.split("\n")
        for index, (line, recorded) in enumerate(zip(lines, recording.split("\n"), strict=False)):
            if agrees(line, recorded):
                lines[index] = recorded
        self.assertEqual("\n".join(lines), recording)


def main() -> None:
    """Runs the calling script's tests. Its command line is its own."""
    unittest.main(argv=sys.argv[:1])
