"""What the tests of reports share."""

import json
import tempfile
from pathlib import Path
from typing import Any

from harness import HeddleTest

ROOT = Path(__file__).parents[2]
PAIRS = Path(__file__).with_name("pairs.cu")
SHARED = tempfile.TemporaryDirectory(prefix="heddle-test-")


class ReportTest(HeddleTest):
    """A script's tests share a cache, so that each program is built once for each board."""

    def setUp(self) -> None:
        super().setUp()
        self.environment["CUDA_CACHE_PATH"] = SHARED.name

    def report(self, command: str, *words: str | Path, stdin: str = "") -> dict[str, Any]:
        """The JSON report of a run that succeeds. The run itself is left in `self.result`."""
        self.result = self.heddle(command, "--json", "out.json", *words, stdin=stdin)
        self.assertEqual(self.result.returncode, 0, self.result.stderr)
        report: dict[str, Any] = json.loads((self.folder / "out.json").read_text())
        return report

    def build(self, source: Path, *flags: str) -> Path:
        program = Path(SHARED.name) / (source.stem + "".join(flags))
        if not program.exists():
            self.assert_prints(self.heddle("cc", *flags, source, "-o", program), "")
        return program


def by_name(report: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {kernel["kernel"]: kernel for kernel in report["kernels"]}


def findings(subject: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {finding["id"]: finding for finding in subject["findings"]}
