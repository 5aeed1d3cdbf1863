#include "compiler/ir/builder.hpp"

#include <bit>
#include <utility>

namespace weft::detail::ir {
namespace {

Type result_type(Op op, Type first, Type second) {
    switch (op) {
    case Op::select: return second;
    case Op::to_bits: return integer_for(size_of(first));
    case Op::from_bits: return first == Type::u64 ? Type::f64 : Type::f32;
    default: return fixed_type(info(op).result[0]).value_or(first);
    }
}

Instruction access(Op op, Type type, unsigned bytes, const Address& address, Value a = no_value,
                   Value b = no_value) {
    return {.op = op,
            .type = type,
            .bytes = static_cast<std::uint8_t>(bytes),
            .alignment = static_cast<std::uint8_t>(std::min(address.alignment, bytes)),
            .root = address.root,
            .operands = operands_of(address.offset, a, b)};
}

}  // namespace

std::size_t Builder::Hash::operator()(const Instruction& instruction) const {
    std::size_t hash = static_cast<std::size_t>(instruction.op) + 257 * instruction.immediate;
    for (const Value operand : instruction.operands) {
        hash = hash * 1000003 + operand;
    }
    return hash;
}

std::optional<std::uint64_t> Builder::constant_of(Value value) const {
    const Instruction& instruction = kernel_->code[value];
    return instruction.op == Op::constant ? std::optional(instruction.immediate) : std::nullopt;
}

Value Builder::append(Instruction instruction) {
    instruction.location = location_;
    bounds_.push_back(bound_of(instruction));
    kernel_->code.push_back(instruction);
    return static_cast<Value>(kernel_->code.size() - 1);
}

void Builder::track_blocks(Op op) {
    const auto start = static_cast<Value>(kernel_->code.size() + 1);
    if (closes_block(op)) {
        for (const Instruction& instruction : scopes_.back().computed) {
            computed_.erase(instruction);
        }
        scopes_.pop_back();
    }
    if (opens_block(op)) {
        const bool is_region = op == Op::loop || op == Op::function;
        scopes_.push_back(
            {.start = start, .region_start = is_region ? start : scopes_.back().region_start});
    }
    if (op == Op::function || op == Op::end_function) {
        function_start_ = op == Op::function ? start : no_value;
    }
}

Builder::VariableState& Builder::state_of(const Instruction& access) {
    variables_.resize(std::max<std::size_t>(variables_.size(), access.immediate + 1));
    return variables_[access.immediate];
}

// Stale contents are dropped only here, so that opening and closing a block costs nothing for each
// variable.
Value Builder::read(const Instruction& get) {
    auto& [contents, first_assigner] = state_of(get);
    const auto is_out_of_scope = [&](const Content& content) {
        return content.depth > scopes_.size() || content.seen_at < scopes_[content.depth - 1].start;
    };
    while (!contents.empty() && is_out_of_scope(contents.back())) {
        contents.pop_back();
    }
    const bool calls_may_assign = first_assigner < function_start_;
    const Value known_from =
        std::max(scopes_.back().region_start, calls_may_assign ? last_call_ : 0);
    if (contents.empty() || contents.back().seen_at < known_from) {
        const Value value = append(get);
        contents.push_back({value, value, scopes_.size()});
    }
    return contents.back().value;
}

Value Builder::assign(const Instruction& set) {
    const Value place = append(set);
    VariableState& state = state_of(set);
    state.contents.assign(1, {set.operands[0], place, scopes_.size()});
    state.first_assigner = std::min(state.first_assigner, function_start_);
    return place;
}

Value Builder::emit(Instruction instruction) {
    const Op op = instruction.op;
    instruction.location = 0;
    if (info(op).effect == Effect::pure) {
        if (const auto found = computed_.find(instruction); found != computed_.end()) {
            return found->second;
        }
        const std::optional<Value> simpler = fold(instruction);
        const Value value = simpler ? *simpler : append(instruction);
        computed_.emplace(instruction, value);
        scopes_.back().computed.push_back(instruction);
        return value;
    }
    if (op == Op::get || op == Op::set) {
        return op == Op::get ? read(instruction) : assign(instruction);
    }
    track_blocks(op);
    const Value value = append(instruction);
    last_call_ = op == Op::call ? value : last_call_;
    return value;
}

Value Builder::constant(Type type, std::uint64_t bits) {
    if (is_vector(type)) {
        const Value lane = u32(bits);
        const Value upper = type == Type::u32x4 ? lane : no_value;
        return emit({.op = Op::pack, .type = type, .operands = {lane, lane, upper, upper}});
    }
    return emit({.op = Op::constant, .type = type, .immediate = bits & low_bits(bits_of(type))});
}

Value Builder::real(Type type, double value) {
    return constant(type, type == Type::f64
                              ? std::bit_cast<std::uint64_t>(value)
                              : std::bit_cast<std::uint32_t>(static_cast<float>(value)));
}

Value Builder::builtin(Builtin which, unsigned axis) {
    return emit({.op = Op::builtin,
                 .type = type_of(which),
                 .mode = static_cast<std::uint8_t>(which),
                 .immediate = axis});
}

Value Builder::op(Op op, Value a, Value b, Value c) {
    const Type result = result_type(op, type(a), b == no_value ? Type::none : type(b));
    return emit({.op = op, .type = result, .operands = operands_of(a, b, c)});
}

Value Builder::op_with(Op op, Value a, std::uint64_t b) {
    return this->op(op, a, constant(fixed_type(info(op).operands[1]).value_or(type(a)), b));
}

Value Builder::convert(Op op, Type type, Value value) {
    return emit({.op = op, .type = type, .operands = operands_of(value)});
}

Value Builder::math(MathFunction function, Value a, Value b) {
    return emit({.op = Op::math,
                 .type = type(a),
                 .mode = static_cast<std::uint8_t>(function),
                 .operands = operands_of(a, b)});
}

Value Builder::resize(Value value, Type type) {
    if (this->type(value) == Type::boolean) {
        const Value one = constant(type, 1);
        return select(value, one, constant(type, 0));
    }
    return this->type(value) == type ? value : op(type == Type::u64 ? Op::zext : Op::trunc, value);
}

Value Builder::reinterpret(Value value, Type type) {
    if (this->type(value) == type) {
        return value;
    }
    return op(is_float(type) ? Op::from_bits : Op::to_bits, value);
}

Variable Builder::variable(Type type) {
    kernel_->variables.push_back(type);
    return static_cast<Variable>(kernel_->variables.size() - 1);
}

Variable Builder::variable_from(Value initial) {
    const Variable created = variable(type(initial));
    set(created, initial);
    return created;
}

Value Builder::get(Variable variable) {
    return emit({.op = Op::get, .type = kernel_->variables[variable], .immediate = variable});
}

void Builder::set(Variable variable, Value value) {
    emit({.op = Op::set, .operands = operands_of(value), .immediate = variable});
}

std::uint32_t Builder::add_root(Root root) {
    kernel_->roots.push_back(std::move(root));
    return static_cast<std::uint32_t>(kernel_->roots.size() - 1);
}

Value Builder::load(Type type, unsigned bytes, const Address& address) {
    return emit(access(Op::load, type, bytes, address));
}

void Builder::store(unsigned bytes, const Address& address, Value value) {
    emit(access(Op::store, Type::none, bytes, address, value));
}

Value Builder::atomic(Atomic operation, const Address& address, Value value) {
    Instruction instruction = access(Op::atomic, type(value), size_of(type(value)), address, value);
    instruction.mode = static_cast<std::uint8_t>(operation);
    return emit(instruction);
}

Value Builder::compare_exchange(const Address& address, Value expected, Value desired) {
    const Type word = type(expected);
    return emit(access(Op::compare_exchange, word, size_of(word), address, expected, desired));
}

void Builder::fault(MessageKind kind, std::string text, Value index, Value extent) {
    const Message message{.kind = kind, .text = std::move(text), .location = location_};
    emit({.op = Op::fault,
          .operands = operands_of(index, extent),
          .immediate = intern(kernel_->messages, message)});
}

void Builder::when(Value condition, const std::function<void()>& then) {
    branch(condition, then, nullptr);
}

void Builder::branch(Value condition, const std::function<void()>& then,
                     const std::function<void()>& otherwise) {
    emit({.op = Op::if_, .operands = operands_of(condition)});
    then();
    if (otherwise) {
        emit({.op = Op::else_});
        otherwise();
    }
    emit({.op = Op::end_if});
}

Value Builder::choose(Value condition, const std::function<Value()>& then,
                      const std::function<Value()>& otherwise) {
    Variable result = 0;
    branch(condition, [&] { result = variable_from(then()); }, [&] { set(result, otherwise()); });
    return get(result);
}

void Builder::loop(const std::function<void()>& body, Unroll unroll) {
    emit({.op = Op::loop, .mode = static_cast<std::uint8_t>(unroll)});
    body();
    emit({.op = Op::end_loop});
}

void Builder::break_if(Value condition) {
    when(condition, [&] { emit({.op = Op::break_}); });
}

void replay(Builder& builder, std::span<const Instruction> code, const Rule& rule) {
    const std::vector<std::size_t> ends = match_blocks(code);
    std::vector<Value> values(code.size(), no_value);
    // The ends of blocks whose `if_` was decided, and where to go on from each.
    std::map<std::size_t, std::size_t> resume;
    const auto end_of_if = [&](std::size_t end) {
        return code[end].op == Op::else_ ? ends[end] : end;
    };
    for (std::size_t i = 0; i < code.size(); ++i) {
        if (const auto found = resume.find(i); found != resume.end()) {
            i = found->second;
            continue;
        }
        const Instruction instruction = remapped(code[i], values);
        const auto decided =
            instruction.op == Op::if_ ? builder.constant_of(instruction.operands[0]) : std::nullopt;
        if (!decided) {
            builder.set_location(instruction.location);
            values[i] = rule(builder, instruction, static_cast<Value>(i));
        } else if (*decided != 0) {
            resume[ends[i]] = end_of_if(ends[i]);
        } else {
            i = ends[i];
            resume[end_of_if(i)] = end_of_if(i);
        }
    }
}

void rewrite(Kernel& kernel, const Rule& rule) {
    const std::vector<Instruction> code = std::exchange(kernel.code, {});
    Builder builder(kernel);
    replay(builder, code, rule);
}

}  // namespace weft::detail::ir
