"""Programs print what the H100 did, from their machine code. Arguments: EXECUTABLES RECORDINGS."""

import sys
from pathlib import Path

from harness import HeddleTest, main

executables, recordings = map(Path, sys.argv[1:3])


class Recordings(HeddleTest):
    def test_machine_code_matches(self) -> None:
        for recording in sorted(recordings.glob("*.out")):
            with self.subTest(recording.stem):
                result = self.heddle(
                    "run", executables / recording.stem, env={"HEDDLE_CODE": "sass"}
                )
                self.assertEqual((result.returncode, result.stderr), (0, ""))
                self.assert_matches(result.stdout, recording.read_text())


main()
