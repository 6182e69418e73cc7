"""Closes the loop: the microbenchmarks must read on the model as they did on the real H100."""

from collections.abc import Mapping

from published import Setup, Table, row
from readings import COSTS, KB, LATENCIES, MB, RESULTS_OF_CLASS, Card
from tools import ROOT

CARD = Card.load(ROOT / "validation/cards/h100.txt")


def table(key: str, title: str, names: Mapping[str, str], is_whole_kernels: bool = False) -> Table:
    rows = []
    for label, name in names.items():
        program, argument = name.split()
        rows.append(row(label, CARD.readings[name], Setup(program, "h100"), argument))
    return Table(f"card-{key}", title, rows, is_whole_kernels, source="H100")


PIPES = {
    f"{op}, {label}": f"pipes {op}:{shape}"
    for op in RESULTS_OF_CLASS
    for label, shape in (("dependent", "1:32"), ("32 warps", "4:1024"))
}
CAPACITIES = {
    **{f"loads over {size} KB": f"latency global:{size * KB}:128" for size in (192, 320)},
    **{f"loads over {size} MB": f"latency l2:{size * MB}:128" for size in (16, 32, 96)},
    "loads over 4 GB, 32 MB apart": f"latency l2:{4096 * MB}:{32 * MB}",
    "cold loads, 32 bytes apart": f"latency cold:{128 * KB}:32",
    "constants over 48 KB": f"latency constant:{48 * KB}:64",
    **{f"instructions over {size} KB": f"fetch loop:{size * KB}" for size in (16, 64, 256)},
}

TABLES = [
    table("pipes", "Clocks for each instruction of a warp", PIPES),
    table("latency", "Latency in clocks", LATENCIES),
    table("capacity", "Clocks for each step of a loop", CAPACITIES),
    table("bandwidth", "Bandwidth in GB/s", CARD.bandwidths(), True),
    table("launch", "Fixed costs in nanoseconds", COSTS, True),
]
