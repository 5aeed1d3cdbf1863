#include <utility>

#include "ir/builder.hpp"
#include "ir/passes/passes.hpp"
#include "ir/passes/short_loops.hpp"

namespace weft::detail::ir {
namespace {

/// The most instructions that one loop may become.
constexpr std::size_t max_unrolled_size = 2048;

class Unroller {
public:
    explicit Unroller(Kernel& kernel)
        : code_(std::exchange(kernel.code, {})),
          ends_(match_blocks(code_)),
          b_(kernel),
          values_(code_.size(), no_value) {}

    void run() { copy(0, code_.size()); }

private:
    void copy(std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) {
            Instruction in = code_[i];
            if (in.op == Op::loop && unroll(static_cast<Value>(i))) {
                i = ends_[i];
                continue;
            }
            for (Value& operand : in.operands) {
                operand = operand == no_value ? no_value : values_[operand];
            }
            b_.set_location(in.location);
            values_[i] = b_.emit(in);
        }
    }

    /// An innermost loop with one exit, which indexes tile memory between two barriers.
    bool is_candidate(Value loop) const {
        bool indexes = false;
        int exits = 0;
        for (const Instruction& in : std::span(code_).first(ends_[loop]).subspan(loop + 1)) {
            if (in.op == Op::loop || in.op == Op::barrier) {
                return false;
            }
            exits += in.op == Op::break_ ? 1 : 0;
            indexes |= is_access(in.op) && b_.kernel().roots[in.root].kind == RootKind::tile;
        }
        return indexes && exits == 1 && code_[loop].mode_as<Unroll>() != Unroll::never;
    }

    bool unroll(Value loop) {
        const std::optional<ShortLoop> found =
            is_candidate(loop) ? bound_short_loop(b_, code_, ends_, loop) : std::nullopt;
        if (!found || found->may_end_sooner || code_[ends_[found->exit]].op != Op::end_if ||
            (found->iterations + 1) * (ends_[loop] - loop) > max_unrolled_size) {
            return false;
        }
        const std::size_t exit_end = ends_[found->exit];
        for (std::size_t done = 0; done < found->iterations; ++done) {
            copy(loop + 1, found->exit);
            copy(exit_end + 1, ends_[loop]);
        }
        copy(loop + 1, found->exit);
        copy(found->exit + 1, exit_end - 1);
        return true;
    }

    std::vector<Instruction> code_;
    std::vector<std::size_t> ends_;
    Builder b_;
    std::vector<Value> values_;
};

}  // namespace

void unroll_loops(Kernel& kernel) { Unroller(kernel).run(); }

}  // namespace weft::detail::ir
