#include "compiler/targets/cpu/print_gang.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/ir/functions.hpp"
#include "compiler/targets/cpu/runs.hpp"
#include "compiler/targets/cpu/spelling.hpp"

namespace weft::detail::codegen {
namespace {

/// A block of at most this many plain operations costs less than a mispredicted branch around it.
constexpr std::size_t max_untested_block = 16;

class GangPrinter {
    using Op = ir::Op;

public:
    GangPrinter(const ir::Kernel& kernel, unsigned lanes, GangShapes shapes, MessageTable& messages,
                RoutineSet* routines, GangCode& code, Listing& out)
        : kernel_(kernel),
          is_vector_(lanes > 1),
          is_routine_(routines == nullptr),
          messages_(messages),
          code_(code),
          out_(out),
          shapes_(std::move(shapes)),
          values_(kernel, shapes_, out_, routines),
          ends_(match_blocks(kernel.code)) {}

    const GangValues& values() const { return values_; }

    void print(ir::Value value) {
        const ir::Instruction& in = kernel_.code[value];
        if (in.op == Op::function || in.op == Op::end_function || in.op == Op::bind) {
            return;
        }
        if (info(in.op).effect == ir::Effect::control) {
            control(value, in);
        } else if (is_access(in.op)) {
            access(value, in);
        } else {
            statement(value, in);
        }
    }

    /// Takes a value from code that was printed earlier, in place of computing it.
    void reuse(ir::Value value, const GangPrinter& earlier) {
        values_.alias(value, earlier.values_.first_lane(value));
    }

private:
    struct OpenBlock {
        ir::Value opener;
        LaneMask mask;
        /// Whether some lanes may have left the enclosing loop from inside it.
        bool has_break = false;
        bool is_jumped_out_of = false;
    };

    LaneMask mask() const { return blocks_.empty() ? LaneMask{} : blocks_.back().mask; }

    // ---- Control ----

    void control(ir::Value value, const ir::Instruction& in) {
        if (in.op == Op::break_) {
            leave_loop(value);
        } else if (in.op == Op::loop) {
            const LaneMask inner = shapes_.masked[value] ? LaneMask{value + 1} : mask();
            if (inner != mask()) {
                assign_mask(inner, mask().vector(), mask().bits());
            }
            out_.begin_loop();
            blocks_.push_back({value, inner});
        } else if (in.op == Op::end_loop) {
            blocks_.pop_back();
            out_.end_loop();
        } else if (shapes_.masked[in.op == Op::if_ ? value : blocks_.back().opener]) {
            masked_branch(value, in);
        } else if (in.op == Op::if_) {
            out_.add(fmt::format("if ({}) {{", values_.first_lane(in.operands[0])));
            blocks_.push_back({value, mask()});
        } else if (in.op == Op::else_) {
            out_.add("} else {");
        } else {
            out_.add("}");
            end_branch();
        }
    }

    void assign_mask(LaneMask target, const std::string& vector, const std::string& bits) {
        out_.assign("bools", target.vector(), vector);
        out_.assign("u32", target.bits(), bits);
    }

    /// Both sides' masks are made at the `if_`, before a `break` can change the enclosing one.
    void split_lanes(ir::Value branch) {
        const ir::Value condition = kernel_.code[branch].operands[0];
        const LaneMask taken{branch + 1};
        const LaneMask other{ends_[branch] + 1};
        if (values_.shape(condition).is_guessed()) {
            out_.assign("u32", taken.bits(),
                        fmt::format("WEFT_LIKELY({0}) ? ({1} ? {2} : 0) : {2} & bits_of({3})",
                                    values_.flag(condition), values_.first_lane(condition),
                                    mask().bits(), values_.vector(condition)));
            out_.assign("bools", taken.vector(), fmt::format("mask_of({})", taken.bits()));
        } else {
            assign_mask(taken, fmt::format("{} & {}", mask().vector(), values_.vector(condition)),
                        fmt::format("bits_of({})", taken.vector()));
        }
        assign_mask(other, fmt::format("{} ^ {}", mask().vector(), taken.vector()),
                    fmt::format("{} ^ {}", mask().bits(), taken.bits()));
    }

    bool is_worth_skipping(ir::Value opener) const {
        const auto block = std::span(kernel_.code).subspan(opener + 1, ends_[opener] - opener - 1);
        const auto is_plain = [&](const ir::Instruction& in) {
            return in.op == Op::get || in.op == Op::set || in.op == Op::break_ ||
                   (info(in.op).effect == ir::Effect::pure && has_vector_form(kernel_, in));
        };
        return block.size() > max_untested_block || !std::ranges::all_of(block, is_plain);
    }

    void masked_branch(ir::Value value, const ir::Instruction& in) {
        if (in.op == Op::if_) {
            split_lanes(value);
            blocks_.push_back({value, {}});
        } else {
            if (std::exchange(blocks_.back().is_jumped_out_of, false)) {
                out_.add(fmt::format("skip{}:;", mask().number));
            }
            out_.add("}");
        }
        if (in.op == Op::end_if) {
            end_branch();
            return;
        }
        blocks_.back().mask = {value + 1};
        out_.add(is_worth_skipping(value) ? fmt::format("if ({} != 0) {{", mask().bits()) : "{");
    }

    void end_branch() {
        const bool has_break = blocks_.back().has_break;
        blocks_.pop_back();
        if (has_break) {
            skip_if_none_left();
        }
    }

    /// Once every lane has left the loop, the rest of the block must not run.
    void skip_if_none_left() {
        OpenBlock& owner = *std::ranges::find(blocks_, mask(), &OpenBlock::mask);
        const bool is_loop = kernel_.code[owner.opener].op == Op::loop;
        owner.is_jumped_out_of = !is_loop;
        out_.add(fmt::format("if ({} == 0) {};", mask().bits(),
                             is_loop ? "break" : fmt::format("goto skip{}", mask().number)));
    }

    void leave_loop(ir::Value value) {
        auto loop = blocks_.end();
        while (kernel_.code[(--loop)->opener].op != Op::loop) {
        }
        if (loop->mask == mask()) {
            out_.add("break;");
            return;
        }
        // The innermost mask is cleared last, since the others are cleared by it.
        for (auto block = loop; block != blocks_.end(); ++block) {
            block->has_break = true;
            if (block == loop || block->mask != (block - 1)->mask) {
                assign_mask(block->mask,
                            fmt::format("{} ^ {}", block->mask.vector(), mask().vector()),
                            fmt::format("{} ^ {}", block->mask.bits(), mask().bits()));
            }
        }
        if (!closes_block(kernel_.code[value + 1].op)) {
            skip_if_none_left();
        }
    }

    // ---- Memory ----

    std::string pointer(const ir::Instruction& access, const std::string& offset) const {
        return fmt::format("{} + {}", pointer_name(kernel_, access.root), offset);
    }

    void access(ir::Value value, const ir::Instruction& in) {
        const std::string type = in.bytes < 4 ? fmt::format("u{}", 8 * in.bytes)
                                              : std::string(name(kernel_.moved_type(in)));
        const ir::Value offset = in.operands[0];
        const LaneShape shape = values_.shape(offset);
        const std::string first = pointer(in, values_.first_lane(offset));
        const std::string one = fmt::format("load<{}>({})", type, first);
        if (is_atomic(in.op)) {
            atomic(value, in);
        } else if (in.op == Op::load && is_launch_invariant(kernel_, in)) {
            const std::string name = fmt::format("k{}", value);
            ir::intern(code_.invariants, fmt::format("const auto {} = {};", name, one));
            values_.alias(value, name);
        } else if (in.op == Op::load && shape.is_uniform()) {
            values_.define(value, one);
        } else if (in.op == Op::load) {
            values_.define(value, by_gang(in, type, "", "splat(" + one + ")"));
        } else if (shape.is_uniform() && values_.shape(in.operands[1]).is_uniform()) {
            out_.add(
                fmt::format("store<{}>({}, {});", type, first, values_.first_lane(in.operands[1])));
        } else {
            out_.add(by_gang(in, type, values_.vector(in.operands[1]) + ", ", "") + ";");
        }
    }

    /// `stored` is empty for a load, and `broadcast` for a store.
    std::string by_gang(const ir::Instruction& in, const std::string& type,
                        const std::string& stored, const std::string& broadcast) const {
        const ir::Value offset = in.operands[0];
        const LaneShape shape = values_.shape(offset);
        const std::string first = pointer(in, values_.first_lane(offset));
        const std::string_view verb = info(in.op).name;
        std::string anywhere = fmt::format(
            "{}<{}>({}, {}, {}{})", stored.empty() ? "gather" : "scatter", type,
            pointer_name(kernel_, in.root), values_.vector(offset), stored, mask().bits());
        if (shape.is_varying()) {
            return anywhere;
        }
        std::string regular = broadcast;
        if (shape.stride == in.bytes) {
            regular = fmt::format("{}_run<{}>({}, {}{}, {})", verb, type, first, stored,
                                  mask().vector(), mask().bits());
        } else if (shape.stride != 0 || broadcast.empty()) {
            regular = fmt::format("{}_strided<{}>({}, {}, {}{})", verb, type, first, shape.stride,
                                  stored, mask().bits());
        }
        return shape.is_exact() ? regular
                                : fmt::format("WEFT_LIKELY({}) ? {} : {}", values_.flag(offset),
                                              regular, anywhere);
    }

    void atomic(ir::Value value, const ir::Instruction& in) {
        const auto operand = [&](std::size_t i) { return values_.one_lane(in.operands.at(i)); };
        const Parameter* parameter = kernel_.parameter_of(in.root);
        const bool is_shared = parameter != nullptr && parameter->is_buffer();
        const char* const prefix = is_shared ? "atomic_" : "";
        const std::string place = pointer(in, operand(0));
        const ir::Instruction& change = kernel_.code[in.operands[1]];
        std::string call;
        if (in.op == Op::compare_exchange) {
            call = fmt::format("{}compare_exchange({}, {}, {})", prefix, place, operand(1),
                               operand(2));
        } else if (in.mode_as<ir::Atomic>() == ir::Atomic::add && change.op == Op::constant &&
                   change.immediate == 0) {
            call = fmt::format("{}load<{}>({})", prefix, name(in.type), place);
        } else {
            call = fmt::format("{}update<Update({})>({}, {})", prefix, in.mode, place, operand(1));
        }
        if (is_vector_) {
            values_.for_each_lane(value, call, mask());
        } else {
            values_.define(value, call);
            out_.add(fmt::format("static_cast<void>({});", values_.first_lane(value)));
        }
    }

    // ---- Calls ----

    std::string all_lanes(ir::Value value) const {
        return is_vector_ ? values_.vector(value) : values_.first_lane(value);
    }

    void call(ir::Value value, const ir::Instruction& in) {
        const ir::CallSite site = call_site(kernel_, in);
        const std::uint64_t number = kernel_.code[site.function].immediate;
        std::string arguments =
            fmt::format("work, fault, state, {}, results{}",
                        kernel_.cooperative ? "gang, place, first_thread" : "row, x", value);
        for (const ir::Value argument : site.arguments) {
            arguments += ", " + all_lanes(argument);
        }
        if (is_vector_) {
            arguments += fmt::format(", {}, {}", mask().vector(), mask().bits());
        }
        out_.declare_variable(fmt::format("Results{}", number), fmt::format("results{}", value));
        out_.add(fmt::format("function{}({});", number, arguments));
        out_.add("if (fault.message != nullptr) return;");
    }

    // ---- The rest ----

    std::string builtin(const ir::Instruction& in) const {
        const std::uint64_t axis = in.immediate;
        const auto position = [&](std::uint64_t along) {
            constexpr std::array in_row{"x", "row.y", "row.z"};
            return kernel_.cooperative
                       ? fmt::format("(place.along[{0}] * work.tile[{0}] + gang.position[{0}])",
                                     along)
                       : in_row.at(along);
        };
        switch (in.mode_as<ir::Builtin>()) {
        case ir::Builtin::extent: return fmt::format("u64(work.extents[{}])", axis);
        case ir::Builtin::position: return position(axis);
        case ir::Builtin::index:
            return kernel_.cooperative
                       ? fmt::format("({} + work.extents[0] * ({} + work.extents[1] * {}))",
                                     position(0), position(1), position(2))
                       : "(row.start + x)";
        case ir::Builtin::tile_extent: return fmt::format("u32(work.tile[{}])", axis);
        case ir::Builtin::tile_position: return fmt::format("place.along[{}]", axis);
        case ir::Builtin::local_index: return "gang.local_index";
        case ir::Builtin::local_column: return "gang.position[0]";
        case ir::Builtin::local_row: return "gang.row";
        case ir::Builtin::opaque_zero: return "work.zero";
        default: return "0u";
        }
    }

    std::uint32_t message(const ir::Message& message) {
        return ir::intern(
            messages_, fmt::format("{{{}, {}, {}}}", ir::string_literal(message.text),
                                   ir::string_literal(describe_location(kernel_, message.location)),
                                   message.element_size));
    }

    /// Ends the share with a fault in the first of some lanes.
    std::string stop(std::uint32_t message, const std::string& lanes,
                     std::span<const ir::Value> details) const {
        std::string arguments =
            kernel_.cooperative ? "first_thread + gang.local_index" : "row.start + x";
        arguments += is_vector_ ? " + lane" : "";
        for (const ir::Value detail : details) {
            arguments += ", " + values_.one_lane(detail);
        }
        const std::string call =
            fmt::format("return stop(fault, messages[{}], {});", message, arguments);
        return is_vector_ ? fmt::format("{{ const u32 lane = first_lane({}); {} }}", lanes, call)
                          : call;
    }

    void barrier(const ir::Instruction& in) {
        code_.barriers.push_back(message(
            {.text =
                 "only part of the tile reaches this sync() or collective; this thread skips it",
             .location = in.location}));
        if (mask() != LaneMask{}) {
            out_.add(fmt::format("if ({} != b0) {}", mask().bits(),
                                 stop(code_.barriers.back(), mask().bits() + " ^ b0", {})));
        }
        out_.add(fmt::format("reached = {};", code_.barriers.size()));
        out_.add("goto pause;");
        out_.mark_barrier();
        out_.add(fmt::format("resume{}:;", code_.barriers.size()));
    }

    /// A `print` is followed at once by its arguments.
    void print_text(const ir::Instruction& in) {
        if (in.op == Op::print_argument) {
            printed_.push_back(values_.first_lane(in.operands[1]));
        }
        const ir::Instruction& call = in.op == Op::print ? in : kernel_.code[in.operands[0]];
        if (printed_.size() == kernel_.messages[call.immediate].arguments) {
            std::string words;
            for (const std::string& word : std::exchange(printed_, {})) {
                words += word + ", ";
            }
            out_.add(fmt::format(
                "{{ const u64 words[] = {{{}0}}; work.print(work.kernel, {}, words); }}", words,
                call.immediate));
        }
    }

    void statement(ir::Value value, const ir::Instruction& in) {
        switch (in.op) {
        case Op::constant: values_.alias(value, spell_constant(in.type, in.immediate)); break;
        case Op::builtin: values_.alias(value, builtin(in)); break;
        case Op::input: values_.alias(value, "input"); break;
        case Op::output:
            out_.add(is_routine_ ? fmt::format("return {};", all_lanes(in.operands[0]))
                                 : fmt::format("outputs.output{} = {};", in.immediate,
                                               all_lanes(in.operands[0])));
            break;
        case Op::parameter: values_.alias(value, fmt::format("parameter{}", value)); break;
        case Op::call: call(value, in); break;
        case Op::result:
            values_.define(value, fmt::format("results{}.output{}", in.operands[0], in.immediate));
            break;
        case Op::count: {
            const std::uint32_t number = kernel_.roots[in.root].index;
            ir::intern(code_.invariants,
                       fmt::format("const u64 count{0} = work.counts[{0}];", number));
            values_.alias(value, fmt::format("count{}", number));
            break;
        }
        case Op::address:
            values_.alias(value,
                          fmt::format("reinterpret_cast<u64>({})", pointer_name(kernel_, in.root)));
            break;
        case Op::get: values_.get(value); break;
        case Op::set: values_.set(value, mask()); break;
        case Op::fence: break;
        case Op::barrier: barrier(in); break;
        case Op::fault:
            out_.add(stop(message(kernel_.messages[in.immediate]), mask().bits(), in.inputs()));
            break;
        case Op::print:
        case Op::print_argument: print_text(in); break;
        default: values_.compute(value, mask());
        }
    }

    const ir::Kernel& kernel_;
    bool is_vector_;
    bool is_routine_;
    MessageTable& messages_;
    GangCode& code_;
    Listing& out_;
    GangShapes shapes_;
    GangValues values_;
    std::vector<std::size_t> ends_;
    std::vector<OpenBlock> blocks_;
    std::vector<std::string> printed_;
};

}  // namespace

std::string pointer_name(const ir::Kernel& kernel, std::uint32_t root) {
    switch (kernel.roots[root].kind) {
    case ir::RootKind::argument: return fmt::format("argument{}", kernel.roots[root].index);
    case ir::RootKind::table: return fmt::format("table{}", root);
    case ir::RootKind::scratch: return fmt::format("scratch{}", root);
    default: return fmt::format("{}local{}", kernel.cooperative ? "state." : "", root);
    }
}

GangCode print_gang(const ir::Kernel& kernel, unsigned lanes, MessageTable& messages,
                    RoutineSet* routines) {
    GangCode code;
    const auto printer = [&](const GangShapes& shapes, Listing& out) {
        return GangPrinter(kernel, lanes, shapes, messages, routines, code, out);
    };
    const auto size = static_cast<ir::Value>(kernel.code.size());
    const GangShapes shapes = find_shapes(kernel, lanes);
    GangPrinter general = printer(shapes, code.listing);
    for (ir::Value value = 0; value < size; ++value) {
        general.print(value);
    }
    const std::optional<RunPlan> plan = plan_runs(kernel, shapes);
    if (!plan) {
        return code;
    }
    Listing& out = code.run.emplace();
    GangPrinter ahead = printer(shapes, out);
    std::vector<std::string> flags;
    for (ir::Value value = 0; value < size; ++value) {
        if (plan->is_known_ahead[value]) {
            ahead.print(value);
        }
        if (plan->is_assumed[value]) {
            ir::intern(flags, ahead.values().flag(value));
        }
    }
    out.add(fmt::format("if ({}) {{", fmt::join(flags, " & ")));
    out.add("constexpr i64 reach = lanes - 1;");
    out.add("constexpr u32 b0 = all_lanes;");
    out.add("const bools m0 = splat(true);");
    out.add("for (const u64 end = x + length; x < end; x += lanes) {");
    GangPrinter lean = printer(find_shapes(kernel, lanes, plan->is_assumed), out);
    for (ir::Value value = 0; value < size; ++value) {
        const bool is_fixed =
            plan->is_known_ahead[value] && lean.values().shape(value).is_uniform();
        is_fixed ? lean.reuse(value, ahead) : lean.print(value);
    }
    out.add("}");
    out.add("break;");
    out.add("}");
    return code;
}

}  // namespace weft::detail::codegen
