"""Joins the sources of each folder into a few translation units for clang-tidy.

Nearly all of its time goes into the headers that they share, so this is four times as fast. The
price is that a folder's sources can't give one name to two things.

    lint_units.py DATABASE FOLDER SOURCE...

Writes the units and their compilation database into FOLDER, and prints their paths.
"""

import json
import re
import shlex
import sys
from collections import defaultdict
from pathlib import Path

# What a source needs in order to be read. clang would refuse some of g++'s other flags.
NEEDED = re.compile(r"(-[DIU]|-isystem|-std=).+")
# A program's entry, a source that includes itself, and one that must repeat another's names.
ALONE = re.compile(r"^int main\(|^void fuzz\(|foreach_target|Linted alone", re.MULTILINE)


def needed_flags(command: str) -> list[str]:
    return list(filter(NEEDED.fullmatch, shlex.split(command.replace(" -isystem ", " -isystem"))))


def sources_of(unit: Path) -> list[Path]:
    """The build may have joined some already."""
    if unit.parent.name != "joined":
        return [unit]
    return [Path(name) for name in re.findall(r'"(.+)"', unit.read_text())]


def main(database: Path, folder: Path, sources: list[Path]) -> None:
    commands = {
        source: entry["command"]
        for entry in json.loads(database.read_text())
        for source in sources_of(Path(entry["file"]))
    }
    groups = defaultdict(list)
    for source in sources:
        if source in commands:
            groups[source if ALONE.search(source.read_text()) else source.parent].append(source)

    units = []
    # The longest go first, so that no core is left idle at the end.
    for number, group in enumerate(sorted(groups.values(), key=len, reverse=True)):
        unit = folder / f"{number}.cpp"
        unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in group))
        flags = dict.fromkeys(flag for source in group for flag in needed_flags(commands[source]))
        arguments = ["c++", *flags, "-w", "-fno-caret-diagnostics", "-c", str(unit)]
        units.append({"directory": str(folder), "file": str(unit), "arguments": arguments})
    (folder / "compile_commands.json").write_text(json.dumps(units))
    print(*(unit["file"] for unit in units), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), [Path(name).resolve() for name in sys.argv[3:]])
