#include "algorithms/matmul/portable/fused_epilogue.hpp"

#include <map>

#include "compiler/ir/functions.hpp"
#include "compiler/passes/passes.hpp"
#include "runtime/memory/storage.hpp"

namespace weft::detail::matmul {
namespace {

using ir::Builder;
using ir::Op;
using ir::Type;
using ir::Value;

constexpr std::size_t first_matrix_word = 2;
constexpr std::size_t matrix_words = sizeof(Matrix) / sizeof(std::uint64_t);

enum class InputKind : char { buffer, result, position };

/// A launch can't bind a written range twice, so the result is read through its own parameter.
InputKind kind_of(const Epilogue::Tensor& input, const Epilogue& epilogue) {
    if (input.range.storage == nullptr) {
        return InputKind::position;
    }
    return start_together(input.range, epilogue.result.range) ? InputKind::result
                                                              : InputKind::buffer;
}

std::uint32_t root_of(Builder& b, std::size_t parameter) {
    const Parameter& given = b.kernel().parameters[parameter];
    const ir::Root root{.kind = ir::RootKind::argument,
                        .index = static_cast<std::uint32_t>(parameter),
                        .size = given.binding == Binding::value ? given.size : 0,
                        .alignment = given.alignment};
    return ir::intern(b.kernel().roots, root);
}

}  // namespace

FusedEpilogue::FusedEpilogue(const Epilogue& epilogue, const Sizes& sizes)
    : epilogue_(&epilogue),
      words_{sizes.batch[0], sizes.batch[1]},
      arguments_(1),
      key_(epilogue.key) {
    for (const Epilogue::Tensor& input : epilogue.inputs) {
        const auto words = std::bit_cast<std::array<std::uint64_t, matrix_words>>(input.matrix);
        words_.insert(words_.end(), words.begin(), words.end());
        const InputKind kind = kind_of(input, epilogue);
        key_ += {static_cast<char>(kind), static_cast<char>(input.size)};
        if (kind == InputKind::buffer) {
            arguments_.push_back({.buffer = input.range});
        }
    }
    words_.insert(words_.end(), epilogue.numbers.begin(), epilogue.numbers.end());
    arguments_[0].value = words_.data();
}

void FusedEpilogue::operator()(ir::Kernel& kernel) const {
    // Each of the epilogue's operations must round as it would alone.
    contract(kernel);
    kernel.float_mode = ir::FloatMode::exact;
    kernel.name += "_fused";
    const std::size_t of_words = kernel.parameters.size();
    kernel.parameters.push_back(
        {Binding::value, false, static_cast<std::uint32_t>(std::span(words_).size_bytes()), 8});
    std::vector<std::size_t> parameters;
    for (const Epilogue::Tensor& input : epilogue_->inputs) {
        const bool is_buffer = kind_of(input, *epilogue_) == InputKind::buffer;
        parameters.push_back(is_buffer ? kernel.parameters.size() : 0);
        if (is_buffer) {
            kernel.parameters.push_back({Binding::span, false, input.size, input.size});
        }
    }
    const auto word = [&](Builder& b, std::size_t number) {
        return b.load(Type::u64, 8, {root_of(b, of_words), b.u64(8 * number), 8});
    };
    const auto field = [&](Builder& b, std::size_t input, std::size_t offset) {
        return word(b, first_matrix_word + input * matrix_words + offset / 8);
    };
    const auto advance = [&](Builder& b, Value index, Value count, std::size_t input,
                             std::size_t stride) {
        return b.op(Op::add, index, b.op(Op::mul, count, field(b, input, stride)));
    };

    // Where each input's matrix starts is worked out once, with the batch's number.
    std::map<Value, std::vector<Value>> starts;
    for (const ir::Instruction& in : kernel.code) {
        if (in.op == Op::hole) {
            starts[in.operands[1]];
        }
    }
    const auto find_starts = [&](Builder& b, Value batch) {
        const Value outer = b.op(Op::udiv, batch, word(b, 0));
        const std::array place{b.op(Op::urem, batch, word(b, 0)), b.op(Op::urem, outer, word(b, 1)),
                               b.op(Op::udiv, outer, word(b, 1))};
        std::vector<Value> found;
        for (std::size_t i = 0; i < parameters.size(); ++i) {
            Value start = field(b, i, offsetof(Matrix, origin));
            for (std::size_t axis = 0; axis < batch_rank; ++axis) {
                start = advance(b, start, place.at(axis), i, offsetof(Matrix, batch) + 8 * axis);
            }
            found.push_back(start);
        }
        return found;
    };

    const ir::Kernel function = epilogue_->build();
    const std::vector<ir::Instruction> code = kernel.code;
    rewrite(kernel, [&](Builder& b, const ir::Instruction& in, Value original) {
        if (in.op != Op::hole) {
            const Value value = b.emit(in);
            if (starts.contains(original)) {
                starts[original] = find_starts(b, value);
            }
            return value;
        }
        std::vector values{in.operands[0]};
        for (std::size_t i = 0; const Epilogue::Tensor& input : epilogue_->inputs) {
            Value index = starts.at(code[original].operands[1])[i];
            index = advance(b, index, in.operands[2], i, offsetof(Matrix, row));
            index = advance(b, index, in.operands[3], i, offsetof(Matrix, column));
            const ir::Address address{root_of(b, parameters[i++]),
                                      b.op_with(Op::mul, index, input.size), input.size};
            values.push_back(kind_of(input, *epilogue_) == InputKind::position
                                 ? index
                                 : b.load(ir::integer_for(input.size), input.size, address));
        }
        for (std::size_t i = words_.size() - epilogue_->numbers.size(); i < words_.size(); ++i) {
            values.push_back(word(b, i));
        }
        for (const ir::Instruction& input : function.code) {
            if (input.op == Op::input) {
                values[input.immediate] = b.resize(values[input.immediate], input.type);
            }
        }
        const auto copy = [](Builder& to, const ir::Instruction& step, Value) {
            return to.emit(step);
        };
        return b.resize(inline_function(b, function, values, in.location, copy).front(), Type::u64);
    });
}

}  // namespace weft::detail::matmul
