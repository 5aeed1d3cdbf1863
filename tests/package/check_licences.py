"""Checks that an installation holds the licence of each library whose code is in its binaries.

Usage: check_licences.py WEFT_BUILD
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from commands import ROOT, expect, install_and_move, run

# The first part of an included header's name, the folder of its licence, and words from that.
LICENCES = {
    "CL": ("opencl-headers", "Apache License"),
    "CLI": ("cli11", "Redistribution and use"),
    "GL": ("opengl-headers", "Permission is hereby granted"),
    "GLFW": ("glfw", "provided 'as-is'"),
    "dlpack": ("dlpack", "Apache License"),
    "fmt": ("fmt", "Permission is hereby granted"),
    "glslang": ("glslang", "Redistribution and use"),
    "hwy": ("highway", "Apache License"),
    "llvm": ("llvm", "LLVM Exceptions"),
    "nlohmann": ("nlohmann-json", "Niels Lohmann"),
    "spirv": ("spirv-headers", "Khronos"),
    "spirv-tools": ("spirv-tools", "Apache License"),
    "vulkan": ("vulkan-headers", "Apache License"),
    "xxhash": ("xxhash", "Yann Collet"),
}
# The system's headers, and those that only declare the functions of a shared library.
WITHOUT_CODE = {"weft", "sys", "linux", "mach", "mach-o", "OpenGL"}


def libraries_in_use(build: Path) -> set[str]:
    """Those that the compiled sources include, so that a new one can't be forgotten."""
    compiled = {Path(e["file"]) for e in json.loads((build / "compile_commands.json").read_text())}
    joined = [path.read_text() for path in compiled if build in path.parents and path.exists()]
    compiled |= set(map(Path, re.findall(r'^#include "(/.+)"', "\n".join(joined), re.M)))
    product = {ROOT / "libs", ROOT / "src", ROOT / "tools"}
    folders = {p.parent for p in compiled if product & set(p.parents)}
    text = "\n".join(path.read_text() for folder in folders for path in folder.glob("*.?pp"))
    names = re.findall(r"^#include <([\w-]+)/|^#include <(xxhash)\.h>", text, re.M)
    return {folder or header for folder, header in names} - WITHOUT_CODE


def check_installed(build: Path, scratch: Path) -> None:
    install_and_move(build, scratch / "prefix")
    used = libraries_in_use(build)
    expect({"fmt", "nlohmann"} <= used <= set(LICENCES), "only libraries with licences", used)
    for name, words in [*map(LICENCES.__getitem__, used), ("libclc", "Permission is hereby")]:
        files = (scratch / "prefix/share/doc/weft/licences" / name).rglob("*")
        text = " ".join(" ".join(f.read_text() for f in files if f.is_file()).split())
        expect(words in text, f"{words!r} in the licence of {name}", text[:1000])


def check_missing(scratch: Path) -> None:
    (scratch / "include").mkdir()
    (scratch / "include/stray.h").touch()
    (scratch / "terms").write_text("Do as you like.")
    (scratch / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(app C)\n"
        f'include("{ROOT}/cmake/WeftLicences.cmake")\n'
        f'weft_install_licence(stray-code runtime "{scratch}/include/stray.h")\n'
    )
    build = scratch / "build"
    run("cmake", "-S", scratch, "-B", build, f"-DCMAKE_INSTALL_PREFIX={scratch}/app")
    output = run("cmake", "--install", build, fails=True)
    expect("-DWEFT_LICENCE_STRAY_CODE=" in output, "an error that gives the cure", output)
    run("cmake", build, f"-DWEFT_LICENCE_STRAY_CODE={scratch}/terms")
    run("cmake", "--install", build)
    terms = (scratch / "app/share/doc/app/licences/stray-code/terms").read_text()
    expect(terms == "Do as you like.", "the licence that was named", terms)


with tempfile.TemporaryDirectory() as folder:
    check_installed(Path(sys.argv[1]), Path(folder))
    check_missing(Path(folder))
