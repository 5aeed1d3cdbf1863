#include "compiler/passes/matrices/emission/copy_engine.hpp"

#include "compiler/passes/matrices/planning/helpers.hpp"
#include "compiler/passes/matrices/planning/lookahead.hpp"

namespace weft::detail::ir {
namespace {

constexpr unsigned barrier_bytes = 8;
constexpr unsigned registers_per_unit = 65536;
/// One helper would do, but registers change hands only among groups of this many threads.
constexpr unsigned group_threads = 128;
constexpr unsigned helper_registers = 32;
constexpr unsigned most_registers = 232;

void emit(Builder& b, Op op, Value barrier, Value second) {
    b.emit({.op = op, .operands = operands_of(barrier, second)});
}

Value address_of(Builder& b, std::uint32_t root) {
    return b.emit({.op = Op::shared_address, .type = Type::u32, .root = root});
}

void in_one_thread(const FragmentBuilder& f, unsigned subgroup, const std::function<void()>& body) {
    f.b.when(f.b.op_with(Op::eq, f.subgroup, subgroup),
             [&] { f.b.when(f.b.emit({.op = Op::elect, .type = Type::boolean}), body); });
}

TensorMapSource describe(const Kernel& kernel, Value load, const StagedLoad& staged) {
    const Instruction& in = kernel.code[load];
    const Instruction& across = kernel.code[in.operands[staged.facts.is_column_major ? 2 : 1]];
    const Instruction& along = kernel.code[in.operands[staged.facts.is_column_major ? 1 : 2]];
    return {kernel.roots[in.root].index,
            staged.shape.element_bytes(),
            {staged.shape.panel_width(), staged.shape.stored.rows},
            {kernel, std::array{along.operands[1], across.operands[1], across.operands[0]}}};
}

}  // namespace

std::pair<Value, Value> Channel::advance(Builder& b) const {
    const Value now = b.get(cursor);
    const Value next = b.op_with(Op::add, now, 1);
    const Value wraps = b.op_with(Op::eq, next, std::uint64_t{2} * stages);
    b.set(cursor, b.select(wraps, b.u32(0), next));
    const Value is_early = b.op_with(Op::ult, now, stages);
    const Value stage = b.select(is_early, now, b.op_with(Op::sub, now, stages));
    return {stage, b.resize(b.invert(is_early), Type::u32)};
}

Value Channel::full(Builder& b, Value stage) const {
    return b.op(Op::add, barriers, b.op_with(Op::mul, stage, barrier_bytes));
}

Value Channel::empty(Builder& b, Value stage) const {
    return full(b, b.op_with(Op::add, stage, stages));
}

CopyEngine::CopyEngine(const RingContext& context, DeviceProgram& program)
    : context_(context), b_(context.f.b), plan_(context.f.plan) {
    for (const auto& [loop, ring] : plan_.rings) {
        if (ring.copy == CopyMethod::copy_engine) {
            form_channels(loop);
        }
    }
    for (const Value load : plan_.engine_loads()) {
        if (!factors_.contains(load)) {
            factors_.emplace(load, allocate_stages(b_, plan_.loads.at(load), 1));
            channels_[load].push_back({{load}});
        }
    }
    initialize_barriers();
    program.helper_threads = trades_registers() ? group_threads : plan_.subgroup_size;
    program.resident_tiles = plan_.wants_two_tiles ? 2 : 1;

    const unsigned subgroups = plan_.layout.threads() / plan_.subgroup_size;
    const Value is_helper = b_.invert(b_.op_with(Op::ult, context.f.subgroup, subgroups));
    b_.emit({.op = Op::if_, .operands = operands_of(is_helper)});
    share_registers(true);
    in_one_thread(context.f, subgroups, [&] { run_helpers(program.tensor_maps); });
    b_.emit({.op = Op::else_});
    share_registers(false);
}

void CopyEngine::finish() const { b_.emit({.op = Op::end_if}); }

StagedFactor CopyEngine::await(Value load) const {
    const Value zero = b_.u32(0);
    emit(b_, Op::wait_barrier, channels_.at(load).front().full(b_, zero), zero);
    return factors_.at(load);
}

std::unique_ptr<Ring> CopyEngine::make_ring(Value loop) const {
    return make_engine_ring(context_, loop, channels_.at(loop), factors_);
}

void CopyEngine::form_channels(Value loop) {
    const Kernel& source = context_.source;
    const RingPlan& ring = plan_.rings.at(loop);
    const std::vector<std::size_t> ends = match_blocks(source.code);
    std::vector<Channel>& channels = channels_[loop];
    for (const Value load : ring.loads) {
        factors_.emplace(load, allocate_stages(b_, plan_.loads.at(load), ring.stages));
        std::set<Value> forms{load};
        Value first = no_value;
        Value last = load;
        for_statements(source, ends, loop, [&](Value begin, Value end) {
            for (Value i = begin; i < end; ++i) {
                const bool reads = std::ranges::any_of(source.code[i].inputs(), [&](Value operand) {
                    return forms.contains(operand);
                });
                if (reads && source.code[i].op == Op::matrix_transpose) {
                    forms.insert(i);
                } else if (reads) {
                    first = std::min(first, begin);
                    last = end - 1;
                }
            }
        });
        // The helpers start a channel's copies at its last load, so none may be read before that.
        if (channels.empty() || channels.back().last_reader != last ||
            channels.back().first_reader < load) {
            channels.push_back({.stages = ring.stages, .last_reader = last});
        }
        channels.back().loads.push_back(load);
        channels.back().first_reader = std::min(channels.back().first_reader, first);
    }
}

void CopyEngine::initialize_barriers() {
    for (auto& [place, channels] : channels_) {
        for (Channel& channel : channels) {
            const Root barriers{.kind = RootKind::scratch,
                                .size = std::uint64_t{barrier_bytes} * (2 * channel.stages + 1),
                                .alignment = barrier_bytes};
            channel.barriers = address_of(b_, b_.add_root(barriers));
            channel.cursor = b_.variable_from(b_.u32(0));
        }
    }
    const unsigned subgroups = plan_.layout.threads() / plan_.subgroup_size;
    in_one_thread(context_.f, 0, [&] {
        for (const auto& [place, channels] : channels_) {
            for (const Channel& channel : channels) {
                for (unsigned i = 0; i <= 2 * channel.stages; ++i) {
                    const Value barrier = channel.full(b_, b_.u32(i));
                    emit(b_, Op::init_barrier, barrier, b_.u32(i < channel.stages ? 1 : subgroups));
                }
            }
        }
        b_.emit({.op = Op::fence_copies});
    });
    b_.emit({.op = Op::meet_helpers});
}

unsigned CopyEngine::first_registers() const {
    const unsigned tiles = plan_.wants_two_tiles ? 2 : 1;
    return registers_per_unit / tiles / (plan_.layout.threads() + group_threads) / 8 * 8;
}

bool CopyEngine::trades_registers() const {
    // The assembler refuses a `wgmma` that would not fit the registers that a thread starts with.
    const auto fits = [&](Value product) {
        return attributes_of(context_.source.code[product]).columns / 2U + 32 <= first_registers();
    };
    return first_registers() < most_registers && std::ranges::all_of(plan_.by_wgmma, fits);
}

void CopyEngine::share_registers(bool is_helper) const {
    if (trades_registers()) {
        const unsigned given = (first_registers() - helper_registers) * group_threads;
        const unsigned claimed = (first_registers() + given / plan_.layout.threads()) / 8 * 8;
        b_.emit({.op = is_helper ? Op::release_registers : Op::claim_registers,
                 .immediate = is_helper ? helper_registers : std::min(claimed, most_registers)});
    }
}

void CopyEngine::run_helpers(std::vector<TensorMapSource>& maps) const {
    const Kernel& source = context_.source;
    const std::vector<bool> slice = slice_for(source, plan_.engine_loads());
    std::map<Value, const Channel*> started_at;
    for (const auto& [place, channels] : channels_) {
        for (const Channel& channel : channels) {
            started_at.emplace(channel.loads.back(), &channel);
        }
    }
    std::vector<Value> values(source.code.size(), no_value);
    for (Value i = 0; i < source.code.size(); ++i) {
        Instruction in = source.code[i];
        b_.set_location(in.location);
        if (started_at.contains(i)) {
            start_copies(*started_at.at(i), values, maps);
        } else if (slice[i] && !is_matrix_op(in.op)) {
            in.mode = in.op == Op::loop ? static_cast<std::uint8_t>(Unroll::never) : in.mode;
            values[i] = b_.emit(remapped(in, values));
        }
    }
}

void CopyEngine::start_copies(const Channel& channel, std::span<const Value> values,
                              std::vector<TensorMapSource>& maps) const {
    const Kernel& source = context_.source;
    const auto [stage, parity] = channel.advance(b_);
    // In the first lap this passes at once.
    const Value empty = channel.empty(b_, stage);
    emit(b_, Op::wait_barrier, empty, b_.op_with(Op::bit_xor, parity, 1));
    unsigned bytes = 0;
    for (const Value load : channel.loads) {
        const MatrixAttributes type = factors_.at(load).stored;
        bytes += type.rows * type.columns * size_of(type.element);
    }
    const Value full = channel.full(b_, stage);
    emit(b_, Op::expect_bytes, full, b_.u32(bytes));
    for (const Value load : channel.loads) {
        const StagedFactor to = factors_.at(load).in_stage(b_, stage);
        const ViewWindow window(context_.f, source, source.code[load],
                                [&](Value value) { return values[value]; });
        const ViewWindow from = to.is_transposed ? window.transposed() : window;
        const Value start = b_.op(Op::add, address_of(b_, to.root), to.start);
        for (unsigned panel = 0; panel < to.stored.columns / to.panel_width(); ++panel) {
            const Value target =
                b_.op_with(Op::add, start, std::uint64_t{panel} * to.panel_bytes());
            b_.emit({.op = Op::copy_tensor,
                     .operands = operands_of(full, target,
                                             from.tensor_coordinates(panel * to.panel_width())),
                     .immediate = maps.size()});
        }
        maps.push_back(describe(source, load, plan_.loads.at(load)));
    }
}

}  // namespace weft::detail::ir
