"""Compiles the sources of the libraries and of the `weft` command for arm64 macOS, and links none.

compile_for_macos.py ZIG BUILD JOBS
"""

import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

# These serve any system. The rest of /usr/include would hide what macOS lacks.
PORTABLE_HEADERS = (
    "CL CLI GL GLFW KHR dlpack fmt glslang hwy nlohmann spirv spirv-tools vk_video vulkan "
    "xxhash.h zip.h zipconf.h"
).split()
# The tables of kernels are left out, since weftc prints them for this machine's processor.
WANTED = re.compile(r" -o (src|libs|tools)/CMakeFiles/(?!weft_headers)[^/]+/(?!weft_kernels/)")


def flags_of(command: str) -> list[str]:
    """Those that say what the source means."""
    words = shlex.split(command)
    flags = [word for word in words if word.startswith(("-D", "-I", "-std=", "-fopenmp-simd"))]
    return flags + [f"-isystem{path}" for flag, path in pairwise(words) if flag == "-isystem"]


def main() -> int:
    zig, build, jobs = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
    folder = build / "platforms" / "macos"
    (folder / "include" / "OpenGL").mkdir(parents=True, exist_ok=True)
    # Zig has no frameworks. Khronos's header declares the same functions as Apple's.
    others = {"OpenGL/gl3.h": "GL/glcorearb.h"}
    for name in [*PORTABLE_HEADERS, *others]:
        link = folder / "include" / name
        link.unlink(missing_ok=True)
        link.symlink_to(Path("/usr/include", others.get(name, name)))

    def compiles(unit: dict[str, str]) -> bool:
        output = folder / (Path(unit["file"]).name + ".o")
        command = [zig, "c++", "-target", "aarch64-macos.15.0", "-O0", "-g0", "-fno-sanitize=all"]
        command += [*flags_of(unit["command"]), f"-isystem{folder}/include", "-w"]
        command += ["-c", unit["file"], "-o", str(output)]
        environment = {"ZIG_GLOBAL_CACHE_DIR": str(folder), "ZIG_LOCAL_CACHE_DIR": str(folder)}
        return subprocess.run(command, env=environment).returncode == 0

    units = json.loads((build / "compile_commands.json").read_text())
    units = [unit for unit in units if WANTED.search(unit["command"])]
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(compiles, units))
    print(f"{sum(results)} of {len(units)} translation units compile for macOS")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
