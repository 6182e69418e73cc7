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

# Each stored report: the command that wrote it, and the image that ran.
REPORTS = {
    "0.1.0/profile.json": ("profile --gpu {}/board.toml", "features.fatbin"),
    "0.2.0/profile.json": ("profile --gpu {}/board.toml --budget 1ms", "clusters.cubin"),
    "0.2.0/comparison.json": ("compare --set sm_count=2,4", "clusters.cubin"),
    "0.2.0/findings.json": ("check", "../racy.ptx"),
}
# What a better timing model leaves as it is.
FIXED = re.compile(r"launch__(registers|shared_mem|grid|block).*|version|kernel|grid|kind")


def stored(pattern: str) -> list[Path]:
    paths = sorted(HERE.glob(f"[0-9]*/{pattern}"))
    assert paths, pattern
    return paths


def settings_in(path: Path) -> dict[str, str]:
    pairs = re.findall(r"^(\S+) = (.*)", path.read_text(), re.MULTILINE)
    settings = {key: re.sub(r'["\[\]]', "", value) for key, value in pairs if key != "version"}
    for link in ("base", "chip"):
        if link in settings:
            settings = settings_in(path.parent / settings.pop(link)) | settings
    return settings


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
            for key, value in settings_in(board).items():
                self.assertRegex(result.stdout, rf"(?m)^{re.escape(key)} +{re.escape(value)} ")

    def assert_extends(self, new: object, old: object, key: str) -> None:
        """A script that read `old` can read `new`."""
        if isinstance(old, dict) and isinstance(new, dict):
            for name, value in old.items():
                self.assertIn(name, new.keys(), key)
                self.assert_extends(new[name], value, name)
        elif FIXED.fullmatch(key):
            self.assertEqual(new, old, key)
        elif isinstance(old, list) and isinstance(new, list):
            self.assertTrue(new or not old, key)
            for new_item, old_item in zip(new[:1], old[:1], strict=False):
                self.assert_extends(new_item, old_item, key)
        elif not {type(new), type(old)} <= {int, float}:
            self.assertIs(type(new), type(old), key)

    def test_reports_keep_every_key(self) -> None:
        self.assertCountEqual([HERE / name for name in REPORTS], stored("*.json"))
        for name, (command, image) in REPORTS.items():
            with self.subTest(name):
                old, new = HERE / name, self.folder / name.replace("/", "-")
                words = [word.format(old.parent) for word in command.split()]
                result = self.heddle(*words, "--json", new, *RUN_IMAGE, old.parent / image)
                self.assertEqual(result.returncode, int(command == "check"), result.stderr)
                self.assert_extends(json.loads(new.read_text()), json.loads(old.read_text()), "")


main()
