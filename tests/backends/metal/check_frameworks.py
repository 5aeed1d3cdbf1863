"""Checks each class, selector, signature and constant that Weft uses against Apple's headers.

check_frameworks.py FRAMEWORKS_DEF METAL_CPP

metal-cpp is Apple's C++ form of its Objective-C headers. It lacks Metal Performance Shaders.
"""

import re
import sys
from pathlib import Path

ENTRIES = Path(sys.argv[1]).read_text()
HEADERS = "\n".join(path.read_text() for path in Path(sys.argv[2]).glob("[FM]*/*.hpp"))

SELECTORS = dict(re.findall(r'_PRIVATE_DEF_SEL\((\w+),\s*"([^"]+)"\)', HEADERS))
ENUMS = re.findall(r"_(MTL|NS)_(?:ENUM|OPTIONS)\(([\w:]+), (\w+)\)\s*\{(.*?)\};", HEADERS, re.S)
SCALARS = {"UInteger": "UInt", "uint64_t": "UInt", "GPUAddress": "UInt", "Integer": "Int"}
SCALARS |= {"CFTimeInterval": "double", "SEL": "Selector", "dispatch_data_t": "Id"}
SCALARS |= {name: SCALARS.get(base.split("::")[-1], base) for _, base, name, _ in ENUMS}


def as_weft(declared):
    """A type of Apple's, as frameworks.def would spell it."""
    words = re.sub(r"\b(const|class|MTL::|NS::)", "", declared).replace("*", " * ").split()
    name, stars = words[0], words.count("*")
    if name in ("void", "char"):
        return name + "*" * stars
    if stars:
        return "Id" + "*" * (stars - 1 + name.startswith("Autoreleased"))
    return SCALARS.get(name, name)


def apples_methods():
    pattern = (
        r"_(MTL|NS)_INLINE ([^\n(]+) \1::(\w+)(?:<[^>]*>)?::\w+\(([^\n]*?)\)( const)?\s*\{(.*?)\n\}"
    )
    for prefix, result, owner, parameters, _, body in re.findall(pattern, HEADERS, re.S):
        types = [as_weft(parameter) for parameter in parameters.split(",") if parameter.strip()]
        for key in re.findall(r"_PRIVATE_SEL\((\w+)\)", body):
            yield prefix + owner, SELECTORS.get(key), f"{as_weft(result)}({', '.join(types)})"


def problems(entries):
    known = set(apples_methods())
    for name in re.findall(r"^WEFT_CLASS\((\w+)\)", entries, re.M):
        if f"_PRIVATE_DEF_CLS({name})" not in HEADERS:
            yield f"there is no class {name}"
    for owner, selector, signature in re.findall(
        r'^WEFT_METHOD\((\w+), \w+, "(.*)", (.*)\)$', entries, re.M
    ):
        # metal-cpp takes the receiver of two of NSObject's as a parameter.
        if owner.startswith("MPS") or selector in ("alloc", "respondsToSelector:"):
            continue
        found = {own for name, key, own in known if (name, key) == (owner, selector)}
        if signature.replace("const ", "") not in found:
            yield f"{owner} has {selector} as {found or 'nothing'}, not as {signature}"
    values = {
        prefix + name: value
        for prefix, _, _, body in ENUMS
        for name, value in re.findall(r"(\w+) = ([\d <]+),", body)
    }
    for name, value in re.findall(r"^WEFT_CONSTANT\(((?!MPS)\w+), \w+, (\w+)\)", entries, re.M):
        number, _, shift = values.get(name, "-1").partition("<<")
        if int(number) << int(shift or 0) != int(value, 0):
            yield f"{name} is {values.get(name)}, not {value}"


found = list(problems(ENTRIES))
assert not found, "\n".join(found)

for right, wrong in [
    ("WEFT_CLASS(NSURL)", "WEFT_CLASS(NSUrl)"),
    ('"setUrl:"', '"setURL:"'),
    ('"GPUEndTime", double()', '"GPUEndTime", UInt()'),
    ("(MTLBuffer, length", "(MTLLibrary, length"),
    ("completed, 4", "completed, 3"),
]:
    assert len(list(problems(ENTRIES.replace(right, wrong)))) == 1, wrong
print(
    f"{len(re.findall(r'^WEFT_[A-Z]+.(?!MPS)', ENTRIES, re.M))} entries agree with Apple's headers"
)
