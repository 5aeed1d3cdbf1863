#include "kernels.hpp"

#include <map>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/formats/serialize.hpp"
#include "compiler/ir/matrix.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/targets/languages.hpp"
#include "compiler/targets/print.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace weft::cli {

using namespace detail;

FoundKernels find_kernels(const std::string& path) {
    const std::string file = read_file(path);
    ir::Module kernels;
    std::string damage;
    for (std::size_t start = file.find(ir::module_magic); start != std::string::npos;
         start = file.find(ir::module_magic, start + 1)) {
        try {
            for (ir::Kernel& kernel : ir::deserialize(std::string_view(file).substr(start))) {
                // Library functions have no parameters; a kernel has at least its callable.
                if (!kernel.parameters.empty()) {
                    kernels.push_back(std::move(kernel));
                }
            }
        } catch (const CompileError& error) {
            damage += fmt::format("\n  at byte {}: {}", start, error.what());
        }
    }
    if (kernels.empty()) {
        fail<InvalidArgument>("{} holds no kernels that this Weft can read{}", path, damage);
    }
    return {std::move(kernels), std::move(damage)};
}

ir::Target typical_target(const std::string& language) {
    const std::map<std::string, ir::Target> targets{
        {"cuda", codegen::cuda_target(90)},
        {"opencl",
         {.language = codegen::opencl_c,
          .max_direct_bytes = 1024,
          .floats_32 = {.division = ir::Accuracy::rounded},
          .floats_64 = {.division = ir::Accuracy::rounded}}},
        {"msl", codegen::apple_target()},
        {"glsl", {.language = codegen::glsl, .subgroup_size = 32}}};
    ir::Target target = targets.at(language);
    target.math_library = codegen::math_library;
    return target;
}

ir::DeviceProgram typical_program(ir::Kernel kernel, const ir::Target& target) {
    ir::Specialization facts{.tile = {256, 1, 1}, .rank = 1};
    if (!kernel.cooperative && ir::depends_on_shape(kernel)) {
        facts = {.tile = {32, 8, 1}, .rank = 3};
    }
    if (has_matrices(kernel)) {
        facts.matrices.method = target.matrix_method;
        facts.matrices.shapes = codegen::apple_shapes();
        facts.matrices.tile_memory =
            target.matrix_method == ir::MatrixMethod::wgmma ? 227 << 10 : 32 << 10;
        facts.tile[0] = threads_for_matrices(kernel, facts.matrices, facts.tile[0]);
        facts.loads.fill({.is_aligned = true, .has_whole_chunks = true, .fits_tensor_map = true});
        facts.rank = 3;
    }
    // Only a launch knows what fills a hole.
    if (std::ranges::count(kernel.code, ir::Op::hole, &ir::Instruction::op) != 0) {
        rewrite(kernel, [](ir::Builder& b, const ir::Instruction& in, ir::Value /*original*/) {
            return in.op == ir::Op::hole ? b.u64(0) : b.emit(in);
        });
    }
    for (Parameter& parameter : kernel.parameters) {
        if (parameter.binding == Binding::constant) {
            parameter.binding = Binding::value;
        }
        // GLSL refuses a constant index past an array's end, so a tile's arrays are ample.
        const bool is_tile_memory = parameter.binding == Binding::tile_memory;
        facts.arguments.push_back({.aligned = parameter.is_buffer(),
                                   .count = is_tile_memory ? (32U << 10) / parameter.size : 0U});
    }
    return ir::specialize(kernel, facts, target);
}

}  // namespace weft::cli
