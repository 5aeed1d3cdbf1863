// Cuts a kernel with very many branches into functions of a few hundred instructions. Compilers
// take time that grows with the square of a function's branches, or worse, but only in step with
// the number of functions. A call costs little beside so much work.

#include <map>
#include <utility>

#include "compiler/ir/functions.hpp"
#include "compiler/passes/passes.hpp"

namespace weft::detail::ir {
namespace {

/// In instructions. Longer pieces build more slowly, and shorter ones pass more values.
constexpr std::size_t best_piece_size = 300;

/// Whether each function can compute the value for itself.
bool is_everywhere(const Instruction& in) {
    return info(in.op).effect == Effect::pure && in.inputs().empty();
}

class CodeOutliner {
public:
    /// Pieces come out from a quarter of `piece_size` to three times that.
    CodeOutliner(Kernel& kernel, std::size_t piece_size)
        : piece_size_(piece_size),
          code_(std::exchange(kernel.code, {})),
          ends_(match_blocks(code_)),
          b_(kernel),
          values_(code_.size(), no_value),
          last_uses_(code_.size()),
          reaches_(kernel.variables.size(), {no_value, 0}) {
        for (Value i = 0; const Instruction& in : code_) {
            for (const Value operand : in.inputs()) {
                last_uses_[operand] = i;
            }
            if (in.op == Op::get || in.op == Op::set) {
                reaches_[in.immediate] = {std::min(reaches_[in.immediate].first, i), i};
            }
            ++i;
        }
    }

    // Each piece is defined just ahead of the function, or the kernel's own code, that it was in.
    void run() {
        Value done = 0;
        for (Value i = 0; i < code_.size(); ++i) {
            if (code_[i].op == Op::function) {
                copy(std::exchange(done, past(i)), i);
                cut(i + 1, done - 1);
                copy(i, done);
            }
        }
        cut(done, static_cast<Value>(code_.size()));
        copy(done, static_cast<Value>(code_.size()));
    }

private:
    /// A run of statements, and what passes into it and out of it.
    struct Piece {
        Value end = 0;
        Value function = no_value;
        std::vector<Value> arguments;
        std::vector<Value> results;
        /// Those that the code outside uses too. They follow the arguments, and the results.
        std::vector<Variable> variables;
    };

    Value past(Value statement) const {
        const std::size_t end = opens_block(code_[statement].op) ? ends_[statement] : statement;
        return static_cast<Value>((code_[end].op == Op::else_ ? ends_[end] : end) + 1);
    }

    bool can_move(Value statement) const {
        int loops = 0;
        return past(statement) - statement <= 2 * piece_size_ &&
               std::all_of(
                   &code_[statement], code_.data() + past(statement), [&](const Instruction& in) {
                       loops += (in.op == Op::loop ? 1 : 0) - (in.op == Op::end_loop ? 1 : 0);
                       return !is_convergent(in.op) && in.op != Op::parameter &&
                              in.op != Op::output && (in.op != Op::break_ || loops > 0);
                   });
    }

    /// The instructions of a call, or of a `printf`, stay together.
    bool can_start_piece(Value statement) const {
        constexpr std::array followers{Op::bind, Op::call, Op::result, Op::print_argument,
                                       Op::constant};
        return std::ranges::count(followers, code_[statement].op) == 0;
    }

    /// Defines the pieces of a block.
    void cut(Value begin, Value end) {
        const auto finish_piece = [&](Value stop) {
            if (stop - begin >= piece_size_ / 4) {
                define_piece(begin, stop);
            }
            begin = stop;
        };
        for (Value i = begin; i < end; i = past(i)) {
            if (!can_move(i)) {
                finish_piece(i);
                for (std::size_t side = i; opens_block(code_[side].op); side = ends_[side]) {
                    cut(static_cast<Value>(side + 1), static_cast<Value>(ends_[side]));
                }
                begin = past(i);
            } else if (i - begin >= piece_size_ && can_start_piece(i)) {
                finish_piece(i);
            }
        }
        finish_piece(end);
    }

    Piece describe_piece(Value begin, Value end) const {
        Piece piece{.end = end};
        for (Value i = begin; i < end; ++i) {
            const Instruction& in = code_[i];
            for (const Value operand : in.inputs()) {
                if (operand < begin && is_data(code_[operand].type) &&
                    !is_everywhere(code_[operand])) {
                    intern(piece.arguments, operand);
                }
            }
            if (last_uses_[i] >= end && !is_everywhere(in)) {
                piece.results.push_back(i);
            }
            if ((in.op == Op::get || in.op == Op::set) &&
                (reaches_[in.immediate].first < begin || reaches_[in.immediate].second >= end)) {
                intern(piece.variables, static_cast<Variable>(in.immediate));
            }
        }
        return piece;
    }

    void define_piece(Value begin, Value end) {
        Piece piece = describe_piece(begin, end);
        std::vector<Type> types;
        types.reserve(piece.arguments.size() + piece.variables.size());
        for (const Value argument : piece.arguments) {
            types.push_back(code_[argument].type);
        }
        for (const Variable variable : piece.variables) {
            types.push_back(b_.kernel().variables[variable]);
        }
        piece.function = define_function(b_, types, [&](std::span<const Value> parameters) {
            std::vector<Value> outside;
            outside.reserve(piece.arguments.size());
            auto parameter = parameters.begin();
            for (const Value argument : piece.arguments) {
                outside.push_back(std::exchange(values_[argument], *parameter++));
            }
            for (const Variable variable : piece.variables) {
                renamed_[variable] = b_.variable_from(*parameter++);
            }
            copy(begin, end);
            std::vector<Value> results = operands(piece.results);
            for (const Variable variable : piece.variables) {
                results.push_back(b_.get(renamed_[variable]));
            }
            renamed_.clear();
            for (std::size_t i = 0; i < outside.size(); ++i) {
                values_[piece.arguments[i]] = outside[i];
            }
            return results;
        });
        pieces_[begin] = std::move(piece);
    }

    void call_piece(const Piece& piece) {
        std::vector<Value> arguments = operands(piece.arguments);
        for (const Variable variable : piece.variables) {
            arguments.push_back(b_.get(variable));
        }
        const std::vector<Value> results = call_function(b_, piece.function, arguments);
        auto result = results.begin();
        for (const Value value : piece.results) {
            values_[value] = *result++;
        }
        for (const Variable variable : piece.variables) {
            b_.set(variable, *result++);
        }
    }

    std::vector<Value> operands(std::span<const Value> originals) {
        std::vector<Value> values;
        for (const Value value : originals) {
            values.push_back(is_everywhere(code_[value]) ? b_.emit(code_[value]) : values_[value]);
        }
        return values;
    }

    void copy(Value begin, Value end) {
        for (Value i = begin; i < end; ++i) {
            Instruction in = code_[i];
            b_.set_location(in.location);
            if (const auto piece = pieces_.find(i); piece != pieces_.end()) {
                call_piece(piece->second);
                i = piece->second.end - 1;
                continue;
            }
            std::ranges::copy(operands(in.inputs()), in.operands.begin());
            if ((in.op == Op::get || in.op == Op::set) && renamed_.contains(in.immediate)) {
                in.immediate = renamed_[in.immediate];
            }
            values_[i] = b_.emit(in);
        }
    }

    std::size_t piece_size_;
    std::vector<Instruction> code_;
    std::vector<std::size_t> ends_;
    Builder b_;
    std::vector<Value> values_;
    std::vector<Value> last_uses_;
    /// For each variable, the first and the last instruction that uses it.
    std::vector<std::pair<Value, Value>> reaches_;
    /// By their first instructions.
    std::map<Value, Piece> pieces_;
    /// The variables of the piece that is being defined, for those that it is passed.
    std::map<std::uint64_t, Variable> renamed_;
};

}  // namespace

void outline_long_code(Kernel& kernel, std::ptrdiff_t max_branches) {
    // Weft's own kernels, and its parts of a user's, are tuned as they stand.
    const auto is_users_branch = [&](const Instruction& in) {
        return in.op == Op::if_ && kernel.guarded && !kernel.locations[in.location].trusted;
    };
    if (std::ranges::count_if(kernel.code, is_users_branch) > max_branches) {
        // A branch takes at least four instructions, so such a piece is within the limit itself.
        CodeOutliner(kernel, std::min<std::size_t>(best_piece_size, 4 * max_branches)).run();
        remove_dead_code(kernel);
    }
}

}  // namespace weft::detail::ir
