"""Builds generated kernels into a test program, with the weftc and libraries of a build folder."""

import os
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from generator.kernel import Kernel

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

CASE = """namespace fuzz::{name} {{
{source}
void launch(const weft::Space& space, DeviceMemory& m) {{
    weft::launch<{function}>(space, {launched});
}}
void call(const HostThread& thread, HostMemory& m) {{
    kernel(thread, {called});
}}
const bool added = add_case({{"{name}", {seed}, {space}, {sizes}, {careless}, launch, call, R"(
{source})"}});
}}
"""


def case_source(name: str, kernel: Kernel, source: str) -> str:
    parameters = kernel.parameters_of(source)
    return CASE.format(
        name=name,
        source=source,
        function="kernel<weft::TileThread>" if ".tile" in kernel.space else "kernel",
        launched=", ".join(p.launched for p in parameters),
        called=", ".join(p.called or p.launched for p in parameters),
        seed=kernel.seed,
        space=kernel.space,
        sizes=", ".join(f"sizeof({element})" for element in kernel.elements),
        careless=str(any(p.name() == "source" for p in kernel.parameters)).lower(),
    )


def file_source(cases: Sequence[str]) -> str:
    return '#include "case.hpp"\n\n' + "\n".join(cases)


@dataclass(frozen=True)
class Result:
    returncode: int
    stdout: str
    # Of processor time, with that of the command's own children.
    seconds: float


def run(*command: str | Path, timeout: float = 1800) -> Result:
    """A command that runs out of time has the status 124."""
    with subprocess.Popen(
        ["timeout", str(timeout), *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return Result(process.returncode, output, usage.ru_utime + usage.ru_stime)


def require(*command: str | Path) -> None:
    result = run(*command)
    if result.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{result.stdout}")


@dataclass(frozen=True)
class Toolchain:
    build: Path
    compiler: str
    # These come last, so they may raise the optimisation level or add sanitisers.
    extra_flags: Sequence[str]
    # The one instruction set for which the cpu device gets code, or `none`.
    cpu_code: str
    forces_gangs: bool
    table_compiler: str
    # The processor time that each step has taken.
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def flags(self) -> list[str]:
        includes = [f"-I{ROOT / 'include'}", f"-I{HERE}"]
        return ["-std=c++20", "-O0", "-w", "-ffp-contract=off", *includes, *self.extra_flags]

    def timed(self, step: str, *command: str | Path) -> Result:
        result = run(*command)
        self.seconds[step] += result.seconds
        return result

    def translate(self, source: Path) -> str | None:
        """Runs weftc and compiles its table. Returns the complaint if either fails."""
        table = source.with_suffix(".table.cpp")
        options = ["--host-compiler", self.compiler, "--symbol", f"table_{source.stem}"]
        options += ["--output", str(table), "--depfile", str(source.with_suffix(".d"))]
        options += [f"--only-cpu-code={self.cpu_code}"] + ["--force-gangs"] * self.forces_gangs
        weftc = self.build / "bin/weftc"
        result = self.timed("weftc", weftc, *options, source, "--", *self.flags())
        if result.returncode == 0:
            command = [self.table_compiler, *self.flags(), "-c", str(table)]
            result = self.timed("the table", *command, "-o", table.with_suffix(".o"))
        return None if result.returncode == 0 else f"status {result.returncode}\n{result.stdout}"

    def compile(self, source: Path) -> list[Path]:
        """Compiles a source that has been translated. Returns its object and its table's."""
        flags = [*self.flags(), f"-DWEFT_KERNEL_TABLE=table_{source.stem}"]
        if "clang" in self.compiler:
            flags += ["-Xclang", "-fsycl-is-host", "-USYCL_LANGUAGE_VERSION"]
        output = source.with_suffix(".o")
        result = self.timed("the source", self.compiler, *flags, "-c", source, "-o", output)
        if result.returncode != 0:
            raise SystemExit(f"{self.compiler} failed:\n{result.stdout}")
        return [output, source.with_suffix(".table.o")]

    def link(self, objects: Sequence[Path], program: Path) -> None:
        libraries = self.build / "lib"
        options = [f"-L{libraries}", "-lweft_fuzz_runner", "-lweft_test_main", "-lweft"]
        options += [f"-Wl,-rpath,{libraries}", *self.extra_flags]
        require(self.compiler, *objects, "-o", program, *options)
