"""Usage: check_program.py EXECUTABLE NAME.out. See README.md."""

import sys
from pathlib import Path

from harness import HeddleTest, main

executable, recording = map(Path, sys.argv[1:3])


class Program(HeddleTest):
    def test_matches_the_recording(self) -> None:
        messages = recording.with_suffix(".err")
        for threads in ("1", "4"):
            with self.subTest(threads=threads):
                result = self.heddle("run", "--threads", threads, executable)
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assert_matches(result.stdout, recording.read_text())
                if messages.exists():
                    for line in messages.read_text().splitlines():
                        self.assertIn(line, result.stderr)
                else:
                    self.assertEqual(result.stderr, "")


main()
