"""Runs weftc as a build would, and checks what it says and writes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
REFUSED = HERE / "refused.cc"
KERNEL = """#include <weft/launch.hpp>
inline void go() { weft::launch(1, [](const weft::Thread&) {}); }
"""

# An expression in `x` that clang doesn't take.
GCC_ONLY = "__builtin_assoc_barrier(x)"

Result = subprocess.CompletedProcess[str]
only_gcc = unittest.skipIf("clang" in Path(os.environ["CXX"]).name, "the host compiler is clang")


def run_weftc(
    source: Path, output: Path, *flags: str, symbol: str = "table", cxx: str = "{}"
) -> Result:
    compiler = [word.format(os.environ["CXX"]) for word in cxx.split()]
    command = [os.environ["WEFTC"], "--host-compiler", *compiler, "--dump-ir"]
    command += ["--symbol", symbol, "--output", str(output), str(source)]
    command += ["--", f"-I{ROOT / 'include'}", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Inlining(unittest.TestCase):
    def translate(self, functions: str, body: str) -> Result:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder) / "main.cpp"
            source.write_text(
                f"#include <weft/weft.hpp>\n{functions}\nvoid go(weft::Vec<int>& v) {{ {body} }}"
            )
            return run_weftc(source, Path(folder) / "out.cpp")

    def test_keeps_only_what_is_asked_for_or_would_grow_out_of_hand(self) -> None:
        functions = """
            [[gnu::noinline]] int asked(int a) { return a * a; }
            [[gnu::noinline]] int meets(const weft::TileThread& t) { return t.sum(1); }
            template <int N> int tree(int a) {
                if constexpr (N == 0) return a * a + 1;
                else return tree<N - 1>(tree<N - 1>(a) ^ N);
            }
            void deep(int& a) { a = tree<16>(a); }
            void shallow(int& a) { a = tree<6>(a); }
            void noinline(int& a) { a = asked(asked(a)); }
            void barrier(const weft::TileThread& t, std::span<int> a) { a[t.x()] = meets(t); }
            void checks(int& a) {\n"""
        functions += "".join(f'if (a > {k}) weft::check(a % {k + 2}, "");\n' for k in range(200))
        names = ["deep", "shallow", "noinline", "barrier", "checks"]
        body = "".join(f"weft::launch<{name}>(weft::Space(32).tile(32), v);" for name in names)
        result = self.translate(functions + "}", body)
        self.assertEqual(result.returncode, 0, result.stderr)
        kernels = dict(re.findall(r"(?ms)^kernel (\w+)(.*?)(?=^kernel |\Z)", result.stdout))
        counts = {name: text.count("end_function") for name, text in kernels.items()}
        self.assertGreater(counts.pop("deep"), 0)
        self.assertLess(kernels["deep"].count("\n"), 2000)
        self.assertEqual(counts, {"shallow": 0, "noinline": 1, "barrier": 0, "checks": 0})

    def test_refuses_through_calls_with_the_whole_chain(self) -> None:
        functions = """
            [[gnu::noinline]] void spoil(const int& a) { const_cast<int&>(a) = 1; }
            [[gnu::noinline]] int risky(int a) { if (a > 3) throw 1; return a; }
            void writes(const int& a) { spoil(a); }
            void catches(int& a) { try { a = risky(a); } catch (int) { a = 0; } }"""
        result = self.translate(
            functions, "weft::launch<writes>(1, v); weft::launch<catches>(1, v);"
        )
        for words in ["takes as const", "'writes' calls 'spoil'", "that it may catch"]:
            self.assertIn(words, result.stderr)


class Refusals(unittest.TestCase):
    result: Result
    wrote_output: bool
    found: dict[int, tuple[str, ...]]
    expected: dict[int, tuple[str, ...]]

    @classmethod
    def setUpClass(cls) -> None:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "out.cpp"
            cls.result = run_weftc(REFUSED, output)
            cls.wrote_output = output.exists()
        pattern = r"refused\.cc:(\d+):\d+: (?:error|warning): (.*) \[weft-([EW]\d+)\]"
        cls.found = {
            int(line): (code, text) for line, text, code in re.findall(pattern, cls.result.stderr)
        }
        cls.expected = {
            number: match.groups()
            for number, line in enumerate(REFUSED.read_text().splitlines(), 1)
            if (match := re.search(r"[;}] +// ([EW]\d+) (.*)", line))
        }

    def test_fails_and_writes_nothing(self) -> None:
        self.assertEqual(self.result.returncode, 1, self.result.stderr)
        self.assertFalse(self.wrote_output)

    def test_each_is_reported_at_its_line(self) -> None:
        for line, (code, words) in self.expected.items():
            with self.subTest(line=line):
                found_code, text = self.found.get(line, ("nothing", ""))
                self.assertEqual(found_code, code, text)
                self.assertIn(words, text)

    def test_nothing_else_is_reported(self) -> None:
        self.assertEqual({n: d for n, d in self.found.items() if n not in self.expected}, {})
        self.assertEqual(self.result.stderr.count("[weft-"), len(self.expected))

    def test_shows_source_chain_and_advice(self) -> None:
        self.assertRegex(
            self.result.stderr,
            r"kernel 'uses_vector' allocates.*\n"
            r" +std::vector<int> values\(count, 1\);.*\n +\^\n"
            r".*note: 'uses_vector' calls 'outer'\n"
            r".*note: 'outer' calls 'inner'\n"
            r".*note: 'inner' calls 'vector'\n"
            r".*note: use std::array",
        )

    def test_every_code_is_tested_and_documented(self) -> None:
        documented = set(re.findall(r"weft-([EW]\d+)", (ROOT / "docs/errors.md").read_text()))
        tested = {code for code, _ in self.expected.values()}
        self.assertEqual(tested, documented)


@only_gcc
class Disagreements(unittest.TestCase):
    """What clang can't be made to see as g++ does. tests/conformance/ has what it can."""

    CODE = "E015"

    def test_code_and_layouts(self) -> None:
        self.check_each_is_reported_at_its_line(HERE / "disagreeing.cc")

    def test_captures(self) -> None:
        self.check_each_is_reported_at_its_line(HERE / "doubtful_captures.cc")

    def check_each_is_reported_at_its_line(self, source: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            result = run_weftc(source, Path(folder) / "out.cpp")
        self.assertEqual(result.returncode, 1, result.stderr)
        found = dict(re.findall(rf":(\d+):\d+: error: (.*) \[weft-{self.CODE}\]", result.stderr))
        expected = {
            str(number): line.split(f"// {self.CODE} ")[1]
            for number, line in enumerate(source.read_text().splitlines(), 1)
            if f"// {self.CODE} " in line
        }
        self.assertEqual(found.keys(), expected.keys(), result.stderr)
        self.assertEqual(result.stderr.count("error:"), len(expected), result.stderr)
        for line, words in expected.items():
            self.assertIn(words, found[line])


class CommandLine(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="a $b "))
        self.addCleanup(shutil.rmtree, self.folder)
        self.source = self.folder / "main.cpp"
        self.output = self.folder / "out.cpp"

    def test_finds_launches_in_headers(self) -> None:
        (self.folder / "work.hpp").write_text(KERNEL)
        self.source.write_text('#include "work.hpp"\n')
        result = run_weftc(self.source, self.output, "-ffp-contract=off", "-fconcepts-ts")
        self.assertIn("kernel lambda at work.hpp:2 (floats: exact)", result.stdout, result.stderr)
        self.assertIn("work.hpp", (self.folder / "out.cpp.d").read_text())

    def test_a_source_without_launching_headers_needs_no_clang(self) -> None:
        self.source.write_text("#include <weft/vec.hpp>\nvoid launch(); this would not compile\n")
        result = run_weftc(self.source, self.output, cxx="{} --clang=absent")
        self.assertEqual((result.returncode, result.stdout), (0, ""), result.stderr)
        self.assertIn("vec.hpp", (self.folder / "out.cpp.d").read_text())
        self.assertNotIn("#include", self.output.read_text())

    def test_finds_a_launch_that_no_text_names(self) -> None:
        self.source.write_text(
            "#include <weft/launch.hpp>\n#define RUN(a, b) weft::a##b\n"
            "void go() { RUN(lau, nch)(1, [] {}); }\n"
        )
        result = run_weftc(self.source, self.output)
        self.assertIn("kernel lambda at main.cpp:3", result.stdout, result.stderr)

    @only_gcc
    def test_a_source_that_launches_nothing_need_not_suit_clang(self) -> None:
        self.source.write_text(f"#include <weft/launch.hpp>\nint f(int x) {{ return {GCC_ONLY}; }}")
        result = run_weftc(self.source, self.output)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))

    @only_gcc
    def test_takes_the_flags_of_ordinary_builds(self) -> None:
        self.source.write_text(KERNEL + "static_assert(__FILE__[0] == 'S');\n")
        flags = (
            "-g -O2 -pipe -Wall -Werror=format-security -Wp,-D_FORTIFY_SOURCE=2 -fexceptions -fPIC "
            "-fstack-protector-strong -fstack-clash-protection -fcf-protection -fno-plt -m64 "
            "-mtune=generic -grecord-gcc-switches -fasynchronous-unwind-tables -flto=auto "
            "-ffat-lto-objects -fsanitize=address,undefined --coverage -fvisibility=hidden "
            "--param max-unroll-times=2 -fno-gcse -fmodulo-sched -fdollars-in-identifiers -MD -MF x"
        )
        prefix_map = f"-ffile-prefix-map={self.folder}=SRC"
        result = run_weftc(self.source, self.output, *flags.split(), prefix_map)
        self.assertEqual(result.returncode, 0, result.stderr)

    @only_gcc
    def test_refuses_a_flag_that_may_matter_unless_told_otherwise(self) -> None:
        self.source.write_text(KERNEL)
        flags = ["-funsigned-bitfields", "-fno-nonansi-builtins"]
        result = run_weftc(self.source, self.output, *flags)
        cure = "-DWEFT_IGNORED_FLAGS=" + ",".join(flags)
        self.assertEqual(result.returncode, 1)
        self.assertIn(cure, result.stderr)
        result = run_weftc(self.source, self.output, *flags, cure)
        self.assertEqual(result.returncode, 0, result.stderr)

    @only_gcc
    def test_leaves_unpacked_what_gcc_does(self) -> None:
        # g++ always warns of this, so it can't be a conformance test.
        self.source.write_text(
            "#include <weft/launch.hpp>\n#include <weft/vec.hpp>\n"
            "struct Count { int value = 0; };\n"
            "struct [[gnu::packed]] Packet { char kind; Count count; short checksum; };\n"
            "void clear(Packet& packet) { packet.count.value = 0; }\n"
            "void go(weft::Vec<Packet>& packets) { weft::launch<clear>(1, packets); }\n"
        )
        result = run_weftc(self.source, self.output)
        self.assertIn("size=12 align=4", result.stdout, result.stderr)
        self.assertRegex(result.stdout, r"store root0 bytes=4 \S+ 4:u64")

    def test_fast_math_can_be_taken_back(self) -> None:
        self.source.write_text(KERNEL)
        result = run_weftc(self.source, self.output, "-ffast-math", "-fno-finite-math-only")
        self.assertIn("(floats: contract)", result.stdout, result.stderr)

    def test_asks_for_layouts_and_conditionals_only_in_doubt(self) -> None:
        (self.folder / "plain.hpp").write_text(
            "#ifndef PLAIN\n#define PLAIN\n"
            "struct Plain { char tag; double x[2]; int id; };\n#endif\n"
        )
        self.source.write_text(
            '#include <weft/launch.hpp>\n#include "plain.hpp"\n'
            "void go() { weft::launch(1, [](Plain, std::pair<int, char>) {}, Plain{}, "
            "std::pair(1, 'a')); }\n"
        )
        spy = self.output.with_name("spy")
        spy.write_text('#!/bin/sh\necho "$@" >>"$0.log"\nexec "$CXX" "$@"\n')
        spy.chmod(0o755)
        command = [os.environ["WEFTC"], f"--host-compiler={spy}", "--symbol=t", str(self.source)]
        subprocess.run([*command, f"--output={self.output}", "--", f"-I{ROOT}/include"], check=True)
        calls = spy.with_suffix(".log").read_text().splitlines()
        self.assertEqual([" -M " in call for call in calls if "main.cpp" in call], [True], calls)

    def test_takes_macros_however_they_are_passed(self) -> None:
        self.source.write_text(KERNEL + "static_assert(M1 + M2 + M3 + M4 == 10);\n")
        flags = ["-Wp,-DM1=1,-D,M2=2", "-Xpreprocessor", "-DM3=3"]
        result = run_weftc(self.source, self.output, *flags, cxx="env {} -DM4=4")
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_the_source_may_follow_the_compiler(self) -> None:
        self.source.write_text(KERNEL)
        command = [os.environ["WEFTC"], "--host-compiler", os.environ["CXX"], str(self.source)]
        command += ["--symbol", "t", "--output", str(self.output), "--", f"-I{ROOT / 'include'}"]
        subprocess.run(command, check=True)

    def test_host_code_may_use_openmp(self) -> None:
        # With -fopenmp, clang would refuse this capture.
        self.source.write_text(
            KERNEL + "#include <omp.h>\nstatic_assert(_OPENMP > 0);\n"
            "int f() { auto [a, b] = std::pair(1, 2); return [=] { return a + b; }(); }\n"
        )
        result = run_weftc(self.source, self.output, "-fopenmp")
        self.assertEqual(result.returncode, 0, result.stderr)
        result = run_weftc(self.source, self.output, "-fopenmp", "-fno-openmp")
        self.assertIn("undeclared identifier '_OPENMP'", result.stderr)

    def test_refuses_a_critical_section(self) -> None:
        self.source.write_text(
            "#include <weft/weft.hpp>\n"
            'void count(std::span<int> n) {\n_Pragma("omp critical")\n++n[0]; }\n'
            "void go(weft::Vec<int>& v) { weft::launch<count>(9, v); }\n"
        )
        result = run_weftc(self.source, self.output, "-fopenmp")
        self.assertRegex(result.stderr, r"main.cpp:3:.*OpenMP.*weft-E010")

    def test_takes_the_standard_librarys_debug_mode(self) -> None:
        self.source.write_text(
            "#include <algorithm>\n#include <weft/weft.hpp>\n"
            "void find(std::span<const int> in, long& out) {\n"
            "out = std::lower_bound(in.begin(), in.end(), 5) - in.begin(); }\n"
            "void go(weft::Vec<int>& a, weft::Vec<long>& b) { weft::launch<find>(1, a, b); }\n"
        )
        result = run_weftc(self.source, self.output, "-D_GLIBCXX_DEBUG")
        self.assertIn("debug mode failed", result.stdout, result.stderr)

    def ir_of(self, text: str, *flags: str) -> str:
        source = self.folder / "guards.cpp"
        source.write_text(text)
        result = run_weftc(source, self.folder / "guards.out.cpp", *flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_a_macro_makes_a_source_unchecked(self) -> None:
        self.assertIn(", unchecked)", self.ir_of(KERNEL, "-DWEFT_UNCHECKED"))
        self.assertNotIn(", unchecked)", self.ir_of(KERNEL))

    def test_trusts_a_ray_querys_accesses_and_not_its_callers(self) -> None:
        ir = self.ir_of(
            "#include <weft/launch.hpp>\n#include <weft/ray_query.hpp>\n#include <weft/vec.hpp>\n"
            "using namespace weft::ray;\n"
            "void trace(BvhView bvh, std::span<const Ray> rays, int& i) {\n"
            "    i = any_hit(bvh, rays[i]);\n}\n"
            "void go(weft::Vec<BvhView::value_type>& a, weft::Vec<Ray>& b, weft::Vec<int>& c) {\n"
            "    weft::launch<trace>(1, a, b, c);\n}\n"
        )
        parameters = dict(re.findall(r"(root\d+): (parameter\d+)", ir))
        loads = set()
        trusted = False
        for line in ir.splitlines():
            trusted = "@ trusted" in line if " @ " in line else trusted
            if (load := re.search(r"load (root\d+)", line)) and load[1] in parameters:
                loads.add((parameters[load[1]], trusted))
        self.assertEqual(
            loads, {("parameter0", True), ("parameter1", False), ("parameter2", False)}
        )

    def test_bad_input_is_not_called_a_bug(self) -> None:
        self.source.write_text(KERNEL + "int broken(\n")
        for result, words in [
            (run_weftc(self.source, self.output), "main.cpp:3"),
            (run_weftc(self.folder / "absent.cpp", self.output), "absent.cpp"),
            (run_weftc(self.source, self.output, symbol="a b"), "C identifier"),
        ]:
            self.assertEqual(result.returncode, 1)
            self.assertIn(words, result.stderr)
            self.assertNotIn("bug", result.stderr)


class CompilationDatabase(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="a b "))
        self.addCleanup(shutil.rmtree, self.folder)
        self.build = self.folder / "build"
        self.build.mkdir()
        self.database = self.build / "compile_commands.json"
        self.output = self.folder / "out"

    def describe(self, **flags_by_symbol: str) -> None:
        start = f"c++ -I{shlex.quote(str(ROOT / 'include'))} -DWEFT_KERNEL_TABLE="
        entries = [
            {"directory": str(self.build), "command": f"{start}{symbol} {flags} -c ../main.cpp"}
            for symbol, flags in flags_by_symbol.items()
        ]
        self.database.write_bytes(os.fsencode(json.dumps(entries, ensure_ascii=False)))

    def run_weftc(self, *options: str, cxx: str = os.environ["CXX"]) -> Result:
        command = [os.environ["WEFTC"], "--host-compiler", cxx, "--symbol", "table"]
        command += ["--compile-commands", "build/compile_commands.json", "--output", "out"]
        command += [*options, "main.cpp"]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)

    def flags(self) -> list[bytes]:
        result = self.run_weftc("--flags-only")
        self.assertEqual(result.returncode, 0, result.stderr)
        return self.output.read_bytes().splitlines()[3:-2]

    def test_splits_the_command_that_defines_the_symbol(self) -> None:
        self.describe(table_2="-DWRONG", table=r'''-DTEXT="\"a 'b';[\$$c\\\\\"" -I"x y"''')
        self.assertEqual(self.flags(), [rb'''-DTEXT="a 'b';[$c\\"''', b"-Ix y"])

    def test_keeps_the_bytes_of_any_encoding(self) -> None:
        for flag in ["-DA=é".encode(), "-DA=é".encode("latin-1")]:
            self.describe(table=os.fsdecode(flag))
            self.assertEqual(self.flags(), [flag])

    def test_rewrites_the_flags_only_when_they_change(self) -> None:
        (self.build / "more.rsp").write_text("-DB=1")
        self.describe(table="-DA @more.rsp", other="-DC=1")
        self.assertEqual(self.flags(), [b"-DA", b"-DB=1"])
        os.utime(self.output, (1, 1))
        self.describe(other="-DC=2", table="-DA @more.rsp")
        self.flags()
        self.assertEqual(self.output.stat().st_mtime, 1)
        (self.build / "more.rsp").write_text("-DB=2")
        self.assertEqual(self.flags(), [b"-DA", b"-DB=2"])

    def test_compiles_in_the_commands_folder_and_reads_precompiled_headers_as_text(self) -> None:
        (self.build / "first.hpp").write_text(KERNEL)
        (self.build / "first.hpp.pch").write_text("CPCH, but for another compiler")
        (self.folder / "main.cpp").write_text("")
        clang = "-Xclang -include-pch -Xclang first.hpp.pch -Xclang -include -Xclang first.hpp"
        for flags in ["-include first.hpp", "-includefirst.hpp", clang]:
            cxx = os.environ["CLANG" if flags == clang else "CXX"]
            self.describe(table=f"-ffp-contract=off {flags}")
            result = self.run_weftc("--dump-ir", cxx=cxx)
            self.assertIn("lambda at first.hpp:2 (floats: exact)", result.stdout, result.stderr)
            self.assertIn("first.hpp", (self.folder / "out.d").read_text())

    def test_a_bad_database_is_not_called_a_bug(self) -> None:
        entry = {"command": "c++ -DWEFT_KERNEL_TABLE=table", "directory": "absent"}
        for text, words in [
            (None, "could not read"),
            ("[{", "could not parse"),
            ("{}", "no command in"),
            ('[1, {"command": 2}]', "no command in"),
            (json.dumps([entry]), "could not enter 'absent'"),
        ]:
            if text is not None:
                self.database.write_text(text)
            result = self.run_weftc()
            self.assertEqual(result.returncode, 1, result.stderr)
            self.assertIn(words, result.stderr)
            self.assertNotIn("bug", result.stderr)


if __name__ == "__main__":
    unittest.main()
