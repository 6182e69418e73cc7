"""The options of `heddle profile` and `heddle compare`, and their pages in a browser."""

import json
import os
import re
import shutil
from pathlib import Path

from browser import Browser
from harness import main
from reports import SHARED, ReportTest, by_name, findings

SOURCE = Path(__file__).with_name("markup.cu")
VIEWS = ("Summary", "Roofline", "Stalls", "Memory", "Code", "Occupancy", "Timeline", "Pipeline")
FERMI = ("--gpu", "gtx480")
MARKUP = "<img src=x onerror=alert(1)>"
CONSTANT = """__device__ float x[32];
__global__ void scale() { x[threadIdx.x] = 2 * x[threadIdx.x] + 1; }
int main() { scale<<<1, 32>>>(); }
"""


class CommandTest(ReportTest):
    def program(self) -> Path:
        """Its source has markup in its path, a byte-order mark and CRLF line ends."""
        source = Path(SHARED.name) / "<b>=1+1.cu"
        source.write_bytes(b"\xef\xbb\xbf" + SOURCE.read_bytes().replace(b"\n", b"\r\n"))
        return self.build(source, "-arch=sm_13", "-lineinfo")


class Profile(CommandTest):
    def test_a_kernel_opens_with_its_verdict_and_lines(self) -> None:
        self.report("profile", *FERMI, self.program(), stdin="3")
        lines = self.result.stderr.split("\n")
        self.assertEqual(lines[0], "halve<Tag<1> > <<<30, 128>>>, the mean of 3 launches")
        self.assertRegex(lines[1], "^  Bound by arithmetic: ")
        self.assertRegex(lines[2], rf"%  <b>=1\+1.cu:\d+ .*{re.escape(MARKUP)}$")
        self.assertLessEqual(max(map(len, lines)), 100)

    def test_an_empty_kernel_is_bound_by_launch_overhead(self) -> None:
        report = self.report("profile", *FERMI, self.program(), stdin="0")
        self.assertEqual(by_name(report)["idle"]["bound"], "launch overhead")
        self.assertEqual(by_name(report)["idle"]["findings"], [])

    def test_without_line_information_lines_are_ptx(self) -> None:
        program = self.build(SOURCE, "-arch=sm_75")
        for code in ("sass", "heddle"):
            report = self.report("profile", "--gpu", "t4", "--code", code, program, stdin="1")
            finding = findings(report["kernels"][0])["doubles"]
            self.assertRegex(finding["place"], r"^PTX line \d+$")
            self.assertIn(".f64", finding["text"])
            self.assertIn("build with -lineinfo", self.result.stderr)

    def test_a_constant_loaded_by_the_tensor_cores_pipe_is_no_tensor_work(self) -> None:
        self.report("profile", "--code", "sass", self.write("k.cu", CONSTANT))
        self.assertRegex(self.result.stderr, r"Arithmetic +FP32 [^;]*\n")

    def test_a_budget_guards_the_time(self) -> None:
        report = self.report("profile", *FERMI, "--budget", "2ms", self.program(), stdin="1")
        self.assertIn("within budget", self.result.stderr)
        items = {item["name"]: item["affordable"] for item in report["budget"]["items"]}
        self.assertAlmostEqual(items["FP32 operations"], 2e-3 * 1401e6 * 480 * 2, delta=1e7)
        self.assertAlmostEqual(items["DRAM bytes"], 2e-3 * 177.4e9, delta=1e6)
        less = f"{report['budget']['spent_seconds'] * 0.99e6} us"
        result = self.heddle("profile", *FERMI, "--budget", less, self.program(), stdin="1")
        self.assert_fails(result, 3, "over budget")
        self.assert_fails(self.heddle("profile", "--budget", "1s", "true"), 1, "no launch")

    def test_reruns_have_the_same_input(self) -> None:
        report = self.report("profile", *FERMI, "--bounds", self.program(), stdin="2")
        self.assertEqual(len(report["kernels"][0]["bounds"]), 3)

    def test_a_window_of_the_pipeline_is_the_same_wherever_it_starts(self) -> None:
        rows = []
        for start in ("900", "920"):
            options = ("--pipeline", "--pipeline-start", start, "--kernel", "halve")
            self.report("profile", *FERMI, *options, self.program(), stdin="1")
            rows.append(re.findall(r"^ +92\d  .*", self.result.stderr, re.MULTILINE))
        self.assertEqual(len(rows[0]), 10)
        self.assertEqual(rows[0], rows[1])

    def test_the_trace_has_each_launch_and_copy(self) -> None:
        report = self.report("profile", *FERMI, "--trace", "t.json", self.program(), stdin="2")
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        spans = sorted((each for each in events if each["ph"] == "X"), key=lambda each: each["ts"])
        self.assertEqual([each["cat"] for each in spans], ["copy"] + 3 * ["kernel"])
        for span, launch in zip(spans[1:], report["launches"], strict=True):
            self.assertAlmostEqual(
                1e3 * span["dur"], launch["metrics"]["gpu__time_duration.sum"], 2
            )

    def test_bad_options_are_refused_before_the_program_starts(self) -> None:
        for options, message in [
            ("profile --html missing/out.html", "cannot write missing/out.html"),
            ("profile --trace .", "it is a folder"),
            ("profile --json a --csv a", "both name a"),
            ("profile --budget 2", "with its unit"),
            ("profile --budget 0ms", "above zero"),
            ("profile --budget nanms", "not 'nanms'"),
            ("profile --pipeline-clocks 0", "from 1 to"),
            ("compare --gpu gtx480", "nothing to compare"),
            ("compare --gpu gtx480,gtx48", "gtx48"),
            ("compare --gpu gtx480,", "empty value"),
            ("compare --set l2.sise=1M,2M", "did you mean 'l2.size'"),
            ("compare -arch sm_13,sm_20", "need a .cu file"),
            ("compare --gpu t4,h100 --html missing/out.html", "cannot write"),
        ]:
            self.assert_fails(self.heddle(*options.split(), "touch", "started"), 1, message)
            self.assertEqual(os.listdir(self.folder), [])


class Compare(CommandTest):
    def test_boards_and_sweeps_multiply(self) -> None:
        options = ("--gpu", "gtx480,c2050", "--set", "clocks.sm_mhz=700,1400")
        runs = self.report("compare", *options, self.program(), stdin="2")["runs"]
        self.assertEqual(runs[1]["label"], "gtx480 clocks.sm_mhz=1400")
        kernels = [run["kernels"][0] for run in runs]
        self.assertEqual([kernel["launches"] for kernel in kernels], [2] * 4)
        self.assertAlmostEqual(kernels[1]["speed"], 2, delta=0.1)
        self.assertIn("the FP64 unit can take", kernels[1]["reason"])
        self.assertIn(kernels[1]["reason"], " ".join(self.result.stdout.split()))

    def test_a_run_that_fails_leaves_the_others(self) -> None:
        result = self.heddle("compare", "--gpu", "gtx280,8800gtx", self.program(), stdin="1")
        self.assertEqual(result.returncode, 1)
        self.assertIn("no kernel image", result.stderr)
        self.assertRegex(result.stdout, r"gtx280 .* 1\.00x")
        self.assertRegex(result.stdout, "8800gtx .* failed with status 1")


class Page(CommandTest):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def views(self, names: tuple[str, ...], *words: str | Path, stdin: str) -> dict[str, str]:
        """The text of each view of a page, which must log nothing and ask for nothing."""
        self.report(str(words[0]), "--html", "made.html", *words[1:], stdin=stdin)
        page = Path(shutil.move(self.folder / "made.html", self.folder / "alone.html"))
        self.browser.requests.clear()
        self.browser.open(page)
        texts = {}
        for name in names:
            texts[name] = self.browser.show(name)
            self.assertEqual(self.browser.evaluate("document.images.length"), 0)
        self.assertEqual((self.browser.errors, self.browser.requests), ([], [page.as_uri()]))
        return texts

    def test_every_view_is_drawn_and_markup_stays_text(self) -> None:
        idle = tuple(f"{view}/1" for view in VIEWS)
        texts = self.views(idle + VIEWS, "profile", "--gpu", "gtx280", self.program(), stdin="2")
        for view, text in [
            ("Summary", "Doubles in float code, at <b>=1+1.cu"),
            ("Summary", MARKUP),
            ("Roofline", "halve<Tag<1> >"),
            ("Stalls", "math_pipe_throttle"),
            ("Memory", "there is no L1 cache"),
            ("Code", MARKUP),
            ("Code", "cvt.f64.f32"),
            ("Code", "F2F.F64.F32"),
            ("Occupancy", "30 blocks"),
            ("Timeline", "copy to device"),
            ("Pipeline", "a busy unit"),
        ]:
            self.assertIn(text, texts[view])

    def test_the_pipeline_steps_through_quarter_warps(self) -> None:
        self.views(("Pipeline",), "profile", "--gpu", "gtx280", self.program(), stdin="1")
        self.browser.evaluate(
            "const field = document.querySelector('input[type=number]');"
            "field.value = 0; field.dispatchEvent(new Event('change'))"
        )
        for lanes in ("0-7", "8-15", "16-23", "24-31"):
            text = str(self.browser.evaluate("document.querySelector('main').innerText"))
            self.assertRegex(text.replace("\N{EN DASH}", "-"), rf"\sw0\s+{lanes}\s")
            self.browser.evaluate("document.getElementById('step').click()")

    def test_a_program_with_no_launches_has_a_page(self) -> None:
        self.assertIn("no work", self.views(("Summary",), "profile", "true", stdin="")["Summary"])

    def test_ten_thousand_launches_make_a_small_page(self) -> None:
        words = ("profile", "--gpu", "gtx280", self.program())
        self.assertIn("10,000", self.views(("Timeline",), *words, stdin="0 10000")["Timeline"])
        self.assertLess((self.folder / "alone.html").stat().st_size, 2 << 20)

    def test_a_comparison_has_a_page(self) -> None:
        words = ("compare", "--gpu", "gtx280,gtx480", self.program())
        texts = self.views(("Kernels", "Program"), *words, stdin="1")
        self.assertIn("gtx280 takes", texts["Kernels"])
        self.assertIn("gtx480", texts["Program"])


main()
