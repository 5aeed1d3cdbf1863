#include "language.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <fmt/core.h>

#include "objects.hpp"
#include "tokens.hpp"

namespace stand_in {
namespace {

/// A folder for one compilation.
class Workshop {
public:
    Workshop() { require(mkdtemp(path_.data()) != nullptr, "it can't make a folder"); }
    Workshop(const Workshop&) = delete;
    Workshop& operator=(const Workshop&) = delete;
    ~Workshop() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    /// Returns the path of the output.
    std::string clang(const std::string& text, const char* output,
                      std::vector<std::string> words) const {
        const std::string source = path_ + "/program_source";
        const std::string log = path_ + "/log";
        std::string result = path_ + "/" + output;
        std::ofstream(source) << text;
        words.insert(words.begin(), {WEFT_STAND_IN_CLANG, "-std=c++14", "-nostdinc", "-o", result,
                                     "-x", "c++", source});
        std::vector<char*> arguments(words.size() + 1);
        std::ranges::transform(words, arguments.begin(),
                               [](std::string& word) { return word.data(); });
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_addopen(&actions, 2, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                         0600);
        std::string search = "PATH=/usr/bin:/bin";
        const std::array<char*, 2> environment{search.data()};
        pid_t child = 0;
        require(posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(),
                            environment.data()) == 0,
                "it can't start clang");
        posix_spawn_file_actions_destroy(&actions);
        // The program may reap children itself, so the status is no use.
        while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
        }
        if (!std::filesystem::exists(result)) {
            throw LanguageError(read(log));
        }
        return result;
    }

    static std::string read(const std::string& path) {
        return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
    }

private:
    std::string path_ = "/tmp/weft-stand-in-XXXXXX";
};

std::string join(std::span<const Token> tokens, bool (*keeps)(const Token&)) {
    std::string text;
    for (const Token& token : tokens) {
        text += keeps(token) ? token.text + " " : "";
    }
    return text;
}

const std::map<std::string, std::string>& builtins() {
    static const auto* const expressions = new std::map<std::string, std::string>{
        {"thread_position_in_grid", "tile * extent + local"},
        {"thread_position_in_threadgroup", "local"},
        {"threadgroup_position_in_grid", "tile"},
        {"threadgroups_per_grid", "tiles"},
        {"threads_per_threadgroup", "extent"},
        {"threads_per_grid", "tiles * extent"},
        {"thread_index_in_threadgroup", "in.local_index"},
        {"thread_index_in_simdgroup", "in.local_index % 32"}};
    return *expressions;
}

/// Reads one kernel's declaration, and writes the functions through which the stand-in reaches it.
class KernelReader {
public:
    /// `start` is the position of the word `kernel`.
    KernelReader(std::span<Token> tokens, std::size_t start) : name(tokens[start + 2].text) {
        if (start >= 8 && tokens[start - 6] == "max_total_threads_per_threadgroup") {
            facts.max_threads = std::stoul(tokens[start - 4].text);
        }
        const std::size_t end = closing(tokens, start + 3);
        for (std::size_t first = start + 4, last = first; first < end; first = ++last) {
            while (last < end && tokens[last] != ",") {
                ++last;
            }
            add_parameter(tokens.subspan(first, last - first));
        }
        for (std::size_t i = end + 1, last = closing(tokens, end + 1); i < last; ++i) {
            share_if_declared(tokens.subspan(i));
        }
    }

    std::string entry_points() const {
        return fmt::format(R"(
extern "C" void run_{0}(const stand_in::Invocation& in) {{
    services = in.services;
    const uint3 tile{{in.tile[0], in.tile[1], in.tile[2]}};
    const uint3 tiles{{in.tiles[0], in.tiles[1], in.tiles[2]}};
    const uint3 extent{{in.tile_extent[0], in.tile_extent[1], in.tile_extent[2]}};
    const uint3 local{{in.local_index % extent.x, in.local_index / extent.x % extent.y,
                      in.local_index / extent.x / extent.y}};
    {0}({1});
}}
extern "C" const stand_in::TypeFacts types_{0}[] = {{{2}{{}}}};
extern "C" __attribute__((weak)) char __start_tile_{0}[], __stop_tile_{0}[];
extern "C" size_t tile_bytes_{0}() {{ return __stop_tile_{0} - __start_tile_{0}; }}
)",
                           name, arguments_, types_);
    }

    std::string name;
    CompiledKernel facts;

private:
    void add_parameter(std::span<const Token> parameter) {
        const auto attribute = std::ranges::find(parameter, "[", &Token::text);
        if (parameter.end() - attribute < 5 || attribute - parameter.begin() < 2) {
            throw LanguageError("a parameter of " + name + " has no attribute");
        }
        const std::span type(parameter.begin(), attribute - 1);
        const std::string& kind = attribute[2].text;
        const std::string whole = join(type, [](const Token& token) { return token != "&"; });
        arguments_ += arguments_.empty() ? "" : ", ";
        if (builtins().contains(kind)) {
            arguments_ +=
                fmt::format("builtin_as<__remove_cv({})>({})", whole, builtins().at(kind));
            return;
        }
        const bool is_tile_memory = kind == "threadgroup";
        if ((kind != "buffer" && !is_tile_memory) || (type.back() != "*" && type.back() != "&")) {
            throw LanguageError("a parameter of " + name + " can't have the attribute " + kind);
        }
        const auto index = static_cast<unsigned>(std::stoul(attribute[4].text));
        if (index >= max_bindings) {
            throw LanguageError(
                fmt::format("{} binds {} {}, and the last is 30", name, kind, index));
        }
        const bool is_read_only = std::ranges::any_of(
            type, [](const Token& token) { return token == "const" || token == "constant"; });
        facts.bindings.push_back({is_tile_memory, is_read_only, index});
        arguments_ += fmt::format("{0}({1}{0})(ulong)in.{2}[{3}]", type.back() == "&" ? "*" : "",
                                  whole, is_tile_memory ? "tile_memory" : "buffers", index);
        types_ += fmt::format("facts_of<{}>(), ",
                              join(type.first(type.size() - 1), [](const Token& token) {
                                  return !is_address_space(token) && token != "const";
                              }));
    }

    /// Tiles run one after another, so a static variable serves as a tile's own.
    void share_if_declared(std::span<Token> rest) const {
        if ((rest[0] != ";" && rest[0] != "{" && rest[0] != "}") || rest[1] != "threadgroup") {
            return;
        }
        const auto end = std::ranges::find_if(rest.subspan(1), [](const Token& token) {
            return token == "*" || token == "&" || token == "[" || token == ";";
        });
        if (*end == "[" || *end == ";") {
            rest[1].text = fmt::format(
                R"(static __attribute__((used, section("tile_{}"))) threadgroup)", name);
        }
    }

    std::string arguments_;
    std::string types_;
};

/// Respells what clang's C++ lacks.
std::string as_cpp(std::span<const Token> tokens) {
    std::string text;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
        const bool is_called = i + 1 < tokens.size() && tokens[i + 1] == "(";
        text += tokens[i].gap;
        if (is_called && tokens[i] == "coherent") {
            i = closing(tokens, i + 1);
        } else if (is_called && tokens[i] == "threadgroup") {
            // This is the attribute, which must not meet the address space's macro.
            text += "tile_memory";
        } else {
            text += (is_called && is_vector_type(tokens[i]) ? "make_" : "") + tokens[i].text;
        }
    }
    return text;
}

}  // namespace

std::map<std::string, CompiledKernel> compile(const std::string& source, bool is_fast) {
    const Workshop workshop;
    const std::string folder = WEFT_STAND_IN_FOLDER;
    const std::string expanded = Workshop::read(workshop.clang(
        source, "expanded",
        {"-E", "-w", "-undef", "-D__METAL_VERSION__=320", "-I" + folder + "/include"}));
    std::vector<Token> tokens = tokenize(expanded);
    check_language(tokens);

    std::vector<KernelReader> kernels;
    for (std::size_t i = 0; i + 3 < tokens.size(); ++i) {
        if (tokens[i] == "kernel" && tokens[i + 1] == "void" && tokens[i + 3] == "(") {
            kernels.emplace_back(tokens, i);
        }
    }
    std::string text = as_cpp(tokens);
    for (const KernelReader& kernel : kernels) {
        text += kernel.entry_points();
    }
    // Metal fuses across statements unless it is told not to, even in its safe mode.
    const bool fuses = expanded.find("#pragma METAL fp contract(off)") == std::string::npos;
    const std::string path = workshop.clang(
        text, "library.so",
        {"-include", folder + "/library.metal", "-O1", "-march=native", "-fPIC", "-shared",
         "-nostdlib", "-lgcc", "-Wno-everything", "-Werror=c++17-extensions",
         "-Werror=c++11-narrowing", "-Xclang", "-cl-single-precision-constant",
         is_fast ? "-ffast-math" : "-fno-math-errno",
         fuses ? "-ffp-contract=fast" : "-ffp-contract=off",
         counter("other layout") != 0 ? "-DOTHER_LAYOUT" : "-UOTHER_LAYOUT"});
    void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
        throw LanguageError(dlerror());
    }
    const std::shared_ptr<void> library(handle, dlclose);
    const bool synchronizes = std::ranges::any_of(tokens, [](const Token& token) {
        return token == "threadgroup_barrier" || token.text.starts_with("simd");
    });
    std::map<std::string, CompiledKernel> compiled;
    for (const KernelReader& reader : kernels) {
        const auto find = [&](const char* prefix) {
            return dlsym(handle, (prefix + reader.name).c_str());
        };
        CompiledKernel& kernel = compiled[reader.name] = reader.facts;
        kernel.run = reinterpret_cast<void (*)(const Invocation&)>(find("run_"));
        kernel.static_tile_memory = reinterpret_cast<std::size_t (*)()>(find("tile_bytes_"))();
        kernel.synchronizes = synchronizes;
        kernel.library = library;
        const auto* types = static_cast<const TypeFacts*>(find("types_"));
        for (BindingFacts& binding : kernel.bindings) {
            binding.type = *types++;
        }
    }
    return compiled;
}

}  // namespace stand_in
