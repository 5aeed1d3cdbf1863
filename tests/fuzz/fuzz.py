#!/usr/bin/env python3
"""Writes random kernels, builds large batches of them, and shrinks those that fail.

`build` and `shrink` need the targets weftc, weft-test-probe and weft_fuzz_runner in the build
folder. A batch is a folder that runs anywhere a bundle does: `run-batch API` in it runs it.
"""

import argparse
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generator.captures import captures_source
from generator.kernel import PINNED_SEEDS, generate
from shrink import Judge, shrink
from toolchain import HERE, ROOT, Toolchain, case_source, file_source, require

KERNELS_IN_A_FILE = 100


def source_of(seeds: Sequence[int]) -> str:
    kernels = map(generate, seeds)
    return file_source([case_source(f"seed_{k.seed}", k, k.source()) for k in kernels])


def build_objects(toolchain: Toolchain, seeds: range, folder: Path) -> tuple[list[Path], list[int]]:
    """Returns the objects that hold the seeds' kernels, and the seeds that can't be built."""
    file = folder / f"seeds_{seeds.start}_{seeds.stop}.cpp"
    file.write_text(source_of(seeds))
    complaint = toolchain.translate(file)
    if complaint is None:
        return toolchain.compile(file), []
    if len(seeds) == 1:
        print(f"seed {seeds[0]} can't be built: {complaint}{generate(seeds[0]).source()}")
        return [], [seeds[0]]
    middle = len(seeds) // 2
    first, second = (build_objects(toolchain, s, folder) for s in (seeds[:middle], seeds[middle:]))
    return first[0] + second[0], first[1] + second[1]


def build_batch(toolchain: Toolchain, seeds: range, batch: Path, jobs: int) -> list[int]:
    (batch / "bin").mkdir(parents=True, exist_ok=True)
    chunks = [seeds[i : i + KERNELS_IN_A_FILE] for i in range(0, len(seeds), KERNELS_IN_A_FILE)]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        built = list(pool.map(lambda chunk: build_objects(toolchain, chunk, Path(folder)), chunks))
        toolchain.link([o for objects, _ in built for o in objects], Path(folder, "kernels"))
        programs = [Path(folder, "kernels"), toolchain.build / "bin/weft-test-probe"]
        require(ROOT / "scripts/gather", batch, *programs)
    shutil.copy(HERE / "run-batch", batch)
    (batch / "cpu-code").write_text(toolchain.cpu_code + "\n")
    return [seed for _, failed in built for seed in failed]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    write = commands.add_parser("write", help="write kernels to a source file")
    build = commands.add_parser("build", help="build a batch of kernels")
    reduce = commands.add_parser("shrink", help="reduce a kernel that fails")
    for command in (write, build):
        command.add_argument("output", type=Path)
        command.add_argument("--first", type=int, default=0, help="the first seed")
        command.add_argument("--count", type=int, default=1)
    write.add_argument("--pinned", action="store_true", help="add the seeds that drivers got wrong")
    write.add_argument("--captures", action="store_true", help="write closures and structs instead")
    build.add_argument("--jobs", type=int, default=os.cpu_count())
    reduce.add_argument("seed", type=int)
    reduce.add_argument("api", choices=["cpu", "interpreter", "cuda", "opencl", "vulkan"])
    for command in (build, reduce):
        command.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
        command.add_argument("--compiler", default="g++")
        command.add_argument("--flags", type=shlex.split, default=[], help="such as --flags=-O2")
        command.add_argument(
            "--cpu-code",
            choices=["baseline", "avx2", "avx512", "none"],
            default="avx2",
            help="the cpu device's instruction set; with none it interprets the kernels",
        )
        command.add_argument("--usual-gangs", action="store_true", help="only where they pay")
        command.add_argument(
            "--table-compiler", help="for the cpu device's code; clang++ is quicker"
        )
    arguments = parser.parse_args()
    if arguments.command != "shrink" and (arguments.first < 0 or arguments.count < 1):
        parser.error("--first must not be negative, and --count must be positive")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if arguments.command == "write":
        seeds = range(arguments.first, arguments.first + arguments.count)
        if arguments.captures:
            arguments.output.write_text(captures_source(seeds))
        else:
            arguments.output.write_text(source_of([*seeds, *PINNED_SEEDS * arguments.pinned]))
        return

    toolchain = Toolchain(
        arguments.build.resolve(),
        arguments.compiler,
        arguments.flags,
        arguments.cpu_code if getattr(arguments, "api", "cpu") == "cpu" else "none",
        not arguments.usual_gangs,
        arguments.table_compiler or arguments.compiler,
    )
    if arguments.command == "build":
        seeds = range(arguments.first, arguments.first + arguments.count)
        failed = build_batch(toolchain, seeds, arguments.output, arguments.jobs)
        for step, seconds in toolchain.seconds.items():
            print(f"{step}: {1000 * seconds / len(seeds):.0f} ms a seed")
        if failed:
            sys.exit(f"these seeds could not be built, and the batch lacks them: {failed}")
        return

    kernel = generate(arguments.seed)
    with tempfile.TemporaryDirectory() as folder:
        for source in shrink(kernel, Judge(kernel, toolchain, arguments.api, Path(folder))):
            print(f"{len(source)} characters", file=sys.stderr)
    launched = ", ".join(parameter.launched for parameter in kernel.parameters_of(source))
    print(f"// launched with {kernel.space}, {launched}\n{source}")


if __name__ == "__main__":
    main()
