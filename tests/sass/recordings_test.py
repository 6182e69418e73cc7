"""Programs print what the H100 did, from their machine code.

Arguments: the folder of the executables, that of the recordings, and a pattern for their names.
"""

import sys
from pathlib import Path

from harness import HeddleTest, main

executables, recordings = map(Path, sys.argv[1:3])
pattern = sys.argv[3]


class Recordings(HeddleTest):
    def test_machine_code_matches(self) -> None:
        chosen = sorted(recordings.glob(f"{pattern}.out"))
        self.assertTrue(chosen)
        for recording in chosen:
            with self.subTest(recording.stem):
                program = executables / recording.relative_to(recordings).with_suffix("")
                result = self.heddle("run", program, env={"HEDDLE_CODE": "sass"})
                self.assertEqual(result.returncode, 0, result.stderr)
                self.assertNotIn("PTX is used instead", result.stderr)
                if not recording.with_suffix(".err").exists():
                    self.assertEqual(result.stderr, "")
                self.assert_matches(result.stdout, recording.read_text())


main()
