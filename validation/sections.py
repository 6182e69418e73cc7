"""What `make validate` prints: sections of Markdown, which docs/accuracy.md holds too."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Section:
    title: str
    rows: Sequence[Sequence[str]]  # The first holds the headings.
    verdict: str
    passes: bool

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]

        def line(row: Sequence[str]) -> str:
            cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
            return f"| {' | '.join(cells)} |"

        rule = f"|{'-' * (widths[0] + 2)}|" + "".join(f"{'-' * (w + 1)}:|" for w in widths[1:])
        table = [line(self.rows[0]), rule, *map(line, self.rows[1:])]
        return "\n".join([f"### {self.title}", "", *table, "", self.verdict, ""])


def update_page(page: Path, sections: Iterable[Section]) -> None:
    """Replaces what stands under each section's heading."""
    text = page.read_text()
    for section in sections:
        old = re.search(rf"^### {re.escape(section.title)}\n.*?(?=\n##|\Z)", text, re.S | re.M)
        if not old:
            sys.exit(f"validate: {page} lacks the heading '{section.title}'")
        text = text[: old.start()] + str(section) + text[old.end() :]
    page.write_text(text)
