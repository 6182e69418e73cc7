"""What users stored with each release opens whole, and runs as it did.

A release's folder holds files that its own build made. They are never changed or made again.
NAME.BOARD.out is what that build printed for `run_image.py` on the image NAME.
"""

import json
import re
import sys
from pathlib import Path

from harness import HeddleTest, main

HERE = Path(__file__).resolve().parent
RUN_IMAGE: list[str | Path] = [sys.executable, HERE / "run_image.py"]


def stored(pattern: str) -> list[Path]:
    paths = sorted(HERE.glob(f"[0-9]*/{pattern}"))
    assert paths, pattern
    return paths


def settings_in(path: Path) -> dict[str, str]:
    pairs = re.findall(r"^(\S+) = (.*)", path.read_text(), re.MULTILINE)
    return {key: re.sub(r'["\[\]]', "", value) for key, value in pairs if key != "version"}


class Stored(HeddleTest):
    def test_images_run_as_they_did(self) -> None:
        for recording in stored("*.out"):
            name, board, _ = recording.name.split(".")
            (image,) = recording.parent.glob(f"{name}.*bin")
            with self.subTest(recording=recording):
                result = self.heddle("run", "--gpu", board, *RUN_IMAGE, image)
                self.assert_prints(result, recording.read_text())

    def test_images_are_listed(self) -> None:
        for image in stored("*bin"):
            with self.subTest(image=image):
                result = self.heddle("dump", image)
                self.assertEqual((result.returncode, result.stderr), (0, ""))
                self.assertIn("EXIT", result.stdout)

    def test_boards_keep_every_setting(self) -> None:
        for board in stored("board.toml"):
            result = self.heddle("gpus", board)
            self.assertEqual(result.returncode, 0, result.stderr)
            for key, value in (
                settings_in(board.with_name("chip.toml")) | settings_in(board)
            ).items():
                self.assertRegex(result.stdout, rf"(?m)^{re.escape(key)} +{re.escape(value)} ")

    def test_boards_and_images_are_timed(self) -> None:
        for board in stored("board.toml"):
            image = board.with_name("features.fatbin")
            result = self.heddle("profile", "--gpu", board, "--json", "new.json", *RUN_IMAGE, image)
            self.assertEqual(
                result.stdout, image.with_suffix(".h100.out").read_text(), result.stderr
            )
            new, old = (
                json.loads(path.read_text())["launches"][0]["metrics"]
                for path in (self.folder / "new.json", board.with_name("profile.json"))
            )
            self.assertLessEqual(set(old), set(new))
            for stored_figure in ("registers_per_thread", "shared_mem_per_block_static"):
                self.assertEqual(new[f"launch__{stored_figure}"], old[f"launch__{stored_figure}"])


main()
