"""Builds and runs the manual's first program by one of the routes that the manual describes.

The program and its build files are taken from docs/getting-started.md itself.
"""

import argparse
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from commands import HERE, ROOT, expect, install_and_move, run

MANUAL = (ROOT / "docs/getting-started.md").read_text()


def block(language: str, containing: str) -> str:
    blocks: list[str] = re.findall(rf"^```{language}\n(.*?)^```$", MANUAL, re.M | re.S)
    return next(text for text in blocks if containing in text)


def check_program(app: Path) -> None:
    """Checked mode runs the kernel from the table that GPUs use, and needs none of them."""
    for checked in "01":
        output = run(app, env={"WEFT_DEVICE": "cpu", "WEFT_CHECK": checked})
        expect("[100, 101, 104, 109, 116]" in output, "the manual's result", output)


def with_cmake(project: Path, *options: str, env: dict[str, str] | None = None) -> None:
    run("cmake", "-G", "Ninja", "-S", project, "-B", project / "build", *options, env=env)
    run("cmake", "--build", project / "build", env=env)
    check_program(project / "build/app")


def check_components(prefix: Path, folder: Path, components: list[str]) -> None:
    configure = ["cmake", "-S", str(HERE / "components"), "-B", str(folder)]
    run(*configure, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCOMPONENTS={';'.join(components)}")
    run("cmake", "--build", folder)
    loaded = run(folder / "app", env={"LD_DEBUG": "files"})
    for name in components:
        expect(f"init: {prefix}/" in loaded and f"libweft_{name}." in loaded, name, loaded)
        flags = run("pkg-config", "--libs", f"weft-{name}", env=pkg_config_path(prefix))
        expect(f"-lweft_{name} " in flags and "-lweft" in flags.split(), "both libraries", flags)

    for path in prefix.glob("lib*/**/weft-window-targets.cmake"):
        path.unlink()
    output = run(*configure, "-DCOMPONENTS=window;windows", fails=True)
    for part in ["-DWEFT_WITH_WINDOW=ON", "no component 'windows'"]:
        expect(part in " ".join(output.split()), f"an error with {part}", output)


def check_primitives(prefix: Path, folder: Path) -> None:
    """`pkg-config weft` and `weft::weft` bring them all, and each one's own target brings it."""
    source = HERE / "primitives"
    run("cmake", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)
    flags = run("pkg-config", "--cflags", "--libs", "weft", env=pkg_config_path(prefix)).split()
    search = f"-Wl,-rpath,{next(prefix.glob('lib*/**/libweft.so')).parent}"
    link = [*shlex.split(os.environ.get("LDFLAGS", "")), *flags, search]
    run("g++", "-std=c++20", source / "main.cpp", *link, "-o", folder / "by_flags")
    for name in ["by_flags", "by_one_target", "by_own_targets"]:
        output = run(folder / name, env={"WEFT_DEVICE": "cpu"})
        expect("dilated 27, pooled 9, hit 1" in output, f"the results of {name}", output)


def pkg_config_path(prefix: Path) -> dict[str, str]:
    return {"PKG_CONFIG_PATH": str(next(prefix.glob("lib*/**/pkgconfig")))}


def by_make(build: Path, project: Path) -> Path:
    prefix = project / "moved"
    install_and_move(build, prefix)
    (project / "Makefile").write_text(block("make", "pkg-config"))
    run("make", "-C", project, env=pkg_config_path(prefix))
    check_program(project / "app")
    run("make", "-C", project, "--question", env=pkg_config_path(prefix))
    check_libraries(prefix, project / "libraries")
    # CMake takes the first word for the compiler.
    compiler = {"CXX": f"{shutil.which('ccache') or 'env'} c++", "CCACHE_DIR": f"{project}/cache"}
    with_cmake(project, f"-DCMAKE_PREFIX_PATH={prefix}", env=compiler)
    return prefix


def check_libraries(prefix: Path, folder: Path) -> None:
    """Two libraries each have a filter.cpp, and a global's constructor calls them."""
    shutil.copytree(HERE / "namesakes", folder)
    env = pkg_config_path(prefix)
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "weft", env=env))
    link = [*shlex.split(os.environ.get("LDFLAGS", "")), *flags]
    link.append(f"-Wl,-rpath,{next(prefix.glob('lib*/**/libweft.so')).parent}")
    for name, gain in [("first", 2), ("second", 3)]:
        (folder / name).mkdir()
        shutil.copy(folder / "filter.cpp", folder / name)
        (folder / name / "Makefile").write_text(block("make", "pkg-config"))
        compiler = f"CXX=c++ -fPIC -flto -ffat-lto-objects -DENTRY={name} -DGAIN={gain}"
        run("make", "-C", folder / name, compiler, "filter.o", "filter.table.o", env=env)
        objects = sorted((folder / name).glob("*.o"))
        run("c++", "-shared", *objects, *link, "-o", folder / f"{name}.so")
        run("ar", "rcs", folder / f"{name}.a", *objects)

    def output_with(*libraries: str) -> str:
        files = [folder / library for library in libraries]
        options = ["-flto", "-Wl,--allow-multiple-definition", "-o", str(folder / "app")]
        run("c++", folder / "main.cpp", *files, *link, *options)
        return run(folder / "app", env={"WEFT_DEVICE": "cpu", "WEFT_CHECK": "1"})

    for libraries in [("first.so", "second.so"), ("first.a", "second.so")]:
        output = output_with(*libraries)
        expect(output == "20 30\n", f"each of {libraries} to run its own kernel", output)
    output = output_with("first.a", "second.a")
    expect("WEFT_KERNEL_TABLE" in output, "a refusal of two tables with one name", output)


def pack(build: Path, generator: str, folder: Path) -> None:
    run("cpack", "--config", build / "CPackConfig.cmake", "-G", generator, "-B", folder)


def by_tar(build: Path, project: Path) -> Path:
    pack(build, "TGZ", project / "packages")
    run("tar", "-C", project, "-xf", *project.glob("packages/*.tar.gz"))
    (prefix,) = project.glob("weft-*")
    with_cmake(project, f"-DCMAKE_PREFIX_PATH={prefix}")
    return prefix


def by_deb(build: Path, project: Path) -> Path:
    """The packages are only unpacked, which needs no privileges."""
    pack(build, "DEB", project / "packages")
    packages = list(project.glob("packages/*.deb"))
    run("apt-get", "install", "--simulate", "--no-install-recommends", *packages)
    for package in packages:
        depends = run("dpkg-deb", "--field", package, "Depends")
        is_development = package.name.startswith("libweft-dev")
        expect("libstdc++" in depends, f"the libraries that {package.name} links", depends)
        has_compiler = re.search("clang|llvm", depends) is not None
        expect(has_compiler == is_development, "LLVM for libweft-dev alone", depends)
        if re.match(r"libweft\d", package.name):
            expect("libvips" in depends, "libvips, for image files", depends)
            files = run("dpkg-deb", "--contents", package)
            expect("licences/nlohmann-json/copyright" in files, "the embedded licences", files)
        run("dpkg-deb", "--extract", package, project)
    with_cmake(project, f"-DCMAKE_PREFIX_PATH={project}/usr")
    return project / "usr"


def by_git(_build: Path, project: Path) -> None:
    """It fetches the last commit, and compiles all of the library."""
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    fetch = block("cmake", "FetchContent").replace("GIT_TAG main", f"GIT_TAG {commit}")
    lists = project / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("find_package(weft REQUIRED)", fetch))
    with_cmake(project, f"-DWEFT_URL={ROOT.as_uri()}")


def main() -> None:
    routes = {"make": by_make, "tar": by_tar, "deb": by_deb, "git": by_git}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("route", choices=routes)
    parser.add_argument("weft_build", type=Path)
    parser.add_argument("components", nargs="*", help="those that were built")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        (project / "main.cpp").write_text(block("cpp", "int main"))
        (project / "CMakeLists.txt").write_text(block("cmake", "find_package"))
        if prefix := routes[arguments.route](arguments.weft_build, project):
            check_components(prefix, project / "components", arguments.components)
            check_primitives(prefix, project / "primitives")


if __name__ == "__main__":
    main()
