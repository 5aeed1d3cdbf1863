"""Times each compiler that a kernel passes through, on the kernels of long_kernels.py.

Each figure is processor seconds beyond those that a trivial kernel takes, with all caches off.
"""

import ctypes
import os
import re
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from long_kernels import KERNELS, SHADER_RUNNER, TRIVIAL, Kernel

BUDGET = 2.0
SCALE = 10
# Caches miss more often as code grows, so ten times the source may take this much longer.
MAX_GROWTH = 20
# Below this, a time says too little for its growth to be judged.
NOISE = 0.25
MAX_GLSL_RATIO = 1.2
# As in src/backends/cuda/nvrtc.cpp.
MAX_FULLY_OPTIMIZED_LINES = 40_000
STAGES = ["weftc", "table", "passes", "NVRTC", "OpenCL"]


@dataclass
class Tools:
    compiler: str
    include: Path
    build: Path


def run(*command: str | Path, **environment: str) -> tuple[float, str]:
    """Returns the processor seconds of a command, and its output."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    output = subprocess.check_output(command, env=os.environ | environment, text=True)
    return spent() - before, output


def time_nvrtc(source: str) -> float:
    """Compiles to machine code for an H100, which needs no GPU."""
    nvrtc = ctypes.CDLL("libnvrtc.so")
    program = ctypes.c_void_p()
    words = [b"--gpu-architecture=sm_90", b"--fmad=false", b"--minimal"]
    if source.count("\n") > MAX_FULLY_OPTIMIZED_LINES:
        words.append(b"--Ofast-compile=min")
    options = (ctypes.c_char_p * len(words))(*words)
    before = time.process_time()
    status = nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"k", 0, None, None)
    if status or nvrtc.nvrtcCompileProgram(program, len(options), options):
        raise RuntimeError("NVRTC refused a kernel")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return time.process_time() - before


class Timer:
    def __init__(self, tools: Tools, folder: Path):
        self.tools = tools
        self.folder = folder
        self.flags = ["-std=c++20", f"-I{tools.include}", "-DWEFT_KERNEL_TABLE=table"]
        (folder / "runner.cpp").write_text(SHADER_RUNNER)
        self.runner = self.link(folder / "runner.cpp")

    def link(self, source: Path, *objects: Path) -> Path:
        program, libraries = source.with_suffix(""), self.tools.build / "lib"
        options = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lweft", "-o", str(program)]
        run(self.tools.compiler, *self.flags, source, *objects, *options)
        return program

    def launch(self, api: str, *command: Path) -> float:
        with tempfile.TemporaryDirectory() as cache:
            folders = dict.fromkeys(["WEFT_CACHE_DIR", "POCL_CACHE_DIR", "XDG_CACHE_HOME"], cache)
            return run(*command, WEFT_DEVICE=api, **folders)[0]

    def measure(self, kernel: Kernel, on_vulkan: bool) -> dict[str, float]:
        source, table, code = (self.folder / name for name in ["k.cpp", "table.cpp", "table.o"])
        source.write_text(kernel.program)
        compiler, programs = self.tools.compiler, self.tools.build / "bin"
        options = ["--host-compiler", compiler, "--symbol", "table", "--output", str(table)]
        times = {"weftc": run(programs / "weftc", *options, source, "--", *self.flags)[0]}
        times["table"] = run(compiler, *self.flags, "-O2", "-c", table, "-o", code)[0]
        times["passes"], cuda = run(programs / "weft", "inspect", "--target", "cuda", code)
        times["NVRTC"] = time_nvrtc(cuda)
        program = self.link(source, code)
        times["OpenCL"] = self.launch("opencl", program)
        if on_vulkan:
            times["Vulkan"] = self.launch("vulkan", program)
        if on_vulkan and kernel.shader:
            shader = self.folder / "k.comp"
            shader.write_text(kernel.shader)
            times["GLSL"] = self.launch("vulkan", self.runner, shader)
        return times


def report(tools: Tools, pattern: str) -> bool:
    """Prints a table, with a `!` after each figure over its budget. Says whether there is none."""
    within_budget = True

    def cell(figure: float, is_over: bool) -> str:
        nonlocal within_budget
        within_budget &= not is_over
        return f"{figure:8.2f}{'!' if is_over else ' '}"

    with tempfile.TemporaryDirectory() as folder:
        timer = Timer(tools, Path(folder))
        base = timer.measure(TRIVIAL, on_vulkan=True)
        print(f"{'':24}" + "".join(f"{stage:>8} " for stage in base))
        print(f"{'trivial, in all':24}" + "".join(cell(taken, False) for taken in base.values()))
        for name, make in KERNELS.items():
            if not re.search(pattern, name):
                continue
            whole = timer.measure(make(1), on_vulkan=True)
            extra = {stage: taken - base[stage] for stage, taken in whole.items()}
            row = [cell(extra[stage], extra[stage] > BUDGET) for stage in STAGES]
            is_slow = "GLSL" in whole and whole["Vulkan"] > MAX_GLSL_RATIO * whole["GLSL"]
            row.append(cell(extra["Vulkan"], is_slow))
            row += [cell(extra["GLSL"], False)] if "GLSL" in extra else []
            print(f"{name:24}" + "".join(row), flush=True)

            # Vulkan's drivers inline every call, so nothing is promised of their growth.
            longer = timer.measure(make(SCALE), on_vulkan=False)
            row = []
            for stage in STAGES:
                taken = longer[stage] - base[stage]
                row.append(cell(taken, taken > MAX_GROWTH * max(extra[stage], NOISE)))
            print(f"{f'  {SCALE} times as long':24}" + "".join(row), flush=True)
    return within_budget
