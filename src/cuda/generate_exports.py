"""Writes the exported C functions of Heddle's CUDA libraries. See entry.h.

The names and prototypes come from the toolkit's headers, what is built from the definitions in this
folder, and the rest from aliases.txt.
"""

import argparse
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent
HEADERS = ["cuda_runtime_api.h", "cuda_profiler_api.h", "cuda.h", "cudaProfiler.h"]
# These need other packages' headers, so they are only searched for names.
INTEROP_HEADERS = r"cuda(_\w+_interop|GL|EGL|VDPAU)\.h"
# NVIDIA's runtime exports these without declaring them.
UNDECLARED = ["__cudaGetProcAddress", "__cudaRegisterHostVar", "__cudaRegisterUnifiedTable"]
NAME = r"(?:__cuda|cuda|cu)[A-Z]\w*"
PER_THREAD = re.compile(r"_pt(sz|ds)$")
NOTICE = "// Written by generate_exports.py.\n"


@dataclass(frozen=True)
class Export:
    name: str
    only_in_12: bool = False
    implementation: str | None = None  # In heddle::cuda::api.
    is_direct: bool = False  # Defined with HEDDLE_EXPORT.

    @property
    def is_driver(self) -> bool:
        return "cuda" not in self.name[:6]

    @property
    def is_built(self) -> bool:
        return self.is_direct or self.implementation is not None

    @property
    def wrapper(self) -> str:
        """Its name in libheddle.so."""
        return f"heddle{12 if self.only_in_12 else ''}_{self.name}"


def parameter_types(parameters: str) -> list[str]:
    types = []
    for parameter in re.sub(r"/\*.*?\*/|=[^,]*", "", parameters, flags=re.DOTALL).split(","):
        words = [w for w in re.findall(r"[\w:]+|\S", parameter) if w not in ("struct", "enum")]
        has_type = any(word != "const" for word in words[:-1])
        if has_type and words[-1] not in ("*", "int", "long", "short", "char"):
            words.pop()
        types.append(" ".join(words))
    return [] if types in ([""], ["void"]) else types


class Toolkit:
    def __init__(self, compiler: str, includes: list[Path]) -> None:
        self.compiler = compiler
        self.includes = includes
        self.prototypes = self.declarations()
        self.names = {*self.prototypes, *UNDECLARED}
        self.names |= self.declarations("-DCUDA_API_PER_THREAD_DEFAULT_STREAM").keys()
        self.names |= self.declarations("-D__CUDA_API_VERSION_INTERNAL", only="cuda.h").keys()
        for header in self.files(INTEROP_HEADERS):
            self.names.update(re.findall(rf"API +({NAME}) *\(", header.read_text()))

    def files(self, pattern: str) -> list[Path]:
        paths = (path for folder in self.includes for path in sorted(folder.glob("cuda*.h")))
        return [path for path in paths if re.fullmatch(pattern, path.name)]

    def declarations(self, *flags: str, only: str | None = None) -> dict[str, list[str]]:
        text = subprocess.run(
            [self.compiler, "-E", "-P", "-xc++", "-", *flags, *(f"-I{i}" for i in self.includes)],
            input="".join(f"#include <{header}>\n" for header in ([only] if only else HEADERS)),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout
        found = re.findall(rf"\b(?:cudaError_t|CUresult)\s+({NAME})\s*\(([^()]*)\)\s*;", text)
        return {name: parameter_types(parameters) for name, parameters in found}

    def versions(self) -> dict[str, list[int]]:
        """For each driver function, the releases that brought a new form of it."""
        versions: dict[str, set[int]] = {}
        for header in self.files(r"cuda\w*Typedefs.h"):
            for name, version in re.findall(rf"\*\s*PFN_({NAME})_v(\d+)\)", header.read_text()):
                versions.setdefault(name, set()).add(int(version))
        return {name: sorted(releases) for name, releases in versions.items()}


class Api:
    def __init__(self, toolkit: Toolkit) -> None:
        source = "".join(path.read_text() for path in sorted(FOLDER.rglob("*.cpp")))
        found = re.findall(rf"^void ({NAME})\(([^()]*)\)\s*{{", source, re.MULTILINE)
        # A definition that differs from the toolkit's prototype then fails to link.
        self.signatures = {
            name: toolkit.prototypes.get(name, parameter_types(parameters))
            for name, parameters in found
        }
        direct = set(re.findall(rf"^HEDDLE_EXPORT [^(]*?heddle_({NAME})\(", source, re.MULTILINE))
        lines = (line.split("#")[0] for line in (FOLDER / "aliases.txt").read_text().splitlines())
        aliases = dict(line.split() for line in lines if line.strip())
        if unknown := set(aliases.values()) - self.signatures.keys():
            raise SystemExit(f"aliases.txt: nothing defines {', '.join(sorted(unknown))}")

        names = toolkit.names | direct | aliases.keys()
        names |= {name for name in self.signatures if name.startswith("__")}
        self.exports = []
        for key in sorted(names):
            name = key.removesuffix("@12")
            base = PER_THREAD.sub("", name)
            target = aliases.get(key) or aliases.get(base, base)
            implementation = target if target in self.signatures else None
            self.exports.append(Export(name, key != name, implementation, key in direct))

    def library(self, soname: str) -> list[Export]:
        own = [e for e in self.exports if e.is_driver == (soname == "libcuda.so.1")]
        chosen = {e.name: e for e in own if not e.only_in_12}
        if soname == "libcudart.so.12":
            chosen |= {e.name: e for e in own if e.only_in_12}
        return list(chosen.values())


def declare(signatures: dict[str, list[str]]) -> str:
    lines = (f"void {name}({', '.join(types)});\n" for name, types in sorted(signatures.items()))
    return f"namespace heddle::cuda::api {{\n{''.join(lines)}}}\n"


def api_header(toolkit: Toolkit) -> str:
    includes = "".join(f"#include <{header}>\n" for header in HEADERS)
    return f"{NOTICE}#pragma once\n{includes}{declare(toolkit.prototypes)}"


def jump(name: str, target: str) -> str:
    """Works whatever the signature."""
    return f'asm(".text; .globl {name}; .type {name}, @function; {name}: jmp {target}@PLT");\n'


def wrapper(export: Export, api: Api) -> str:
    if export.is_direct:
        return f'extern "C" void {export.wrapper}();\n'
    kind = "Driver" if export.is_driver else "Runtime12" if export.only_in_12 else "Runtime"
    per_thread = str(bool(PER_THREAD.search(export.name))).lower()
    site = f'{{"{export.name}", Api::{kind}, {per_thread}}}'
    types = api.signatures[export.implementation] if export.implementation else []
    head = f"int {export.wrapper}({', '.join(f'{t} a{i}' for i, t in enumerate(types))})"
    if export.implementation:
        arguments = ", ".join(f"a{i}" for i in range(len(types)))
        body = f"invoke({site}, [&] {{ api::{export.implementation}({arguments}); }})"
    else:
        body = f"refuseCall({site})"
    return f"HEDDLE_EXPORT {head} {{ return {body}; }}\n"


def procedure_rows(toolkit: Toolkit, api: Api) -> str:
    """A function's nth form is exported as NAME_vn, and its first as plain NAME."""
    exports = {export.name: export for export in api.library("libcuda.so.1")}
    rows = []
    for name, releases in sorted(toolkit.versions().items()):
        for form, release in enumerate(releases, start=1):
            symbol = f"{name}_v{form}" if form > 1 else name
            if plain := exports.get(symbol):
                twin = exports.get(f"{symbol}_ptsz") or exports.get(f"{symbol}_ptds") or plain
                pointers = f"(void*){plain.wrapper}, (void*){twin.wrapper}"
                rows.append(f'{{"{name}", {release}, {pointers}}},\n')
    return "".join(rows)


def exports_source(toolkit: Toolkit, api: Api) -> str:
    wrappers = "".join(wrapper(export, api) for export in api.exports)
    return f"""{NOTICE}#include "cuda/call.h"
{declare(api.signatures)}
namespace heddle::cuda {{
{wrappers}
std::span<const Procedure> driverProcedures() {{
static const Procedure rows[] = {{
{procedure_rows(toolkit, api)}}};
return rows;
}}
}}
"""


def forwarders(exports: list[Export]) -> str:
    return NOTICE + "".join(jump(export.name, export.wrapper) for export in exports)


def call_list(api: Api) -> str:
    """The end of docs/compatibility.md."""
    text = ""
    for title, soname in (("Runtime", "libcudart.so.13"), ("Driver", "libcuda.so.1")):
        # A call counts as built if its newest form is.
        calls = {
            re.sub(r"_v\d$", "", export.name): export.is_built
            for export in api.library(soname)
            if not export.name.startswith("__") and not PER_THREAD.search(export.name)
        }
        for state, built in (("built", True), ("not built", False)):
            names = sorted(name for name, is_built in calls.items() if is_built == built)
            text += f"\n### {title} calls, {state} ({len(names)})\n\n"
            text += "".join(f"`{name}`\n" for name in names)
    return text


def write(path: Path, text: str) -> None:
    """An unchanged file keeps its time, so that nothing is rebuilt for it."""
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("compiler")
    parser.add_argument("output", type=Path)
    parser.add_argument("includes", type=Path, nargs="+")
    arguments = parser.parse_args()

    toolkit = Toolkit(arguments.compiler, arguments.includes)
    api = Api(toolkit)
    output = arguments.output
    write(output / "api.h", api_header(toolkit))
    write(output / "exports.cpp", exports_source(toolkit, api))
    write(output / "calls.md", call_list(api))
    for soname in ("libcudart.so.12", "libcudart.so.13", "libcuda.so.1"):
        write(output / f"{soname}.cpp", forwarders(api.library(soname)))


if __name__ == "__main__":
    main()
