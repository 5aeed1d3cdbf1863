#include "algorithms/matmul/native/variant.hpp"

#include <fmt/core.h>

#include "compiler/targets/print.hpp"
#include "embedded/cuda_preamble.hpp"
#include "embedded/matmul_blocks.hpp"
#include "embedded/matmul_epilogue.hpp"
#include "embedded/matmul_hopper.hpp"
#include "embedded/matmul_params.hpp"
#include "embedded/matmul_patches.hpp"
#include "embedded/matmul_repack.hpp"
#include "embedded/matmul_split_k.hpp"

namespace weft::detail::matmul {
namespace {

using ir::Op;

constexpr unsigned hopper_shared_bytes = 227 * 1024;

struct KernelFile {
    const char* name;
    std::string_view (*text)();
};

const KernelFile& file_of(Family family) {
    static constexpr std::array files{KernelFile{"wgmma", embedded::matmul_hopper},
                                      KernelFile{"split_k_reduce", embedded::matmul_split_k},
                                      KernelFile{"repack", embedded::matmul_repack}};
    return files.at(static_cast<std::size_t>(family));
}

// An epilogue competes with the main loop for instruction slots, so its divisions are printed in a
// shorter form than usual.
std::string print_epilogue(const Epilogue& epilogue) {
    const ir::Kernel function = epilogue.build();
    const std::size_t values = 1 + epilogue.inputs.size();
    return codegen::print_body(function, [&](const ir::Instruction& in, codegen::Namer named) {
        if (in.op == Op::input) {
            return in.immediate < values ? fmt::format("values[{}]", in.immediate)
                                         : fmt::format("numbers[{}]", in.immediate - values);
        }
        if (in.op == Op::output) {
            return named(in.operands[0]);
        }
        if (in.op == Op::fdiv && in.type == ir::Type::f32) {
            return fmt::format("divide({}, {})", named(in.operands[0]), named(in.operands[1]));
        }
        return std::string();
    });
}

std::string constants_of(const Variant& variant, const Epilogue* epilogue) {
    const Resources resources(variant);
    const std::size_t inputs = epilogue != nullptr ? epilogue->inputs.size() : 0;
    std::string text = fmt::format(
        "using namespace weft::detail::matmul;\n#define ENTRY {}\n"
        "#define INPUT \"{}\"\n#define EPILOGUE_INPUTS(X)",
        entry_of(variant), variant.input == ElementFormat::f16 ? "f16" : "bf16");
    for (std::size_t i = 0; i < inputs; ++i) {
        const auto [pattern, size] = variant.inputs.at(i);
        text += fmt::format(" X({}, {}, AccessPattern({}))", i, size, static_cast<int>(pattern));
    }
    const auto define = [&](const char* type, const char* name, auto value) {
        text += fmt::format("\nconstexpr auto {} = {}({});", name, type, static_cast<int>(value));
    };
    define("int", "height", variant.block.height);
    define("int", "width", variant.block.width);
    define("int", "cluster_height", variant.block.cluster_height);
    define("int", "threads", resources.threads);
    define("int", "stages", resources.stages);
    define("int", "staged_width", resources.staged_width);
    define("int", "staged_size", variant.staged_size);
    define("int", "shared_bytes", resources.shared_bytes);
    define("int", "vector_length", variant.vector_length());
    define("int", "result_size", variant.result.size);
    define("int", "input_count", inputs);
    define("int", "number_count", epilogue != nullptr ? epilogue->numbers.size() : 0);
    define("bool", "a_k_major", variant.a_k_major);
    define("bool", "b_k_major", variant.b_k_major);
    define("bool", "implicit_gemm", variant.implicit_gemm);
    define("bool", "is_packed", variant.is_packed);
    define("ElementFormat", "divides_for",
           format_of(epilogue != nullptr ? epilogue->divides_for : DType::f32));
    define("ElementFormat", "format", variant.format);
    define("AccessPattern", "c_pattern", variant.c);
    define("AccessPattern", "product_pattern", variant.product);
    define("AccessPattern", "result_pattern", variant.result.pattern);
    return text + '\n';
}

}  // namespace

Resources::Resources(const Variant& variant) {
    const auto [height, width, cluster_height] = variant.block;
    const auto staging_bytes = [&](unsigned columns) {
        return variant.block.height * (columns * variant.staged_size + 16);
    };
    if (variant.family == Family::split_k) {
        threads = height * width / variant.vector_length();
    } else if (variant.family == Family::hopper) {
        // Beside the producer warp, three epilogue warps keep up with plain stores. Any other
        // epilogue gets seven.
        const bool only_stores =
            variant.result.pattern == AccessPattern::absent && variant.c == AccessPattern::absent;
        threads = 2 * height + (only_stores ? 128 : 256);
        const unsigned widest = (variant.is_deep ? 256 : 512) / variant.staged_size;
        staged_width = width <= widest ? width : width % widest == 0 ? widest : 64;
        const unsigned stage_bytes = (height + width) * 128 + 16;
        const unsigned sum_bytes = staging_bytes(staged_width) + height / 64 * 16;
        stages = std::min(8U, (hopper_shared_bytes - sum_bytes) / stage_bytes);
        shared_bytes = stages * stage_bytes + sum_bytes;
    }
}

std::string entry_of(const Variant& variant) {
    return fmt::format("weft_matmul_{}", file_of(variant.family).name);
}

Source source_of(const Variant& variant, const Epilogue* epilogue) {
    const KernelFile& file = file_of(variant.family);
    std::vector<std::string> options{"-default-device"};
    if (variant.family == Family::hopper) {
        options.emplace_back("-arch=sm_90a");
    }
    return {.name = fmt::format("weft::matmul::{}{}{}", file.name,
                                variant.implicit_gemm ? "_patches" : "",
                                epilogue != nullptr ? "_fused" : ""),
            .text = fmt::format("{}{}{}{}{}{}\ntemplate <class Divide>\n"
                                "DEVICE u64 epilogue(const u64* values, const u64* numbers, "
                                "Divide& divide) {{\n{}}}\n{}",
                                embedded::cuda_preamble(), embedded::matmul_patches(),
                                embedded::matmul_params(), constants_of(variant, epilogue),
                                embedded::matmul_blocks(), embedded::matmul_epilogue(),
                                epilogue != nullptr ? print_epilogue(*epilogue) : "return 0;",
                                file.text()),
            .float_mode = ir::FloatMode::exact,
            .options = std::move(options)};
}

}  // namespace weft::detail::matmul
