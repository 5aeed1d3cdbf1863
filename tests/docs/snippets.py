"""Turns the C++ blocks of Markdown pages into one source file, with a test for each page.

A page reads from top to bottom as one program. Its includes and definitions go to file scope, and
its other statements run in order, each block in a scope inside that of the one before. A comment
that ends a line with std::cout is a line that the block must print. HTML comments just before a
block say more about it:

    <!-- given CODE -->             what the block takes for granted
    <!-- only on cuda opencl -->    it runs through these APIs alone
    <!-- throws KernelFault -->
    <!-- not run: REASON -->
    <!-- not compiled: REASON -->
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BLOCK = re.compile(r"^((?:<!--(?:(?!-->).)*-->\s*)*)^```(?:cpp|c\+\+)\n(.*?)^```$", re.M | re.S)
REMARK = re.compile(r"<!--\s*(given|only on|throws|not run:|not compiled:|)(.*?)-->", re.S)
NOT_CODE = re.compile(r"""R"\(.*?\)"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'|//[^\n]*|/\*.*?\*/""", re.S)
DECLARATION = re.compile(r"#|(class|constexpr|enum|namespace|struct|template|using)\b")
COMPOUND = re.compile(r"\{|(catch|do|else|for|if|switch|try|while)\b")
PRINTED = re.compile(r"std::cout.*; *// *(.*)")
# Opens a scope that lasts to the end of the page.
OPEN = "{  // to the end\n"


def statements(code: str) -> Iterator[tuple[str, str]]:
    """Cuts code into its outermost statements, each also without comments and literals."""
    blanked = NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), code)
    text = bare = ""
    for line, bare_line in zip(code.splitlines(), blanked.splitlines(), strict=False):
        text += line + "\n"
        bare = f"{bare} {bare_line}".strip()
        is_closed = sum(map(bare.count, "({")) == sum(map(bare.count, ")}"))
        if bare.startswith("#") or (is_closed and bare.endswith((";", "}"))):
            yield text, bare
            text = bare = ""
    yield text, bare


@dataclass
class Page:
    path: Path
    includes: str = ""
    definitions: str = ""
    body: str = ""

    def place(self, code: str, line: int) -> str:
        """Keeps what belongs at file scope, and returns the statements to run."""
        to_run = ""
        for text, bare in statements(code):
            located = f"#line {line} {json.dumps(str(self.path))}\n{text}"
            line += text.count("\n")
            if bare.startswith("#include"):
                self.includes += located
            elif bare.startswith("int main()"):
                self.definitions += located.replace("int main()", f"void main_{line}()")
                to_run += f"main_{line}();\n"
            elif DECLARATION.match(bare) or (bare.endswith("}") and not COMPOUND.match(bare)):
                self.definitions += located
            else:
                to_run += located
        return to_run

    def add(self, block: re.Match[str]) -> None:
        def line_at(position: int) -> int:
            return block.string.count("\n", 0, position) + 1

        remarks = list(REMARK.finditer(block.string, *block.span(1)))
        said = {remark[1]: remark[2].split() for remark in remarks}
        if "" in said:
            sys.exit(f"{self.path}:{line_at(block.start())}: unknown remark\n\n{__doc__}")
        if "not compiled:" in said:
            return

        given = "".join(self.place(r[2], line_at(r.start(2))) for r in remarks if r[1] == "given")
        code = "take_output();\n" + self.place(block[2], line_at(block.start(2)))
        if "throws" in said:
            attempt = f"[&] {{\n{code}weft::Device::current().wait(); }}"
            code = f"expect_throw<weft::{said['throws'][0]}>({attempt});\n"
        if printed := PRINTED.findall(block[2]):
            code += f"expect_printed({{{', '.join(map(json.dumps, printed))}}});\n"

        if "not run:" in said or "only on" in said:
            apis = ", ".join(f"weft::Api::{api}" for api in said.get("only on", []))
            self.body += f"if (runs_on({{{apis}}})) {{\n{given}{{\n{code}}}}}\n"
        else:
            self.body += f"{OPEN}{given}{OPEN}{code}"


def translate(path: Path, absent: list[str]) -> tuple[str, str]:
    """Returns a page's includes, and the rest of its source."""
    page = Page(path)
    for block in BLOCK.finditer(path.read_text()):
        page.add(block)
    if not page.body:
        return "", ""
    name = re.sub(r"\W", "_", path.stem)
    for component in absent:
        if f"<weft/{component}.hpp>" in page.includes:
            return "", f'TEST_F(Page, {name}) {{ GTEST_SKIP() << "no weft::{component}"; }}\n'
    if re.search(r"image::(load|save)\(", page.body):
        page.body = "NEED_IMAGE_FILES();\n" + page.body
    ends = "}" * page.body.count(OPEN)
    test = f"TEST_F(Page, {name}) {{\n{page.body}weft::Device::current().wait();\n{ends}}}\n"
    return page.includes, f"namespace page_{name} {{\n{page.definitions}{test}}}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--absent", action="append", default=[], help="a component not built")
    arguments = parser.parse_args()
    includes, tests = zip(*(translate(p, arguments.absent) for p in arguments.pages), strict=True)
    arguments.output.write_text("".join(['#include "docs/page.hpp"\n', *includes, *tests]))


if __name__ == "__main__":
    main()
