// The loops are cut into blocks, which are rectangles of elements. A block's columns run along the
// innermost kept axis. Its rows run along the next kept axis or, in a reduction, along the
// innermost reduced one. A reduction combines whole blocks element by element, and at the end folds
// the rows of the total together. So its order of additions doesn't depend on the number of
// threads.
#include "array/fusion/cpu/evaluator.hpp"

#include <algorithm>
#include <cstring>

#include "array/fusion/cpu/block_function.hpp"
#include "support/threads/parallel.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t block_elements = 1024;
/// Fewer elements than this are not worth waking another thread for.
constexpr std::size_t elements_per_task = 32 * block_elements;
/// Floats are added in runs of this many blocks, since a long run's rounding errors add up.
constexpr std::size_t longest_float_run = 32;

std::size_t word_size(std::size_t element_size) { return std::max<std::size_t>(element_size, 4); }

struct BlockProgram {
    FusionSpec spec;
    std::vector<Parameter> parameters;
    std::vector<std::size_t> number_sizes;
    BlockFunction expression;
    std::optional<BlockFunction> combining;
};

/// The first argument of the evaluator's launch.
struct EvaluatorArguments {
    const BlockProgram* code;
    IterationPlan plan;
};

/// Where a block starts in each operand, and its shape.
struct BlockPosition {
    PerOperand<std::ptrdiff_t> offsets;
    std::size_t rows = 1;
    std::size_t columns = 1;

    /// `index` numbers the blocks in a mixed radix, whose last digit counts runs of `length`
    /// elements along `axis`. This removes that digit, moves to its run, and returns the run's
    /// length, which is shorter at the end of the axis.
    std::size_t enter(const Axis& axis, std::size_t length, std::size_t& index) {
        const std::size_t runs = divide_up(axis.extent, length);
        const std::size_t start = index % runs * length;
        index /= runs;
        for (std::size_t i = 0; i < max_operands; ++i) {
            offsets[i] += static_cast<std::ptrdiff_t>(start) * axis.strides[i];
        }
        return std::min(length, axis.extent - start);
    }

    /// Does the same with runs of one element, for all axes of a nest but the last `skipped`.
    void enter(const LoopNest& nest, std::size_t skipped, std::size_t index) {
        for (std::size_t axis = nest.rank; axis > skipped; --axis) {
            enter(nest.axes[axis - skipped - 1], 1, index);
        }
    }
};

const Axis& row_axis(const FusionSpec& spec, const IterationPlan& plan) {
    static constexpr Axis none{1};
    if (spec.kind == FusionKind::reduction) {
        return plan.reduced.inner();
    }
    return plan.kept.rank > 1 ? plan.kept.axes[plan.kept.rank - 2] : none;
}

std::size_t count_blocks(const LoopNest& nest, std::size_t length) {
    return nest.count(1) * divide_up(nest.inner().extent, length);
}

/// One thread's part of a launch.
class BlockWorker {
public:
    BlockWorker(const EvaluatorArguments& arguments, void* const* data)
        : code_(*arguments.code),
          plan_(arguments.plan),
          data_(data),
          rows_(row_axis(code_.spec, plan_)),
          capacity_(plan_.rows * plan_.columns),
          registers_(code_.expression, capacity_) {
        for (std::size_t i = 0; i < code_.number_sizes.size(); ++i) {
            fill_block(registers_.own_input(plan_.output + i), plan_.numbers[i],
                       code_.number_sizes[i], capacity_);
        }
    }

    void write_blocks(std::size_t begin, std::size_t end) {
        for (std::size_t block = begin; block < end; ++block) {
            BlockPosition place{plan_.origins};
            std::size_t index = block;
            place.columns = place.enter(plan_.kept.inner(), plan_.columns, index);
            place.rows = place.enter(rows_, plan_.rows, index);
            place.enter(plan_.kept, 2, index);

            const BlockLayout layout = layout_of(plan_.output, place);
            const std::size_t size = code_.parameters[plan_.output].size;
            void* const destination = address(plan_.output, place.offsets[plan_.output]);
            compute(place, is_block(layout, size) ? destination : nullptr);
            if (registers_.output(0) != destination) {
                scatter_block(destination, registers_.output(0), size, layout);
            }
        }
    }

    void reduce_chunks(std::size_t begin, std::size_t end) {
        const FusionSpec& spec = code_.spec;
        combining_.emplace(*code_.combining, capacity_);
        const bool rounds = is_real(spec.output) && spec.reduction <= ReduceOp::two_sums;
        const std::size_t run = rounds ? std::min(plan_.chunk, longest_float_run) : plan_.chunk;
        totals_.resize((run < plan_.chunk ? 2 : 1) * spec.outputs() * lines_per_total());
        const std::size_t blocks = count_blocks(plan_.reduced, plan_.rows);
        for (std::size_t task = begin; task < end; ++task) {
            BlockPosition start{plan_.origins};
            const std::size_t split = task % plan_.splits;
            std::size_t index = task / plan_.splits;
            start.columns = start.enter(plan_.kept.inner(), plan_.columns, index);
            start.enter(plan_.kept, 1, index);
            const std::size_t first = split * plan_.chunk;
            const std::size_t last = std::min(blocks, first + plan_.chunk);
            reduce_run(whole_chunk, start, first, std::min(last, first + run));
            for (std::size_t next = first + run; next < last; next += run) {
                reduce_run(later_run, start, next, std::min(last, next + run));
                combine(whole_chunk, plan_.rows * start.columns,
                        [&](std::size_t i) { return total(later_run, i); });
            }
            for (std::size_t rows = plan_.rows; rows > 1; rows -= rows / 2) {
                const std::size_t upper = (rows - rows / 2) * start.columns;
                combine(whole_chunk, rows / 2 * start.columns,
                        [&](std::size_t i) { return total(whole_chunk, i, upper); });
            }
            const std::ptrdiff_t offset = start.offsets[plan_.output] + split * plan_.kept.count();
            for (std::size_t i = 0; i < spec.outputs(); ++i) {
                scatter_block(address(plan_.output + i, offset), total(whole_chunk, i),
                              output_size(i),
                              {1, start.columns, 0, plan_.kept.inner().strides[plan_.output]});
            }
        }
    }

private:
    enum Totals : std::uint8_t { whole_chunk, later_run };

    std::size_t lines_per_total() const { return divide_up(capacity_, 8); }

    static bool is_block(const BlockLayout& layout, std::size_t size) {
        return size == word_size(size) && layout.column_stride == 1 && layout.rows == 1;
    }

    BlockLayout layout_of(std::size_t operand, const BlockPosition& place) const {
        const std::ptrdiff_t down = rows_.strides[operand];
        const std::ptrdiff_t along = plan_.kept.inner().strides[operand];
        if (place.columns == 1) {
            return {1, place.rows, 0, down};
        }
        const bool one_run = down == along * static_cast<std::ptrdiff_t>(place.columns);
        return one_run ? BlockLayout{1, place.rows * place.columns, 0, along}
                       : BlockLayout{place.rows, place.columns, down, along};
    }

    void* address(std::size_t parameter, std::ptrdiff_t offset) const {
        const bool in_place = parameter < plan_.output && code_.spec.in_place[parameter];
        return static_cast<std::byte*>(data_[in_place ? plan_.output : parameter]) +
               offset * code_.parameters[parameter].size;
    }

    template <class Word>
    static void count_positions(void* block, std::ptrdiff_t first, BlockLayout layout) {
        auto* next = static_cast<Word*>(block);
        for (std::size_t row = 0; row < layout.rows; ++row, first += layout.row_stride) {
            for (std::size_t column = 0; column < layout.columns; ++column) {
                *next++ = static_cast<Word>(first + column * layout.column_stride);
            }
        }
    }

    void compute(const BlockPosition& place, void* destination) {
        // Where a block is read or written in place, the next one most likely follows it.
        PerOperand<PrefetchRange> upcoming;
        std::size_t ranges = 0;
        const auto expect_after = [&](const void* block, std::size_t size) {
            const std::size_t bytes = place.rows * place.columns * size;
            upcoming[ranges++] = {reinterpret_cast<std::uintptr_t>(block) + bytes, bytes};
        };
        if (destination != nullptr) {
            expect_after(destination, output_size(0));
        }
        for (std::size_t i = 0; i < plan_.output; ++i) {
            const BlockLayout layout = layout_of(i, place);
            const std::size_t size = code_.parameters[i].size;
            if (!plan_.loaded[i]) {
                (size == 8 ? count_positions<std::uint64_t>
                           : count_positions<std::uint32_t>)(registers_.own_input(i),
                                                             place.offsets[i], layout);
            } else if (is_block(layout, size)) {
                registers_.set_input(i, address(i, place.offsets[i]));
                expect_after(address(i, place.offsets[i]), size);
            } else {
                gather_block(registers_.own_input(i), address(i, place.offsets[i]), size, layout);
            }
        }
        registers_.run(place.rows * place.columns, destination, std::span(upcoming).first(ranges));
    }

    std::size_t output_size(std::size_t i) const { return code_.parameters[plan_.output + i].size; }

    void* total(Totals which, std::size_t output, std::size_t element = 0) {
        const std::size_t block = which * code_.spec.outputs() + output;
        return reinterpret_cast<std::byte*>(&totals_[block * lines_per_total()]) +
               element * word_size(output_size(output));
    }

    /// Combines the first `count` totals with the values, and companions, that `others` gives.
    void combine(Totals which, std::size_t count, FunctionRef<const void*(std::size_t)> others) {
        const std::size_t together = finds_position(code_.spec.reduction) ? 2 : 1;
        for (std::size_t first = 0; first < code_.spec.outputs(); first += together) {
            for (std::size_t i = 0; i < together; ++i) {
                combining_->set_input(2 * i, total(which, first + i));
                combining_->set_input(2 * i + 1, others(first + i));
            }
            combining_->run(count, total(which, first));
            for (std::size_t i = 0; i < together; ++i) {
                if (void* const kept = total(which, first + i); combining_->output(i) != kept) {
                    std::memcpy(kept, combining_->output(i),
                                count * word_size(output_size(first + i)));
                }
            }
        }
    }

    /// Sets those totals to what the blocks from `begin` up to `end` combine to.
    void reduce_run(Totals which, const BlockPosition& start, std::size_t begin, std::size_t end) {
        const FusionSpec& spec = code_.spec;
        const std::array identity{identity_bits(spec.reduction, spec.output),
                                  companion_identity_bits(spec.reduction)};
        for (std::size_t i = 0; i < spec.outputs(); ++i) {
            fill_block(total(which, i), identity.at(i), output_size(i), capacity_);
        }
        for (std::size_t block = begin; block < end; ++block) {
            BlockPosition place = start;
            std::size_t index = block;
            place.rows = place.enter(rows_, plan_.rows, index);
            place.enter(plan_.reduced, 1, index);
            compute(place, nullptr);
            combine(which, place.rows * place.columns,
                    [&](std::size_t i) { return registers_.output(i); });
        }
    }

    const BlockProgram& code_;
    const IterationPlan& plan_;
    void* const* data_;
    const Axis& rows_;
    std::size_t capacity_;
    BlockFunction::RegisterFile registers_;
    std::optional<BlockFunction::RegisterFile> combining_;
    std::vector<CacheLine> totals_;
};

/// The kernel is launched on a single thread, and divides the blocks among the pool itself.
void run(void* const* data) {
    const EvaluatorArguments& arguments = *static_cast<const EvaluatorArguments*>(data[0]);
    const IterationPlan& plan = arguments.plan;
    const bool reduces = arguments.code->spec.kind == FusionKind::reduction;
    const std::size_t tasks =
        reduces ? count_blocks(plan.kept, plan.columns) * plan.splits
                : plan.kept.count(2) * divide_up(plan.kept.inner().extent, plan.columns) *
                      divide_up(row_axis(arguments.code->spec, plan).extent, plan.rows);
    const std::size_t task_elements = plan.rows * plan.columns * (reduces ? plan.chunk : 1);
    parallel_for(tasks, divide_up(elements_per_task, task_elements),
                 [&](std::size_t begin, std::size_t end) {
                     BlockWorker worker(arguments, data + 1);
                     reduces ? worker.reduce_chunks(begin, end) : worker.write_blocks(begin, end);
                 });
}

/// Combines two partial results of a reduction. Its inputs are the two values, and then their two
/// positions. For `two_sums` it is run once for each sum, since only a function of one output can
/// write in place.
BlockFunction build_combining(const FusionSpec& spec) {
    ir::Kernel function;
    ir::Builder b(function);
    const auto side = [&](std::size_t number) {
        return ReductionState{lower_from_bits(b, spec.output, lower_input(b, spec.output, number)),
                              lower_input(b, DType::i64, 2 + number)};
    };
    const ReduceOp reduction =
        spec.reduction == ReduceOp::two_sums ? ReduceOp::sum : spec.reduction;
    const ReductionState first = side(0);
    const ReductionState result = lower_combining(b, reduction, spec.output, first, side(1));
    b.op(ir::Op::output, lower_to_bits(b, spec.output, result.value));
    if (finds_position(reduction)) {
        b.op(ir::Op::output, result.companion);
    }
    return {std::move(function), 4};
}

}  // namespace

bool choose_blocks(const FusionSpec& spec, IterationPlan& plan) {
    std::size_t widest = block_elements;
    if (spec.kind == FusionKind::reduction) {
        // A long row is read where it lies. Short ones are gathered, several side by side.
        const std::size_t length = plan.reduced.inner().extent;
        widest = plan.reduces_across() ? widest : length >= 128 ? 1 : widest / length;
    } else if (const auto axis = plan.transposed_axis(16)) {
        plan.kept.pair_with_inner(*axis);
        widest = 32;
    } else if (plan.kept.count() / plan.kept.count(2) < 128 && plan.kept.rank > 2) {
        const auto outer = std::span(plan.kept.axes).first(plan.kept.rank - 1);
        plan.kept.pair_with_inner(std::ranges::max_element(outer, {}, &Axis::extent) -
                                  outer.begin());
    }
    plan.columns = std::min(plan.kept.inner().extent, widest);
    plan.rows = std::min(row_axis(spec, plan).extent, block_elements / plan.columns);
    if (spec.kind == FusionKind::reduction) {
        // Limiting a chunk's length limits its rounding errors, and gives every thread some chunks.
        constexpr std::size_t longest_chunk = 128;
        const std::size_t blocks = count_blocks(plan.reduced, plan.rows);
        plan.chunk = std::min(blocks, longest_chunk);
        plan.splits = divide_up(blocks, plan.chunk);
    }
    return spec.kind != FusionKind::softmax;
}

ArrayKernel build_evaluator(const FusionSpec& spec, std::span<const ExpressionStep> steps) {
    ir::Kernel kernel = start_kernel(spec, steps);
    std::vector<std::size_t> sizes;
    for (const ExpressionStep& step : steps) {
        if (step.op.kind == ScalarOp::Kind::number) {
            sizes.push_back(size_of(step.dtype));
        }
    }
    // The function's inputs are those of the expression, and then its numbers.
    ir::Kernel function;
    ir::Builder b(function);
    lower_function(b, steps, spec.outputs() == 2, spec.inputs);
    const std::vector<Parameter> operands(kernel.parameters.begin() + 1, kernel.parameters.end());
    const auto code = std::make_shared<BlockProgram>(
        BlockProgram{spec, operands, sizes, {std::move(function), spec.inputs + sizes.size()}});
    if (spec.kind == FusionKind::reduction) {
        code->combining = build_combining(spec);
    }
    static_assert(std::is_trivially_copyable_v<EvaluatorArguments> &&
                  sizeof(EvaluatorArguments) <= max_block_bytes);
    kernel.parameters[0].size = sizeof(EvaluatorArguments);
    const auto encode = [code = code.get()](const IterationPlan& plan, std::byte* block) {
        new (block) EvaluatorArguments{code, plan};
    };
    return {std::make_unique<GeneratedKernel>(std::move(kernel), run, code), encode, {}};
}

}  // namespace weft::detail
