#include "compiler/frontend/translation/memory.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Module.h>

#include "compiler/frontend/analysis/calls.hpp"
#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/analysis/entry_points.hpp"
#include "compiler/frontend/analysis/instructions.hpp"

namespace weft::detail::frontend {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

/// Calls `visit` with the offset and size of each access that moves `size` bytes.
void for_each_chunk(std::uint64_t size, const std::function<void(unsigned, unsigned)>& visit) {
    for (std::uint64_t done = 0; done < size;) {
        const std::uint64_t bytes = std::min<std::uint64_t>(llvm::bit_floor(size - done), 8);
        visit(done, bytes);
        done += bytes;
    }
}

std::optional<ir::Atomic> atomic_for(llvm::AtomicRMWInst::BinOp operation) {
    using Rmw = llvm::AtomicRMWInst;
    switch (operation) {
    case Rmw::Xchg: return ir::Atomic::exchange;
    case Rmw::Add:
    case Rmw::Sub: return ir::Atomic::add;
    case Rmw::And: return ir::Atomic::bit_and;
    case Rmw::Or: return ir::Atomic::bit_or;
    case Rmw::Xor: return ir::Atomic::bit_xor;
    case Rmw::UMin: return ir::Atomic::umin;
    case Rmw::UMax: return ir::Atomic::umax;
    case Rmw::Min: return ir::Atomic::smin;
    case Rmw::Max: return ir::Atomic::smax;
    case Rmw::FAdd:
    case Rmw::FSub: return ir::Atomic::fadd;
    default: return std::nullopt;
    }
}

}  // namespace

Value MemoryTranslator::tagged_start(std::uint32_t root) {
    const Value tag = b_->u64(ir::pointer_tag(root));
    const Parameter* parameter = b_->kernel().parameter_of(root);
    if (!pointers_.tags_integers() || parameter == nullptr || !parameter->is_buffer()) {
        return tag;
    }
    // A kernel may round the integer up in order to align the pointer, so the integer's low bits
    // must be those of the true address.
    const Value start = b_->emit({.op = Op::address, .type = Type::u64, .root = root});
    return b_->op(Op::add, b_->op_with(Op::bit_and, start, ir::low_bits(32)), tag);
}

Value MemoryTranslator::untagged(Value pointer, std::uint32_t root) {
    return b_->op(Op::add, pointer, b_->op(Op::sub, b_->u64(0), tagged_start(root)));
}

Parts MemoryTranslator::stored_form(const llvm::Value* value) {
    if (const auto* record = llvm::dyn_cast<llvm::ConstantAggregate>(value)) {
        Parts members;
        for (const llvm::Value* member : record->operand_values()) {
            members.append(stored_form(member));
        }
        return members;
    }
    Parts parts = values_->get(value);
    if (const PointsToSet into = value->getType()->isPointerTy() ? pointees(value) : PointsToSet{};
        into.is_singleton()) {
        const std::uint32_t root = roots_.number(into.objects[0], values_->current());
        parts[0] = b_->op(Op::add, parts[0], tagged_start(root));
    }
    return parts;
}

Parts MemoryTranslator::converted(const llvm::Value* value, const llvm::Value& destination) {
    const bool tagged = !value->getType()->isPointerTy() || !pointees(&destination).is_singleton();
    return tagged ? stored_form(value) : values_->get(value);
}

Value MemoryTranslator::printable(const llvm::Value* pointer) {
    const PointsToSet into = pointees(pointer);
    for (const std::uint32_t root : reachable_roots(into, false)) {
        if (b_->kernel().roots[root].kind != ir::RootKind::table) {
            throw Refusal(ErrorCode::not_literal, values_->current(),
                          "prints a %s that is not a literal");
        }
    }
    return stored_form(pointer).front();
}

bool MemoryTranslator::may_be_tagged(const llvm::Value& pointer) const {
    return !all_uses_of(pointer, [&](const llvm::Use& use) {
        const bool is_stored = llvm::isa<llvm::StoreInst>(use.getUser()) && use.getOperandNo() == 0;
        const bool is_passed = llvm::isa<llvm::ReturnInst>(use.getUser()) ||
                               outlined_callee(*use.getUser()) != nullptr;
        return !is_stored && !is_passed && pointees(use.get()).is_singleton();
    });
}

Value MemoryTranslator::element_pointer(const llvm::GetElementPtrInst& instruction,
                                        bool saturates) {
    const llvm::DataLayout& layout = values_->layout();
    Value offset = values_->scalar(instruction.getPointerOperand());
    for (auto step = llvm::gep_type_begin(instruction); step != llvm::gep_type_end(instruction);
         ++step) {
        if (llvm::StructType* record = step.getStructTypeOrNull()) {
            const auto member = llvm::cast<llvm::ConstantInt>(step.getOperand())->getZExtValue();
            offset = b_->op_with(Op::add, offset,
                                 layout.getStructLayout(record)->getElementOffset(member));
        } else {
            Value index = values_->integer(step.getOperand()).resized(64, true).low(Type::u64);
            const std::uint64_t stride = step.getSequentialElementStride(layout);
            const std::uint64_t limit = ir::pointer_tag(0) / 8 / std::max<std::uint64_t>(stride, 1);
            const ir::Op source = b_->at(index).op;
            const bool is_small = b_->upper_bound(index) <= limit ||
                                  (source == Op::constant && -b_->at(index).immediate <= limit) ||
                                  (source == Op::sext && limit > ir::low_bits(31));
            if (saturates && !is_small && may_be_tagged(instruction)) {
                index = b_->op_with(Op::smin, b_->op_with(Op::smax, index, -limit), limit);
            }
            offset = b_->op(Op::add, offset, b_->op_with(Op::mul, index, stride));
        }
    }
    return offset;
}

Value MemoryTranslator::has_tag(Value pointer, std::uint32_t root) {
    // The range is centred on the tag, since a pointer may have a negative offset from its object.
    constexpr std::uint64_t range = std::uint64_t{1} << ir::pointer_tag_shift;
    const Value centred = b_->op_with(Op::add, pointer, range / 2 - ir::pointer_tag(root));
    return b_->op_with(Op::ult, centred, range);
}

// Two arguments may be the same buffer, which a test such as `&other != &self` must see. Their tags
// would differ, so pointers into buffers are compared by their true addresses.
Value MemoryTranslator::device_address(const llvm::Value* pointer) {
    const PointsToSet into = pointees(pointer);
    const Value tagged = stored_form(pointer).front();
    Value address = tagged;
    PointsToSet candidates = into;
    candidates.merge(into.from_bytes ? pointers_.escaped() : PointsToSet{});
    for (const llvm::Value* object : candidates.objects) {
        const auto argument = argument_number(*object);
        if (argument && b_->kernel().parameters[*argument].is_buffer()) {
            const std::uint32_t root = roots_.number(object, values_->current());
            const Value start = b_->emit({.op = Op::address, .type = Type::u64, .root = root});
            const Value real = b_->op(Op::add, start, untagged(tagged, root));
            address = into.is_singleton() ? real : b_->select(has_tag(tagged, root), real, address);
        }
    }
    return address;
}

Value MemoryTranslator::to_integer(const llvm::Value* pointer) {
    const bool tagged = pointers_.tags_integers() && !is_only_subtracted(values_->current());
    return tagged ? stored_form(pointer).front() : device_address(pointer);
}

std::pair<Value, Value> MemoryTranslator::comparable(const llvm::Value* a, const llvm::Value* b) {
    const PointsToSet first = pointees(a);
    const PointsToSet second = pointees(b);
    if (first.is_singleton() && second.is_singleton() && first.objects[0] == second.objects[0]) {
        const Value offset = values_->scalar(a);
        return {offset, values_->scalar(b)};
    }
    const Value address = device_address(a);
    return {address, device_address(b)};
}

Value MemoryTranslator::count(std::uint32_t argument) {
    const Parameter& parameter = b_->kernel().parameters.at(argument);
    // The root is made here, since a kernel may ask a span's size and never touch its elements.
    const ir::Root root{
        .kind = ir::RootKind::argument, .index = argument, .alignment = parameter.alignment};
    return b_->emit(
        {.op = Op::count, .type = Type::u64, .root = ir::intern(b_->kernel().roots, root)});
}

std::vector<std::uint32_t> MemoryTranslator::reachable_roots(const PointsToSet& pointees,
                                                             bool writes) {
    const llvm::Instruction& user = values_->current();
    PointsToSet all = pointees;
    all.merge(pointees.from_bytes ? pointers_.escaped() : PointsToSet{});
    std::vector<std::uint32_t> roots;
    for (const llvm::Value* object : all.objects) {
        // A vtable points to functions and to type information, which a kernel never reads as data.
        if (llvm::isa<llvm::Function>(object) ||
            object->getName().starts_with("_ZTVN10__cxxabiv1")) {
            continue;
        }
        const bool is_global = llvm::isa<llvm::GlobalValue>(object) && !argument_number(*object) &&
                               !is_scratch(*object);
        if (writes && is_global && !pointees.from_bytes) {
            throw Refusal(ErrorCode::global, user,
                          "writes the global '" + llvm::demangle(object->getName()) + "'");
        }
        const std::uint32_t root = roots_.materialize(object, user);
        if (!writes || roots_.is_writable(root)) {
            roots.push_back(root);
        } else if (all.objects.size() == 1 || !pointees.from_bytes) {
            // A pointer from memory may seem to reach any escaped object, so there the write's own
            // test of the tag finds the mistake.
            throw Refusal(ErrorCode::unsupported, user,
                          "writes to an argument that it takes as const");
        }
    }
    if (pointees.host || (pointees.from_bytes && roots.empty())) {
        throw Refusal(ErrorCode::host_pointer, user, "follows a pointer that comes from the host");
    }
    return roots;
}

Value MemoryTranslator::dereference(const llvm::Value* pointer, std::uint64_t offset,
                                    llvm::Align alignment, bool writes, Type result,
                                    const Access& access) {
    const PointsToSet into = pointees(pointer);
    const std::vector<std::uint32_t> roots = reachable_roots(into, writes);
    const Value value = b_->op_with(Op::add, values_->scalar(pointer), offset);
    const auto aligned = static_cast<unsigned>(
        std::min<std::uint64_t>(llvm::commonAlignment(alignment, offset).value(), 8));
    if (into.null && !into.from_bytes) {
        const Value is_null = b_->op_with(Op::ult, value, ir::pointer_tag(0) / 2);
        b_->when(is_null,
                 [&] { b_->fault(ir::MessageKind::mistake, "it follows a null pointer"); });
    }
    const std::function<Value(std::size_t)> from = [&](std::size_t i) {
        if (i == roots.size()) {
            b_->fault(ir::MessageKind::fault, "it follows a null pointer, or one of the host's");
            return result == Type::none ? ir::no_value : b_->constant(result, 0);
        }
        const auto here = [&] {
            return access(
                {roots[i], into.is_singleton() ? value : untagged(value, roots[i]), aligned});
        };
        const auto further = [&] { return from(i + 1); };
        if (i + 1 == roots.size() && !into.from_bytes) {
            return here();
        }
        if (result != Type::none) {
            return b_->choose(has_tag(value, roots[i]), here, further);
        }
        b_->branch(has_tag(value, roots[i]), here, further);
        return ir::no_value;
    };
    return from(0);
}

Value MemoryTranslator::atomically(const llvm::Value* pointer, llvm::Type* type,
                                   llvm::AtomicOrdering ordering, bool writes, Type result,
                                   const Access& access) {
    const std::uint64_t size = values_->layout().getTypeStoreSize(type);
    if (size != 4 && size != 8) {
        throw Refusal(ErrorCode::unsupported, values_->current(),
                      "uses an atomic that is neither 32 nor 64 bits wide");
    }
    if (llvm::isReleaseOrStronger(ordering)) {
        b_->emit({.op = Op::fence});
    }
    const Value old = dereference(pointer, 0, llvm::Align(size), writes, result, access);
    if (llvm::isAcquireOrStronger(ordering)) {
        b_->emit({.op = Op::fence});
    }
    return old;
}

Value MemoryTranslator::atomic_bits(const llvm::Value* value) {
    return values_->to_bits(value->getType(), stored_form(value)).parts().front();
}

Parts MemoryTranslator::load(const llvm::LoadInst& instruction) {
    const llvm::Value* pointer = instruction.getPointerOperand();
    Parts parts;
    for (const auto& [scalar, start] : scalars_of(instruction.getType(), values_->layout())) {
        const Type type = values_->types_of(scalar).front();
        const auto size = static_cast<unsigned>(values_->layout().getTypeStoreSize(scalar));
        const auto read = [&, start = start](Type as, unsigned offset, unsigned bytes) {
            return dereference(pointer, start + offset, instruction.getAlign(), false, as,
                               [&](const ir::Address& at) { return b_->load(as, bytes, at); });
        };
        if (instruction.isAtomic()) {
            const Type word = ir::integer_for(size);
            const auto peek = [&](const ir::Address& at) {
                return roots_.is_writable(at.root)
                           ? b_->atomic(ir::Atomic::add, at, b_->constant(word, 0))
                           : b_->load(word, size, at);
            };
            return {b_->reinterpret(
                atomically(pointer, scalar, instruction.getOrdering(), false, word, peek), type)};
        }
        if (is_float(type)) {
            parts.push_back(read(type, 0, size));
            continue;
        }
        LegalInt bits(*b_, llvm::APInt(8 * size, 0));
        for_each_chunk(size, [&](unsigned offset, unsigned bytes) {
            const LegalInt chunk(*b_, 8 * bytes, {read(ir::integer_for(bytes), offset, bytes)});
            bits = bits | chunk.resized(8 * size) << 8 * offset;
        });
        parts.append(values_->from_bits(scalar, bits));
    }
    return parts;
}

void MemoryTranslator::store(const llvm::StoreInst& instruction) {
    const llvm::Value* pointer = instruction.getPointerOperand();
    const llvm::Value* value = instruction.getValueOperand();
    if (value->getType()->isPointerTy() && !pointees(value).objects.empty() &&
        llvm::any_of(pointees(pointer).objects, is_buffer)) {
        throw Refusal(ErrorCode::host_pointer, instruction,
                      "stores a pointer in a buffer, where it would outlive its meaning");
    }
    if (instruction.isAtomic()) {
        const Value bits = atomic_bits(value);
        atomically(
            pointer, value->getType(), instruction.getOrdering(), true, Type::none,
            [&](const ir::Address& at) { return b_->atomic(ir::Atomic::exchange, at, bits); });
        return;
    }
    const Parts parts = stored_form(value);
    const Value* next = parts.begin();
    for (const auto& [scalar, start] : scalars_of(value->getType(), values_->layout())) {
        const Parts own(next, next + part_count(scalar));
        next += own.size();
        const auto size = static_cast<unsigned>(values_->layout().getTypeStoreSize(scalar));
        for_each_chunk(size, [&, scalar = scalar, start = start](unsigned offset, unsigned bytes) {
            const Value chunk =
                scalar->isFloatingPointTy()
                    ? own[0]
                    : values_->to_bits(scalar, own).field(8 * offset, 8 * bytes).parts().front();
            dereference(pointer, start + offset, instruction.getAlign(), true, Type::none,
                        [&](const ir::Address& at) {
                            b_->store(bytes, at, chunk);
                            return ir::no_value;
                        });
        });
    }
}

Parts MemoryTranslator::modify(const llvm::AtomicRMWInst& instruction) {
    const std::optional<ir::Atomic> operation = atomic_for(instruction.getOperation());
    if (!operation) {
        throw Refusal(ErrorCode::unsupported, instruction,
                      "uses an atomic operation that devices lack");
    }
    const llvm::Value* given = instruction.getValOperand();
    Value operand = operation == ir::Atomic::fadd ? values_->scalar(given) : atomic_bits(given);
    if (instruction.getOperation() == llvm::AtomicRMWInst::Sub) {
        operand = b_->op(Op::sub, b_->constant(b_->type(operand), 0), operand);
    } else if (instruction.getOperation() == llvm::AtomicRMWInst::FSub) {
        operand = b_->op(Op::fneg, operand);
    }
    const Value old =
        atomically(instruction.getPointerOperand(), given->getType(), instruction.getOrdering(),
                   true, b_->type(operand),
                   [&](const ir::Address& at) { return b_->atomic(*operation, at, operand); });
    return {b_->reinterpret(old, values_->types_of(given->getType()).front())};
}

Parts MemoryTranslator::exchange(const llvm::AtomicCmpXchgInst& instruction) {
    const Value expected = atomic_bits(instruction.getCompareOperand());
    const Value desired = atomic_bits(instruction.getNewValOperand());
    const Value old = atomically(
        instruction.getPointerOperand(), instruction.getNewValOperand()->getType(),
        instruction.getMergedOrdering(), true, b_->type(expected),
        [&](const ir::Address& at) { return b_->compare_exchange(at, expected, desired); });
    return {old, b_->op(Op::eq, old, expected)};
}

}  // namespace weft::detail::frontend
