"""Builds generated kernels into a test program, with the weftc and libraries of a build folder."""

import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from generator.kernel import Kernel

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def case_source(name: str, kernel: Kernel, source: str) -> str:
    arguments = f'"{name}", {kernel.seed}, {kernel.launcher}<kernel>, {kernel.space}'
    return (
        f"namespace fuzz::{name} {{\n{source}"
        f'const bool added = add_case({arguments}, R"(\n{source})");\n}}\n'
    )


def file_source(cases: Sequence[str]) -> str:
    return '#include "case.hpp"\n\n' + "\n".join(cases)


def run(*command: str | Path, timeout: float = 600) -> subprocess.CompletedProcess[str]:
    """A command that runs out of time has the status 124."""
    return subprocess.run(
        ["timeout", str(timeout), *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )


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

    def flags(self) -> list[str]:
        includes = [f"-I{ROOT / 'include'}", f"-I{HERE}"]
        return ["-std=c++20", "-O0", "-w", "-ffp-contract=off", *includes, *self.extra_flags]

    def translate(self, source: Path) -> str | None:
        """Runs weftc, and returns its complaint if it fails."""
        options = ["--host-compiler", self.compiler, "--symbol", f"table_{source.stem}"]
        options += ["--output", str(source.with_suffix(".table.cpp"))]
        options += ["--depfile", str(source.with_suffix(".d"))]
        result = run(self.build / "bin/weftc", *options, source, "--", *self.flags())
        return None if result.returncode == 0 else f"status {result.returncode}\n{result.stdout}"

    def compile(self, source: Path) -> Path:
        """Compiles a source that has been translated, together with its table."""
        flags = [*self.flags(), f"-DWEFT_KERNEL_TABLE=table_{source.stem}"]
        flags += ["-include", str(source.with_suffix(".table.cpp"))]
        if "clang" in self.compiler:
            flags += ["-Xclang", "-fsycl-is-host", "-USYCL_LANGUAGE_VERSION"]
        require(self.compiler, *flags, "-c", source, "-o", source.with_suffix(".o"))
        return source.with_suffix(".o")

    def link(self, objects: Sequence[Path], program: Path) -> None:
        libraries = self.build / "lib"
        options = [f"-L{libraries}", "-lweft_fuzz_runner", "-lweft_test_main", "-lweft"]
        options += [f"-Wl,-rpath,{libraries}", *self.extra_flags]
        require(self.compiler, *objects, "-o", program, *options)
