"""Draws simulated against real cycles as SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from recordings import CYCLES
from silicon import CODES, WORST_ERROR, Comparison

SIDE, LEFT, TOP, GAP = 380, 64, 34, 30
LOW, HIGH = 3e3, 6e6
TICKS = {1e4: "10k", 1e5: "100k", 1e6: "1M"}
COLOURS = ("#0072b2", "#e69f00", "#cc3377")
TITLES = {"sass": "NVIDIA's machine code", "heddle": "Heddle's assembler"}


def place(cycles: float) -> float:
    return round(SIDE * math.log(cycles / LOW) / math.log(HIGH / LOW), 1)


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def dot(x: float, y: float, colour: str, label: str) -> str:
    title = f"<title>{escape(label)}</title>"
    return f'<circle cx="{x}" cy="{y:.1f}" r="3" fill="{colour}" opacity=".8">{title}</circle>'


def panel(code: str, suites: Mapping[str, Sequence[Comparison]]) -> Iterator[str]:
    yield text(SIDE / 2, -12, TITLES[code])
    yield text(SIDE / 2, SIDE + 38, "Cycles on the H100")
    for cycles, label in TICKS.items():
        at = place(cycles)
        yield f'<path d="M{at} 0V{SIDE}M0 {SIDE - at:.1f}H{SIDE}" stroke="#e4e4e4"/>'
        yield text(at, SIDE + 17, label)
        if code == CODES[0]:
            yield text(-6, round(SIDE - at + 4), label, "end")
    above, below = place(LOW * (1 + WORST_ERROR)), place(LOW / (1 - WORST_ERROR))
    band = f"M0 {SIDE - above}L{SIDE - above} 0M{below} {SIDE}L{SIDE} {below}"
    yield f'<path d="{band}" stroke="#999" stroke-dasharray="4"/>'
    yield f'<path d="M0 0H{SIDE}V{SIDE}H0ZM0 {SIDE}L{SIDE} 0" stroke="#555" fill="none"/>'
    for index, (title, launches) in enumerate(suites.items()):
        yield dot(16, 18 + 18 * index, COLOURS[index], title)
        yield text(26, 22 + 18 * index, title, "start")
        for launch in launches:
            x, y = (place(side.metrics[CYCLES]) for side in (launch.real, launch.simulated[code]))
            yield dot(x, SIDE - y, COLOURS[index], f"{launch.label}: {launch.error(code):+.1%}")
    yield text(SIDE - 8, SIDE - 10, f"Dashed: {WORST_ERROR:.0%} off", "end")


def correlation(suites: Mapping[str, Sequence[Comparison]]) -> str:
    width, height = LEFT + len(CODES) * (SIDE + GAP), TOP + SIDE + 50
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<g transform="rotate(-90)">{text(-TOP - SIDE / 2, 18, "Simulated cycles")}</g>',
    ]
    for index, code in enumerate(CODES):
        origin = f"{LEFT + index * (SIDE + GAP)} {TOP}"
        lines += [f'<g transform="translate({origin})">', *panel(code, suites), "</g>"]
    return "\n".join([*lines, "</svg>", ""])
