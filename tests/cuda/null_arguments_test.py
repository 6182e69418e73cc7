"""Every call, given zeros, against what an H100 (driver 580) returned.

After the name and arguments, a row of null_arguments.txt has a code for each of the `STATES`:
`-` where the call was not made, and `crash` where CUDA did.
"""

import re
import sys
from pathlib import Path

from harness import HeddleTest, main
from null_arguments import STATES

TABLE = Path(__file__).with_name("null_arguments.txt")
ROWS = [line.split() for line in TABLE.read_text().splitlines()]

# With zeros these have two faults even in the state `ready`, and Heddle reports the other one.
OTHER_ORDER = re.compile(r"cuGraph(Exec)?(Kernel)?NodeSetParams|cuda(Func|Kernel)SetAttribute")


def is_error(code: str) -> bool:
    return code not in ("0", "-")


class NullArguments(HeddleTest):
    def test_each_call_answers_as_cuda_does(self) -> None:
        wrong = []
        for state in STATES:
            result = self.heddle(
                "run", sys.executable, "-B", TABLE.with_suffix(".py"), TABLE, state
            )
            self.assertEqual(result.returncode, 0, result.stderr)
            for (name, _, *codes), code in zip(ROWS, result.stdout.split(), strict=True):
                recorded = dict(zip(STATES, codes, strict=True))
                # Of two faults in one call, either may be the one that is reported.
                has_two_faults = is_error(recorded["ready"]) and (
                    state != "ready" or OTHER_ORDER.match(name)
                )
                agrees = (
                    code == recorded[state]
                    or recorded[state] == "crash"
                    or (has_two_faults and is_error(code))
                    or f"heddle: {name} is not supported\n" in result.stderr
                )
                if not agrees:
                    wrong.append(f"{name}, {state}: {code}, not {recorded[state]}")
        self.assertEqual("\n".join(wrong), "")


main()
