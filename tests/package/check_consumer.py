"""Installs Weft, moves it, and builds, runs and rebuilds the project in consumer/ against it."""

import argparse
import re
import shutil
import subprocess
import tempfile
from itertools import islice
from pathlib import Path

from commands import HERE, expect, install_and_move, run

NO_DRIVERS = {
    "CUDA_VISIBLE_DEVICES": "",
    "OCL_ICD_VENDORS": "/nonexistent",
    "VK_ICD_FILENAMES": "/nonexistent",
    "WEFT_DEVICE": "",
}


def build(folder: Path, *arguments: str) -> list[str]:
    """Returns the sources whose kernels were compiled."""
    output = run("cmake", "--build", folder, *arguments)
    return sorted(re.findall(r"Compiling the kernels of (\S+)", output))


def apis_to_try(probe: Path) -> list[str]:
    def is_present(api: str) -> bool:
        command = ["env", f"WEFT_DEVICE={api}", str(probe)]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    # All GPUs get the same table, and PoCL would take seconds over each kernel.
    return ["cpu", *islice(filter(is_present, ["cuda", "vulkan", "opencl"]), 1)]


def check_output(app: Path, api: str, from_header: int, configuration: str) -> None:
    output = run(app, env={"WEFT_DEVICE": api})
    from_configuration = 7 if configuration == "Release" else 8
    for line in [
        f"device {api}",
        f"flags [{from_header}, 2, 3, 4, 5, 6, {from_configuration}, 9]\n",
        "contracted 0\n",
        "merged 3815146\n",
        "captured [32, 33]\n",
        "math-errno kept\n",
        "others 20 21 22\n",
    ]:
        expect(line in output, f"{line!r} on {api}", output)
    named = re.search(r"^unmarked .*weft_add_kernels", output, re.MULTILINE | re.DOTALL)
    expect(named is not None, "an error that names weft_add_kernels", output)


def check_needs_no_toolkit(app: Path) -> None:
    """The dynamic loader says what it starts, which includes libraries opened at run time."""
    output = run(app, env={"LD_DEBUG": "files", "WEFT_DEVICE": "cpu", "PATH": ""})
    loaded = re.findall(r"calling init: .*/(.+)", output)
    expect(any(name.startswith("libweft.") for name in loaded), "a list of libraries", output)
    unwanted = re.compile("lib(LLVM|clang|cuda|cublas|nvrtc|OpenCL|vulkan|mpi|glfw|vips|png|jpeg)")
    expect(not any(map(unwanted.match, loaded)), "no compiler, driver or component", loaded)

    output = run(app, env=NO_DRIVERS)
    expect("device cpu" in output, "the cpu device where there is no driver", output)


def check_arrays_alone(prefix: Path, folder: Path, apis: list[str]) -> None:
    """They must work without weftc, which is all that calls clang."""
    (prefix / "bin/weftc").write_bytes(b"")
    compiled = build(folder, "--target", "arrays")
    expect(not compiled, "no kernels compiled for a program of arrays", compiled)
    for api in apis:
        output = run(folder / "app/arrays", env={"WEFT_DEVICE": api, "PATH": ""})
        expect("[11. 39. 81.]" in output, f"the result of arrays on {api}", output)


def check(arguments: argparse.Namespace, scratch: Path) -> None:
    prefix = scratch / "moved prefix"
    install_and_move(arguments.weft_build, prefix)
    run(prefix / "bin/weft", "--version")

    source = shutil.copytree(HERE / "consumer", scratch / "the source")
    folder = scratch / "the build"
    configure: list[str | Path] = [
        *("cmake", "-G", arguments.generator, "-S", source, "-B", folder),
        f"-DCMAKE_PREFIX_PATH={prefix}",
        f"-DCMAKE_CXX_COMPILER={arguments.compiler}",
        f"-DCMAKE_BUILD_TYPE={arguments.configuration}",
    ]
    run(*configure)
    compiled = build(folder)
    everything = ["late.cpp", "library.cpp", "library.cpp", "main.cpp"]
    expect(compiled == everything, f"the kernels of {everything}", compiled)

    app = folder / "app/app"
    apis = apis_to_try(arguments.probe)
    for api in apis:
        check_output(app, api, 1, arguments.configuration)
    check_needs_no_toolkit(app)

    run(*configure)
    compiled = build(folder)
    expect(not compiled, "no kernels compiled when nothing changed", compiled)

    (source / "include/settings.hpp").write_text("constexpr int from_header = 100;\n")
    compiled = build(folder)
    expect(compiled == ["main.cpp"], "only the kernels that use the changed header", compiled)
    for api in apis:
        check_output(app, api, 100, arguments.configuration)

    lists = source / "libraries/CMakeLists.txt"
    lists.write_text(lists.read_text().replace("VALUE=21", "VALUE=31"))
    compiled = build(folder)
    expect(compiled == ["library.cpp"], "only the kernels whose flags changed", compiled)
    output = run(app, env={"WEFT_DEVICE": apis[-1]})
    expect("others 20 31 22\n" in output, "the new flag's value", output)

    (prefix / "bin/weftc").touch()
    compiled = build(folder, "--target", "from_static")
    expect(compiled == ["library.cpp"], "kernels compiled again by a new weftc", compiled)
    if "clang" not in Path(arguments.compiler).name:
        check_arrays_alone(prefix, folder, apis)
    print("ran on", ", ".join(apis))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weft_build", type=Path)
    parser.add_argument("probe", type=Path)
    parser.add_argument("compiler")
    parser.add_argument("configuration", choices=["Debug", "Release"])
    parser.add_argument("generator")
    with tempfile.TemporaryDirectory() as scratch:
        check(parser.parse_args(), Path(scratch))


if __name__ == "__main__":
    main()
