// Runs each pass alone, on the cases in the .ir file of its name. A case is written so:
//
//   === fires: what it shows             or `=== declines: `, where the pass must hold back
//   target glsl driver=lavapipe          these settings are optional; the default is `target cuda`
//   launch tile=8,8,1 rank=2 checked     with `width=100`, the guards may rely on its sizes
//   argument index=0 aligned
//   kernel k (floats: contract)          the input, in the text form of ir/formats/parse.hpp
//   ...
//   --- expected
//   ...                                  the output, or the word `unchanged`
//
// `buffer` and `field` settings give what `lay_out_arguments` would have left, as its own outputs
// show them. With WEFT_TEST_UPDATE=1 the test rewrites the expected outputs; read the difference.

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include <gmock/gmock.h>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/ir/formats/parse.hpp"
#include "compiler/ir/verify.hpp"
#include "compiler/passes/guards/assumptions.hpp"
#include "compiler/passes/specialize.hpp"
#include "compiler/targets/languages.hpp"
#include "support/files.hpp"
#include "support/switches.hpp"

namespace weft::detail::ir {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string> driver_names{
    "other", "nvidia_cuda", "nvidia_opencl", "nvidia_vulkan", "pocl", "lavapipe", "mesa"};
const std::vector<std::string> origin_names{"argument", "tables",    "spill",
                                            "fault",    "print_log", "alarm"};
const std::vector<std::string> content_names{"address", "count",      "value",
                                             "extent",  "first_tile", "print_tag"};

/// These rewrite every kernel, so a case in which they decline to do more still has an output.
const std::set<std::string> always_rewrite{"lay_out_arguments", "lower_reports", "place_threads"};

template <class Enum>
Enum enumerator(const std::vector<std::string>& names, const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
        fail<InvalidArgument>("expected one of {}, and got \"{}\"", join(names, ", "), name);
    }
    return static_cast<Enum>(found - names.begin());
}

/// Stand-ins, since the real routines are long and differ with the version of LLVM.
const Module& stand_in_library() {
    static const Module library = [] {
        Module functions;
        for (const std::string name : {"exp_f32", "erfc_f32", "fma_f32", "trunc_f64",
                                       "rounded_fdiv_f32", "rounded_unfused_sqrt_f32"}) {
            // Each adds a number of its own to its first input.
            functions.push_back(
                parse(fmt::format("kernel {0} (floats: exact)\ncode\n%x: {1} = input #0\n%y: {1} = "
                                  "fadd %x, {2}:{1}\noutput %y\n",
                                  name, name.substr(name.size() - 3), 100 + functions.size())));
        }
        // This one is long, until the builder finds that its sums are all the same.
        std::string sine = "kernel sin_f64 (floats: exact)\ncode\n%x: f64 = input #0\n";
        for (int i = 0; i < 1500; ++i) {
            sine += fmt::format("%{}: f64 = fadd %x, 104:f64\n", i);
        }
        functions.push_back(parse(sine + "output %0\n"));
        for (const char* name : {"soft_fadd", "soft_stof"}) {
            functions.push_back(
                parse(fmt::format("kernel {} (floats: exact)\ncode\n%x: u64 = input #0\n%y: u64 = "
                                  "add %x, {}:u64\noutput %y\n",
                                  name, 100 + functions.size())));
        }
        return functions;
    }();
    return library;
}

/// The words of one line of settings, each a flag or `key=value`. All must be asked for.
class SettingWords {
public:
    explicit SettingWords(const std::string& line) {
        for (const std::string& word : split(line, ' ')) {
            const std::size_t equals = word.find('=');
            words_[word.substr(0, equals)] = equals == word.npos ? "1" : word.substr(equals + 1);
        }
    }

    std::string text(const std::string& key, const std::string& absent = "") {
        auto word = words_.extract(key);
        return word ? word.mapped() : absent;
    }

    bool has(const std::string& key) { return !text(key).empty(); }

    template <class Number>
    void read(const std::string& key, Number& number) {
        number = static_cast<Number>(std::stoull(text(key, std::to_string(number))));
    }

    void require_all_used() const {
        if (!words_.empty()) {
            fail<InvalidArgument>("the setting \"{}\" is unknown", words_.begin()->first);
        }
    }

private:
    std::map<std::string, std::string> words_;
};

/// A launch over one row, whose values are all unknown.
struct GivenLaunch final : LaunchValues {
    explicit GivenLaunch(const Specialization& given) : facts(&given) {}

    std::uint64_t extent(std::size_t axis) const override { return axis == 0 ? width : 1; }
    std::uint64_t count(std::uint32_t argument) const override {
        return facts->arguments.at(argument).count;
    }
    const void* value(std::uint32_t /*argument*/) const override { return nullptr; }

    const Specialization* facts;
    std::uint64_t width = 0;
};

struct PassInput {
    void read_setting(const std::string& line) {
        SettingWords words(line);
        if (words.has("target")) {
            read_target(words);
        } else if (words.has("launch")) {
            const std::vector<std::string> tile = split(words.text("tile", "64,1,1"), ',');
            std::ranges::transform(tile, facts.tile.begin(),
                                   [](const std::string& side) { return std::stoul(side); });
            words.read("rank", facts.rank);
            words.read("large", facts.large);
            words.read("split", facts.split);
            words.read("checked", facts.checked);
            words.read("unchecked", facts.unchecked);
            if (const std::string width = words.text("width"); !width.empty()) {
                launch.width = std::stoul(width);
                facts.launch = &launch;
            }
        } else if (words.has("argument")) {
            ArgumentFacts& argument = facts.arguments.at(std::stoul(words.text("index")));
            words.read("aligned", argument.aligned);
            words.read("covers_space", argument.covers_space);
            words.read("count", argument.count);
            argument.constant = words.text("constant");
            if (const std::string first = words.text("same_as"); !first.empty()) {
                argument.same_as = std::stoul(first);
            }
        } else if (words.has("buffer")) {
            ProgramBuffer& buffer = buffers.emplace_back();
            buffer.source = enumerator<ProgramBuffer::Origin>(origin_names, words.text("of"));
            words.read("index", buffer.argument);
            words.read("written", buffer.written);
        } else if (words.has("field")) {
            ArgumentField& field = fields.emplace_back();
            field.content = enumerator<ArgumentField::Content>(content_names, words.text("of"));
            words.read("index", field.index);
            words.read("offset", field.offset);
            words.read("size", field.size);
            words.read("start", field.start);
            words.read("spilled", field.spilled);
        }
        words.require_all_used();
    }

    void read_target(SettingWords& words) {
        if (!words.has("cuda")) {
            target.floats_32 = target.floats_64 = {};
            target.language = words.has("opencl") ? codegen::opencl_c
                              : words.has("glsl")
                                  ? codegen::glsl
                                  : throw InvalidArgument("a target has no language");
        }
        target.workarounds = {enumerator<DriverId>(driver_names, words.text("driver", "other"))};
        words.read("max_branches", target.workarounds.max_branches);
        words.read("max_direct_bytes", target.max_direct_bytes);
        words.read("subgroup_size", target.subgroup_size);
        words.read("division_traps", target.division_traps);
        words.read("fused_fma", target.floats_32.fused_fma);
        if (words.has("divides_within_3_ulps")) {
            target.floats_32.division = Accuracy::within_3_ulps;
        }
        words.read("f64", target.f64);
        words.read("small_integers", target.small_integers);
        words.read("atomic_add_f32", target.buffer_atomics.add_f32);
        words.read("tile_atomics_64", target.tile_atomics.integers_64);
    }

    Target target{.language = codegen::cuda_cpp,
                  .floats_32 = {Accuracy::rounded},
                  .floats_64 = {Accuracy::rounded},
                  .math_library = stand_in_library};
    Specialization facts{.tile = {64, 1, 1}, .rank = 1, .arguments = std::vector<ArgumentFacts>(8)};
    GivenLaunch launch{facts};
    std::vector<ProgramBuffer> buffers;
    std::vector<ArgumentField> fields;
};

/// All that a pass can change, as text.
std::string describe_program(const DeviceProgram& program) {
    std::string text;
    if (program.assumptions != nullptr) {
        text += "has assumptions\n";
    }
    if (program.emulates_doubles) {
        text += "emulates doubles\n";
    }
    if (program.elements_per_thread != 1) {
        text += fmt::format("elements_per_thread={}\n", program.elements_per_thread);
    }
    if (program.direct_bytes != 0) {
        text += fmt::format("direct_bytes={} spilled_bytes={}\n", program.direct_bytes,
                            program.spilled_bytes);
    }
    if (!program.tables.empty()) {
        text += fmt::format("tables={}\n", string_literal(program.tables));
    }
    for (const ProgramBuffer& buffer : program.buffers) {
        text += fmt::format("buffer of={} index={}{}\n",
                            origin_names.at(static_cast<std::size_t>(buffer.source)),
                            buffer.argument, buffer.written ? " written" : "");
    }
    for (const ArgumentField& field : program.fields) {
        text += fmt::format("field of={} index={} offset={} size={} start={}{}\n",
                            content_names.at(static_cast<std::size_t>(field.content)), field.index,
                            field.offset, field.size, field.start, field.spilled ? " spilled" : "");
    }
    return text + dump(program.kernel);
}

struct PassCase {
    std::size_t line = 0;
    std::string title;
    std::vector<std::string> settings;
    std::string kernel;
    std::string expected;
};

std::vector<PassCase> read_cases(const fs::path& file) {
    std::vector<PassCase> cases;
    std::istringstream lines(read_file(file));
    bool in_expected = false;
    std::size_t number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
        if (line.starts_with("=== ")) {
            cases.push_back({.line = number, .title = line});
            in_expected = false;
        } else if (cases.empty()) {
            fail<InvalidArgument>("{} doesn't start with a case", file.string());
        } else if (line == "--- expected") {
            in_expected = true;
        } else if (in_expected) {
            cases.back().expected += line.empty() ? "" : line + '\n';
        } else if (line.starts_with("kernel ") || !cases.back().kernel.empty()) {
            cases.back().kernel += line + '\n';
        } else {
            cases.back().settings.push_back(line);
        }
    }
    return cases;
}

void write_cases(const fs::path& file, const std::vector<PassCase>& cases) {
    std::ofstream out(file);
    for (const PassCase& one : cases) {
        out << (&one == cases.data() ? "" : "\n") << one.title << '\n';
        for (const std::string& setting : one.settings) {
            out << setting << '\n';
        }
        out << one.kernel << "--- expected\n" << one.expected;
    }
    EXPECT_TRUE(out.flush()) << "can't write " << file;
}

std::string run_alone(const Pass& pass, const PassCase& one) {
    PassInput input;
    for (const std::string& setting : one.settings) {
        input.read_setting(setting);
    }
    const Kernel kernel = parse(one.kernel, one.line + 1 + one.settings.size());
    Compilation compilation{kernel, input.facts, input.target};
    compilation.program.buffers = input.buffers;
    compilation.program.fields = input.fields;
    const std::string before = describe_program(compilation.program);
    if (pass.is_needed(input.target)) {
        pass.run(compilation);
    }
    verify(compilation.program.kernel);
    const std::string text = dump(compilation.program.kernel);
    EXPECT_EQ(dump(parse(text)), text);
    const std::string after = describe_program(compilation.program);
    return after == before ? "unchanged\n" : after;
}

std::set<std::string> pass_names() {
    std::set<std::string> names;
    for (const Pass& pass : pipeline()) {
        names.emplace(pass.name);
    }
    return names;
}

class PassAlone : public testing::TestWithParam<std::string> {};

TEST_P(PassAlone, GivesTheExpectedOutputs) {
    const Pass& pass = *std::ranges::find(pipeline(), GetParam(), &Pass::name);
    const fs::path file = fs::path(WEFT_PASS_CASES) / (GetParam() + ".ir");
    const bool updates = is_switched_on("WEFT_TEST_UPDATE");
    std::vector<PassCase> cases = read_cases(file);
    std::set<bool> kinds;
    for (PassCase& one : cases) {
        const testing::ScopedTrace trace(file.c_str(), static_cast<int>(one.line), one.title);
        const bool fires = one.title.starts_with("=== fires: ");
        ASSERT_TRUE(fires || one.title.starts_with("=== declines: "));
        kinds.insert(fires);
        const std::string output = run_alone(pass, one);
        // An update can't turn a case into one of the other kind.
        if (fires || !always_rewrite.contains(GetParam())) {
            EXPECT_EQ(output != "unchanged\n", fires) << output;
        }
        one.expected = updates ? output : one.expected;
        EXPECT_EQ(output, one.expected);
    }
    EXPECT_EQ(kinds.size(), 2U) << "a pass needs a case where it fires, and one where it declines";
    if (updates) {
        write_cases(file, cases);
    }
}

INSTANTIATE_TEST_SUITE_P(Each, PassAlone, testing::ValuesIn(pass_names()),
                         [](const auto& test) { return test.param; });

TEST(PassCases, ThereIsAFileForEachPassAndNoOther) {
    std::set<std::string> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(WEFT_PASS_CASES)) {
        if (entry.path().extension() == ".ir") {
            files.insert(entry.path().stem());
        }
    }
    EXPECT_EQ(files, pass_names());
}

}  // namespace
}  // namespace weft::detail::ir
