"""The published figures that the model is held against, and how each is measured on it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import sub, truediv

from readings import KB, MB


@dataclass(frozen=True)
class Setup:
    """An experiment's program on a board."""

    program: str
    gpu: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Row:
    label: str
    published: float
    readings: tuple[tuple[Setup, str], ...]
    figure: Callable[..., float] = float  # From the readings.


@dataclass(frozen=True)
class Table:
    """Each row is to be within 10%. In a table of whole kernels the mean is to be within 15%."""

    key: str
    title: str
    rows: list[Row]
    is_whole_kernels: bool = False
    source: str = "Published"
    points: float = 0  # If set, rows are percentages that may be off by so many points.


def row(label: str, published: float, setup: Setup, name: str) -> Row:
    return Row(label, published, ((setup, name),))


def rate(
    label: str, published: float, gpu: str, name: str, scale: float = 1, program: str = "arithmetic"
) -> Row:
    """Operations a clock on one SM."""
    threads = int(name.rpartition(":")[2])
    reading = (Setup(program, gpu), name)
    return Row(label, published, (reading,), lambda clocks: scale * threads / clocks)


def gt200_operations(*operations: tuple[str, str, float, float]) -> Iterator[Row]:
    for label, op, latency, throughput in operations:
        yield row(f"{label}, latency", latency, Setup("arithmetic", "gtx280"), f"{op}:1:1")
        yield rate(f"{label}, a clock", throughput, "gtx280", f"{op}:1:512")


def gt200_instructions() -> Iterator[Row]:
    yield from gt200_operations(
        ("int add", "add", 24, 7.9),
        ("int min", "min", 24, 7.9),
        ("int xor", "xor", 24, 7.9),
        ("int shift", "shift", 24, 7.9),
        ("FP32 add", "fadd", 24, 7.9),
        ("FP32 MAD", "fmad", 24, 7.9),
        ("FP32 mul", "fmul", 24, 11.2),
        ("FP64 add", "dadd", 48, 1.0),
        ("FP64 mul", "dmul", 48, 1.0),
        ("FP64 FMA", "dfma", 48, 1.0),
        ("rsqrt", "rsqrt", 28, 2.0),
        ("__log2f", "log2", 28, 2.0),
    )
    setup = Setup("arithmetic", "gtx280")
    yield row("barrier of one warp, latency", 20, setup, "barrier:1:32")
    yield row("clock(), latency", 28, Setup("latency", "gtx280"), "clock:1")
    for warps in (1, 2, 3, 4, 5, 8):
        linear = min(32 * warps / 24, 7.9)
        yield rate(
            f"FP32 add, a clock with {32 * warps} threads", linear, "gtx280", f"fadd:1:{32 * warps}"
        )


def gt200_sequences() -> Iterator[Row]:
    return gt200_operations(
        ("int32 mul", "mul", 96, 1.7),
        ("int32 mad", "mad", 120, 1.4),
        ("uint divide", "udiv", 608, 0.28),
        ("int divide", "sdiv", 684, 0.23),
        ("uint remainder", "urem", 728, 0.24),
        ("int remainder", "srem", 784, 0.20),
        ("FP32 divide", "fdiv", 137, 1.5),
        ("FP64 divide", "ddiv", 1366, 0.063),
        ("__exp2f", "exp2", 48, 2.0),
        ("__expf", "exp", 72, 2.0),
        ("__logf", "log", 52, 2.0),
        ("__powf", "pow", 75, 1.0),
    )


def peaks() -> Iterator[Row]:
    yield rate("gtx280, flops a clock", 16, "gtx280", "fmad:4:512", 2)
    yield rate("gtx480, flops a clock", 64, "gtx480", "fmad:4:1024", 2)
    for chains, threads in enumerate((576, 320, 256, 192), 1):
        label = f"gtx480, flops a clock with ILP {chains} and {threads} threads"
        yield rate(label, 64, "gtx480", f"fmad:{chains}:{threads}", 2)
    yield Row("gtx480, FP32 latency", 18, ((Setup("arithmetic", "gtx480"), "fmad:1:1"),))


def guide() -> Iterator[Row]:
    boards = ("gtx280", "c2050", "gtx460", "gtx680", "k20c")
    for label, op, figures in [
        ("FP32 multiply-add", "fmad", (8, 32, 48, 192, 192)),
        ("FP64 multiply-add", "dfma", (1, 16, 4, 8, 64)),
        ("rsqrt", "rsqrt", (2, 4, 8, 32, 32)),
        ("int add", "add", (8, 32, 48, 160, 160)),
        ("int min", "min", (8, 32, 48, 160, 160)),
        ("int32 mul", "mul", (0, 16, 16, 32, 32)),
        ("shift", "shift", (8, 16, 16, 32, 64)),
        ("xor", "xor", (8, 32, 48, 160, 160)),
        ("popc", "popc", (0, 16, 16, 32, 32)),
        ("float to int", "convert", (8, 16, 16, 32, 32)),
    ]:
        for gpu, figure in zip(boards, figures, strict=True):
            if figure:
                threads = 512 if gpu == "gtx280" else 1024
                yield rate(f"{gpu}, {label}", figure, gpu, f"{op}:4:{threads}")
    yield rate("gtx480, FP64 multiply-add", 4, "gtx480", "dfma:4:1024")


def later_guide() -> Iterator[Row]:
    """From Turing on, ptxas would rewrite the chains of arithmetic.cu, so pipes.cu is used."""
    boards = ("gtx980", "gtx1080", "v100", "t4", "a100", "rtx4090")
    for label, ours, theirs, figures in [
        ("FP32 multiply-add", "fmad", "fp32", (128, 128, 64, 64, 64, 128)),
        ("FP64 multiply-add", "dfma", "fp64", (4, 4, 32, 2, 32, 2)),
        ("special function", "rsqrt", "transcendental", (32, 32, 16, 16, 16, 16)),
        ("int add", "add", "int_add", (128, 128, 64, 64, 64, 64)),
        ("int32 mul", "mul", "int_multiply", (0, 0, 64, 64, 64, 64)),
        ("shift", "shift", "shift", (64, 64, 64, 64, 64, 64)),
        ("popc", "popc", "bit_count", (32, 32, 16, 16, 16, 16)),
        ("float to int", "convert", "convert", (32, 32, 16, 16, 16, 16)),
        # This chain cannot reach the A100's 128: a real H100, with the same peak, gives about 105.
        ("pairs of FP16", "", "fp16", (0, 0, 0, 64, 0, 64)),
        ("shuffle", "", "shuffle", (0, 0, 0, 16, 32, 32)),
    ]:
        for gpu, figure in zip(boards, figures, strict=True):
            program, op = ("arithmetic", ours) if gpu in boards[:3] else ("pipes", theirs)
            if figure:
                yield rate(f"{gpu}, {label}", figure, gpu, f"{op}:4:1024", program=program)


def later_arithmetic() -> Iterator[Row]:
    for gpu, latencies in [
        ("gtx1080", {"add": 6, "fmad": 6, "shift": 6, "rsqrt": 14, "convert": 14}),
        ("v100", {"add": 4, "fmad": 4, "mad": 5, "dfma": 8, "popc": 10, "rsqrt": 14}),
    ]:
        for op, latency in latencies.items():
            yield row(f"{gpu}, {op}", latency, Setup("arithmetic", gpu), f"{op}:1:1")


def ladder(gpu: str, *steps: tuple[str, float, str]) -> Iterator[Row]:
    for label, published, name in steps:
        yield row(f"{gpu}, {label}", published, Setup("latency", gpu), name)


def conflicts(*latencies: float) -> list[tuple[str, float, str]]:
    return [
        (f"shared, {1 << power}-way" if power else "shared", latency, f"shared:{1 << power}")
        for power, latency in enumerate(latencies)
    ]


L1, L2, DRAM = f"global:{4 * KB}:128", f"l2:{64 * KB}:128", f"cold:{256 * KB}:512"
READ_ONLY = f"readonly:{4 * KB}:128"


def tlb_misses(first: float, second: float) -> list[tuple[str, float, str]]:
    return [
        ("L2, missing the L1 TLB", first, f"l2:{96 * MB}:{2 * MB}"),
        ("L2, missing the L2 TLB", second, f"l2:{384 * MB}:{2 * MB}"),
    ]


def dram(latency: float, missing_tlbs: float, page: int = 2 * MB) -> list[tuple[str, float, str]]:
    """These come before `tlb_misses`, whose pages would stay in the last TLB."""
    return [
        ("DRAM", latency, DRAM),
        ("DRAM, missing every TLB", missing_tlbs, f"cold:{384 * page}:{page}"),
    ]


def old_latencies() -> Iterator[Row]:
    yield from ladder(
        "gtx280",
        *conflicts(38),
        ("global", 440, DRAM),
        ("constant L1", 8, f"constant:{KB}:64"),
        ("constant L2", 81, f"constant:{6 * KB}:64"),
        ("constant L3", 220, f"constant:{24 * KB}:256"),
    )
    for level, latency, size in (("L1", 261, 4 * KB), ("L2", 371, 64 * KB)):
        yield row(
            f"gtx280, texture {level}",
            latency,
            Setup("texture_reference", "gtx280"),
            f"texture:{size}:32",
        )
    yield from ladder(
        "gtx560ti",
        *conflicts(50, 87, 162, 311, 611, 1209),
        ("L1", 96, L1),
        ("L2", 351, L2),
        *dram(635, 1239),
        *tlb_misses(378, 462),
    )
    yield from ladder(
        "k20c",
        *conflicts(47, 82, 96, 158, 257, 484),
        ("L2", 198, L2),
        *dram(339, 702),
        *tlb_misses(204, 257),
    )


def new_latencies() -> Iterator[Row]:
    def constant(*latencies: float) -> list[tuple[str, float, str]]:
        names = (f"constant:{KB}:64", f"constant:{16 * KB}:64", f"constant:{64 * KB}:256")
        return list(
            zip(("constant L1", "constant L1.5", "constant L2"), latencies, names, strict=True)
        )

    yield from ladder(
        "gtx980",
        *conflicts(28, 30, 34, 42, 58, 90),
        ("L1", 82, READ_ONLY),
        ("L2", 214, L2),
        *dram(383, 2461),
        *tlb_misses(225, 289),
    )
    yield from ladder(
        "gtx1080", *conflicts(23), ("L1", 82, READ_ONLY), ("L2", 216, L2), *constant(25, 87, 225)
    )
    for gpu, shared, l1, l2, more in [
        ("v100", 19, 28, 193, [*dram(375, 1029, 32 * MB), *constant(27, 89, 245)]),
        ("t4", 19, 32, 188, constant(26, 92, 215)),
        ("a100", 29, 37.9, 261.5, [("DRAM", 466.3, DRAM)]),
        ("rtx4090", 30.1, 43.4, 273, [("DRAM", 541.5, DRAM)]),
    ]:
        yield from ladder(gpu, *conflicts(shared), ("L1", l1, L1), ("L2", l2, L2), *more)
    for gpu, alone, together in (("gtx1080", 16, 78), ("v100", 6, 66)):
        readings = tuple((Setup("latency", gpu), f"contended:{lanes}") for lanes in (32, 1))
        yield Row(f"{gpu}, 31 more lanes on a shared atomic", together - alone, readings, sub)


def reductions() -> Iterator[Row]:
    labels = (
        "divergent",
        "bank conflicts",
        "sequential",
        "add on load",
        "last warp unrolled",
        "fully unrolled",
        "many per thread",
    )
    times = (8.054, 3.456, 1.722, 0.965, 0.536, 0.381, 0.268)
    for number, (label, time) in enumerate(zip(labels, times, strict=True), 1):
        yield row(
            f"{number} {label}", time, Setup("reduction", "8800gtx"), f"kernel:{number}:{4 * MB}"
        )


def transposes(setup: Setup, size: str, **rates: float) -> list[Row]:
    return [
        row(name.replace("_", " "), figure, setup, f"{name}:{size}")
        for name, figure in rates.items()
    ]


STREAM = {
    "k20c, ECC off": (Setup("stream", "k20c", ("--set", "memory.ecc=false")), 171.2, 173.6),
    "k20c, ECC on": (Setup("stream", "k20c"), 152.3, 150.6),
    "gtx580": (Setup("stream", "gtx580"), 175.0, 172.1),
    "gtx980": (Setup("stream", "gtx980"), 169.3, 171.7),
}


def stream() -> Iterator[Row]:
    for label, (setup, *rates) in STREAM.items():
        for kernel, figure in zip(("copy", "triad"), rates, strict=True):
            yield row(f"{label}, {kernel}", figure, setup, f"{kernel}:{2 * MB}")


def ecc() -> Iterator[Row]:
    rows = list(stream())
    for kernel, off, on in zip(("copy", "triad"), rows[:2], rows[2:4], strict=True):
        published = 100 * on.published / off.published
        yield Row(
            f"k20c, {kernel}", published, on.readings + off.readings, lambda a, b: 100 * a / b
        )


def access_patterns() -> Iterator[Row]:
    for gpu, pattern, published, count in [
        ("8800gtx", "offset", 1 / 8, MB // 4),
        ("8800gtx", "stride", 1 / 8, MB // 4),
        ("c2050", "offset", 1.0, MB),
        ("v100", "offset", 0.9, 8 * MB),
    ]:
        names = (f"{pattern}:{count}:{1 if pattern == 'offset' else 2}", f"offset:{count}:0")
        readings = tuple((Setup("stream", gpu), name) for name in names)
        yield Row(
            f"{gpu}, {'misaligned' if pattern == 'offset' else 'stride 2'}",
            published,
            readings,
            truediv,
        )


def other_bandwidths() -> Iterator[Row]:
    faster = Setup("stream", "gtx560ti", ("--set", "clocks.memory_mhz=2100"))
    yield row("gtx560ti, copy (Mei and Chu)", 109.4, faster, f"copy:{MB}")
    yield row(
        "gtx480, copy with 4 warps an SM (Volkov)",
        0.87 * 177.4,
        Setup("stream", "gtx480"),
        f"wide:{MB}",
    )
    yield row("v100, copy (Jia et al.)", 750, Setup("stream", "v100"), f"copy:{4 * MB}")
    yield row("t4, copy (Jia et al.)", 220, Setup("stream", "t4"), f"copy:{2 * MB}")
    yield row("v100, increment", 790, Setup("stream", "v100"), f"offset:{8 * MB}:0")
    reading = (Setup("reduction", "8800gtx"), f"kernel:7:{32 * MB}")
    yield Row("8800gtx, reduction 7 of 32M ints", 73, (reading,), lambda ms: 128e-6 * MB / ms)


def l1_bandwidths() -> Iterator[Row]:
    for gpu, published in (("v100", 108.3), ("t4", 58.8), ("a100", 106.8), ("rtx4090", 121.2)):
        at_one_gigahertz = Setup("bandwidth", gpu, ("--set", "clocks.sm_mhz=1000"))
        yield row(gpu, published, at_one_gigahertz, f"cached:{16 * KB}:64:1")


def overlap(gpu: str, serial: float, by_stream: float, by_stage: float) -> Table:
    setup = Setup("overlap", gpu)
    rows = [
        Row(
            pattern.replace("_", " "),
            time / serial,
            ((setup, f"{pattern}:{MB // 2}"), (setup, f"serial:{MB // 2}")),
            truediv,
        )
        for pattern, time in (("by_stream", by_stream), ("by_stage", by_stage))
    ]
    return Table(f"overlap-{gpu}", f"Copy overlap on {gpu}, over the serial time", rows, True)


TABLES = [
    Table("gt200", "Single instructions on gtx280 (Wong et al.)", list(gt200_instructions())),
    Table(
        "sequences",
        "Operations of several instructions on gtx280 (Wong et al.)",
        list(gt200_sequences()),
    ),
    Table("peaks", "Peak rates of one SM (Volkov)", list(peaks())),
    Table("guide", "Results a clock on one SM (the programming guide)", list(guide())),
    Table("latency", "Load latency in clocks, Tesla to Kepler", list(old_latencies())),
    Table(
        "later-arithmetic",
        "Arithmetic latency in clocks, Pascal and Volta (Jia et al.)",
        list(later_arithmetic()),
    ),
    Table(
        "later-guide",
        "Results a clock on one SM, Maxwell to Ada (NVIDIA's guides)",
        list(later_guide()),
    ),
    Table("later-l1", "Bytes a clock from one SM's L1, Volta to Ada", list(l1_bandwidths()), True),
    Table("later-latency", "Load latency in clocks, Maxwell to Ada", list(new_latencies())),
    Table(
        "reduction", "Reductions of 4M ints on 8800gtx, in ms (Harris)", list(reductions()), True
    ),
    Table(
        "transpose-gtx280",
        "Transposes of 2048 x 2048 floats on gtx280, in GB/s",
        transposes(
            Setup("transpose", "gtx280"),
            "2048",
            copy=96.9,
            shared_copy=80.9,
            naive=2.2,
            tiled=16.5,
            padded=16.6,
            diagonal=69.5,
        ),
        True,
    ),
    Table(
        "transpose-k20c",
        "Transposes of 1024 x 1024 floats on k20c, in GB/s",
        transposes(
            Setup("transpose", "k20c", ("--cache-control", "none")),
            "1024:1",
            copy=136.0,
            naive=55.3,
            tiled=97.6,
            padded=144.3,
        ),
        True,
    ),
    Table("stream", "Streaming bandwidth, in GB/s (BabelStream)", list(stream()), True),
    Table("bandwidth", "Other kernels' bandwidth, in GB/s", list(other_bandwidths()), True),
    Table(
        "patterns",
        "Bandwidth of an access pattern, over that of the best",
        list(access_patterns()),
        True,
    ),
    Table("ecc", "Streaming with ECC, as a percentage of that without", list(ecc()), points=4),
    overlap("c1060", 12.92, 13.64, 8.85),
    overlap("c2050", 9.98, 5.74, 7.60),
    overlap("k20c", 7.10, 3.97, 3.97),
]
