"""The kernels whose build time kernel_times.py measures, in C++ and by hand in GLSL."""

from collections.abc import Callable
from dataclasses import dataclass

PROGRAM = """#include <cmath>
#include <weft/weft.hpp>
using In = std::span<const float>;
struct State {{ float sum, scale; unsigned count; }};
{functions}
void kernel(const weft::Thread& t, In x, std::span<float> y, float& out) {{
    const unsigned i = t.x();
    float v = x[i];
{body}
    out += v;
}}
int main() {{
    weft::Vec<float> x(4096), y(4096), out(64);
    weft::launch<kernel>(64, x, y, out);
    out.get(0);
}}
"""

SHADER = """#version 460
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X {{ float x[]; }};
layout(binding = 1) buffer Y {{ float y[]; }};
layout(binding = 2) buffer Out {{ float outs[]; }};
struct State {{ float sum, scale; uint count; }};
{functions}
void main() {{
    const uint i = gl_GlobalInvocationID.x;
    float v = x[i];
{body}
    outs[i] += v;
}}
"""

# Runs the shader whose file it is given.
SHADER_RUNNER = """#include <weft/weft.hpp>
int main(int, char** argv) {
    weft::Vec<float> x(4096), y(4096), out(64);
    weft::Program::from_file(x.device(), argv[1]).launch("main", 64, std::as_const(x), y, out);
    out.get(0);
}
"""

DEPTH = 12


@dataclass
class Kernel:
    program: str
    shader: str | None = None


def trees(count: int, leaf: str, level: str, call: str) -> dict[str, str]:
    """Call trees in which each level calls the one below twice. NAME and BELOW stand for those."""
    functions = []
    for tree in range(count):
        for depth in range(DEPTH + 1):
            text = (level if depth else leaf).replace("K", str(tree * DEPTH + depth + 1))
            text = text.replace("NAME", f"f{tree}_{depth}")
            functions.append(text.replace("BELOW", f"f{tree}_{depth - 1}"))
    calls = [call.replace("NAME", f"f{tree}_{DEPTH}") for tree in range(count)]
    return {"functions": "\n".join(functions), "body": "\n".join(calls)}


def by_value(scale: int) -> Kernel:
    parts = trees(
        scale,
        "float NAME(float a) { return a * a * 0.25f + K; }",
        "float NAME(float a) { return BELOW(BELOW(a) * 0.5f) - a * K; }",
        "v = NAME(v);",
    )
    return Kernel(PROGRAM.format(**parts), SHADER.format(**parts))


def by_reference(scale: int) -> Kernel:
    def parts(state: str, number: str) -> dict[str, str]:
        start = f"void NAME({state} s, {number} a)"
        return trees(
            scale,
            start + " { s.sum += a * s.scale; a = a * a + K; ++s.count; }",
            start + " { float b = a * K; BELOW(s, b); BELOW(s, a); a += b; }",
            "{ State s = {v, 0.5f, 0}; NAME(s, v); v += s.sum + s.count; }",
        )

    return Kernel(
        PROGRAM.format(**parts("State&", "float&")),
        SHADER.format(**parts("inout State", "inout float")),
    )


def with_spans(scale: int) -> Kernel:
    parts = trees(
        scale,
        "float NAME(In s, unsigned j) { return s[j % 4096] + K; }",
        "float NAME(In s, unsigned j) { return BELOW(s, j + K) * BELOW(s, j * 3); }",
        "v += NAME(x, i);",
    )
    # GLSL can't pass a buffer, so its functions name the one that they read.
    words = {"In s, unsigned": "uint", "(s, ": "(", "(x, ": "(", "s[": "x["}
    shader = SHADER.format(**parts)
    for cpp, glsl in words.items():
        shader = shader.replace(cpp, glsl)
    return Kernel(PROGRAM.format(**parts), shader)


def lines(count: int, line: str) -> dict[str, str]:
    return {"functions": "", "body": "\n".join(line.replace("K", str(k)) for k in range(count))}


def doubles(scale: int) -> Kernel:
    parts = lines(10 * scale, "d = std::sin(d + K) + std::pow(d * d + 1, 0.3 + d);")
    return Kernel(PROGRAM.format(functions="", body=f"double d = v;\n{parts['body']}\nv = d;"))


def branches(line: str, is_glsl_too: bool = True) -> Callable[[int], Kernel]:
    def make(scale: int) -> Kernel:
        parts = lines(200 * scale, line)
        shader = SHADER.format(**parts).replace("out =", "outs[i] =")
        return Kernel(PROGRAM.format(**parts), shader if is_glsl_too else None)

    return make


TRIVIAL = Kernel(PROGRAM.format(functions="", body=""), SHADER.format(functions="", body=""))

# Each takes how many times as long its source is to be.
KERNELS: dict[str, Callable[[int], Kernel]] = {
    "tree by value": by_value,
    "tree by reference": by_reference,
    "tree with spans": with_spans,
    "double sin and pow": doubles,
    "ifs on a number": branches("if (v > K.5f) v = v * 0.5f + K;"),
    "ifs on spans": branches("if (x[i + K] > v) y[i + 64 * (K % 64)] = v + x[K];"),
    "ifs that return": branches("if (x[i + K] > v + 1) { out = K; return; }"),
    "ifs with checks": branches('if (v > K) weft::check(x[K] != v, "line K");', False),
}
