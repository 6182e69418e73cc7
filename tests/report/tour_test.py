"""Runs each command in docs/tour.md, and looks in its output for the lines that the tour shows.

Words must be the same. Numbers may drift a little, as the model is tuned.
"""

import math
import re
import shlex

from harness import main
from reports import ROOT, ReportTest

NUMBER = re.compile(r"(?<![\w.:<-])\d[\d,]*(?:\.\d+)?(?![\d>-])")
DRIFT = 0.15


def agrees(line: str, shown: str) -> bool:
    """A shown line that ends in "..." stands for the start of one."""

    def parts(text: str) -> tuple[str, list[float]]:
        numbers = [float(each.replace(",", "")) for each in NUMBER.findall(text)]
        return " ".join(NUMBER.sub("N", text).split()), numbers

    (words, numbers), (shown_words, shown_numbers) = parts(line), parts(shown.removesuffix("..."))
    return (
        words.startswith(shown_words) if shown.endswith("...") else words == shown_words
    ) and all(
        math.isclose(ours, theirs, rel_tol=DRIFT)
        for ours, theirs in zip(numbers, shown_numbers, strict=False)
    )


class Tour(ReportTest):
    def test_commands_print_what_the_tour_shows(self) -> None:
        self.folder = ROOT
        tour = (ROOT / "docs/tour.md").read_text()
        sessions = re.findall(r"^\$ heddle (.*)\n((?:(?!\$ |```).*\n)*)", tour, re.MULTILINE)
        self.assertEqual(len(sessions), tour.count("$ heddle"))
        for command, excerpt in sessions:
            with self.subTest(command):
                result = self.heddle(*shlex.split(command))
                output = result.stdout + result.stderr
                lines = iter(output.split("\n"))
                for shown in excerpt.splitlines():
                    found = shown.strip() == "..." or any(agrees(line, shown) for line in lines)
                    self.assertTrue(found, f"no line like\n{shown}\nin\n{output}")


main()
