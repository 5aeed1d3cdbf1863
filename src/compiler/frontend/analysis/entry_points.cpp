#include "compiler/frontend/analysis/entry_points.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Regex.h>
#include <llvm/Support/SourceMgr.h>
#include <cstdlib>
#include <memory>

#include "compiler/frontend/analysis/instructions.hpp"

namespace weft::detail::frontend {
namespace {

constexpr llvm::StringLiteral kernel_marker = "weft_intrinsic_kernel";
constexpr llvm::StringLiteral argument_marker = "weft_intrinsic_argument";
constexpr llvm::StringLiteral scratch_marker = "weft_intrinsic_scratch";
constexpr llvm::StringLiteral argument_attribute = "weft-argument";
constexpr llvm::StringLiteral tile_attribute = "weft-tile";

std::vector<llvm::CallInst*> calls_to(llvm::Function& caller, llvm::StringRef name) {
    return find_all<llvm::CallInst>(caller, [&](auto& call) { return callee_name(call) == name; });
}

std::uint32_t number_at(const llvm::CallInst& call, unsigned operand) {
    return llvm::cast<llvm::ConstantInt>(call.getArgOperand(operand))->getZExtValue();
}

/// A function's qualified name and template arguments, without its types.
std::string function_name(const std::string& symbol) {
    llvm::ItaniumPartialDemangler demangler;
    if (demangler.partialDemangle(symbol.c_str())) {
        return symbol;
    }
    const std::unique_ptr<char, decltype(&std::free)> name(
        demangler.getFunctionName(nullptr, nullptr), &std::free);
    return name.get();
}

std::string without_anonymous_namespaces(std::string name) {
    constexpr std::string_view anonymous = "(anonymous namespace)::";
    for (std::size_t at = 0; (at = name.find(anonymous)) != std::string::npos;) {
        name.erase(at, anonymous.size());
    }
    return name;
}

/// The name of the variable that a lambda initialises, or an empty string. It is read from the
/// source text, as the word before an `=` that precedes the lambda.
std::string variable_before(llvm::StringRef file, unsigned line, unsigned column) {
    auto buffer = llvm::MemoryBuffer::getFile(file);
    if (!buffer) {
        return "";
    }
    llvm::SourceMgr manager;
    const unsigned id = manager.AddNewSourceBuffer(std::move(*buffer), {});
    const char* start = manager.getMemoryBuffer(id)->getBufferStart();
    const char* lambda = manager.FindLocForLineAndColumn(id, line, column).getPointer();
    llvm::StringRef before =
        lambda == nullptr ? "" : llvm::StringRef(start, lambda - start).rtrim();
    if (!before.consume_back("=")) {
        return "";
    }
    before = before.rtrim();
    const auto kept =
        before.find_last_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    return before.substr(kept + 1).str();
}

/// Names a lambda after its place, or its variable. g++ puts a lambda at namespace scope inside
/// its variable's name, and clang doesn't, so that name is recorded for pairing them.
void name_lambda(ir::Kernel& kernel, llvm::StringRef scope, llvm::StringRef file,
                 llvm::StringRef line, llvm::StringRef column) {
    const std::string variable =
        variable_before(file, std::stoul(line.str()), std::stoul(column.str()));
    const std::string where = (llvm::sys::path::filename(file) + ":" + line).str();
    kernel.name = variable.empty() ? "lambda at " + where : variable + " (lambda at " + where + ")";
    const bool is_local = kernel.identity.callable_type.starts_with("PZ");
    if (!is_local && !variable.empty()) {
        kernel.identity.variable = scope.str() + variable;
    }
}

void read_identity(ir::Kernel& kernel, const llvm::CallInst& marker) {
    const auto type_at = [&](unsigned operand) {
        return marker.getArgOperand(operand)->getName().drop_front(sizeof("_ZTI") - 1).str();
    };
    kernel.identity = {.callable_type = type_at(0), .signature_type = type_at(1)};
    kernel.cooperative = number_at(marker, 4) != 0;
    kernel.guarded = number_at(marker, 5) != 0;

    llvm::StringRef description;
    llvm::getConstantStringInfo(marker.getArgOperand(2), description);
    description = description.split("T = ").second.drop_back();
    llvm::SmallVector<llvm::StringRef> place;
    if (const auto* function = llvm::dyn_cast<llvm::GlobalValue>(marker.getArgOperand(3))) {
        kernel.name = without_anonymous_namespaces(function_name(function->getName().str()));
    } else if (llvm::Regex(R"(^(.*::)?\(lambda at (.*):([0-9]+):([0-9]+)\)$)")
                   .match(description, &place)) {
        name_lambda(kernel, place[1], place[2], place[3], place[4]);
    } else {
        kernel.name = without_anonymous_namespaces(description.str());
    }
}

/// Adds a global that stands for an argument. LLVM assumes that distinct globals don't alias, and
/// that a barrier may change any of them, which is true of a launch's buffers too. A global of size
/// zero may share its address with another, so comparisons of addresses aren't folded.
llvm::GlobalVariable* add_object(llvm::Module& module, std::size_t size, bool is_constant,
                                 unsigned alignment) {
    llvm::Type* bytes = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), size);
    auto* object = new llvm::GlobalVariable(module, bytes, is_constant,
                                            llvm::GlobalValue::ExternalLinkage, nullptr, "weft");
    object->setAlignment(llvm::Align(alignment));
    return object;
}

/// Whether a launch may bind one element to both this parameter and another.
bool may_coincide(const std::vector<Parameter>& parameters, const Parameter& one) {
    return one.binding == Binding::element &&
           std::ranges::any_of(parameters, [&](const Parameter& other) {
               return &other != &one && other.binding == one.binding && other.size == one.size &&
                      (one.written || other.written);
           });
}

bool is_only_read(const llvm::Value& pointer) {
    return all_uses_of(pointer, [](const llvm::Use& use) {
        const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(use.getUser());
        return copy != nullptr ? &use == &copy->getRawSourceUse()
                               : llvm::isa<llvm::LoadInst, llvm::ICmpInst>(use.getUser());
    });
}

/// A copy of a value argument that belongs to the thread. If the kernel turns out not to write it,
/// LLVM reads the argument in its place.
llvm::Value* copy_for_thread(llvm::GlobalVariable& argument, llvm::CallInst& fetch) {
    llvm::BasicBlock& start = fetch.getFunction()->getEntryBlock();
    llvm::AllocaInst* const copy =
        llvm::IRBuilder<>(&start, start.begin()).CreateAlloca(argument.getValueType());
    copy->setAlignment(argument.getAlign().valueOrOne());
    llvm::IRBuilder<>(&fetch).CreateMemCpy(copy, copy->getAlign(), &argument, copy->getAlign(),
                                           argument.getValueType()->getArrayNumElements());
    return copy;
}

}  // namespace

std::vector<llvm::Function*> find_entries(llvm::Module& module) {
    std::vector<llvm::Function*> entries;
    if (llvm::Function* marker = module.getFunction(kernel_marker)) {
        for (llvm::User* user : marker->users()) {
            entries.insert(entries.begin(), llvm::cast<llvm::Instruction>(user)->getFunction());
        }
    }
    return entries;
}

bool is_marked_for_gpus(const llvm::Function& entry) {
    // Weft's wrappers lie between the entry point and the kernel, and all are `always_inline`.
    return llvm::any_of(llvm::instructions(entry), [&](const llvm::Instruction& instruction) {
        const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        const llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
        return callee != nullptr &&
               (callee->getSection() == "weft.gpu" ||
                (callee->hasFnAttribute(llvm::Attribute::AlwaysInline) &&
                 callee->getName().contains("4weft6detail") && is_marked_for_gpus(*callee)));
    });
}

ir::Kernel read_entry(llvm::Function& entry) {
    llvm::Module& module = *entry.getParent();
    ir::Kernel kernel;
    llvm::CallInst* marker = calls_to(entry, kernel_marker).at(0);
    read_identity(kernel, *marker);
    marker->eraseFromParent();

    const std::vector<llvm::CallInst*> arguments = calls_to(entry, argument_marker);
    kernel.parameters.resize(arguments.size());
    for (const llvm::CallInst* call : arguments) {
        kernel.parameters.at(number_at(*call, 0)) = {static_cast<Binding>(number_at(*call, 1)),
                                                     number_at(*call, 2) != 0, number_at(*call, 3),
                                                     number_at(*call, 4)};
    }
    for (llvm::CallInst* call : arguments) {
        const Parameter& parameter = kernel.parameters[number_at(*call, 0)];
        if (may_coincide(kernel.parameters, parameter)) {
            call->setDoesNotAccessMemory();
            call->addFnAttr(llvm::Attribute::WillReturn);
            call->addRetAttr(llvm::Attribute::NonNull);
            continue;
        }
        const bool is_value = !parameter.is_buffer() && parameter.binding != Binding::tile_memory;
        // LLVM removes a thread's copy of a large value, and reads the argument in place, only if
        // the argument is as well aligned as the copy. So this claims 16 bytes. The JIT gives it 8,
        // which is all that any single access needs.
        const unsigned alignment =
            std::max(parameter.alignment, is_value && parameter.size > 8 ? 16U : 1U);
        llvm::GlobalVariable* object =
            add_object(module, is_value ? parameter.size : 0, is_value, alignment);
        object->addAttribute(argument_attribute, std::to_string(number_at(*call, 0)));
        if (parameter.binding == Binding::tile_memory) {
            object->addAttribute(tile_attribute);
        }
        // Even a const value may have `mutable` members, and LLVM deletes a write to a constant.
        const bool copies = is_value && !is_only_read(*call);
        call->replaceAllUsesWith(copies ? copy_for_thread(*object, *call) : object);
        call->eraseFromParent();
    }
    return kernel;
}

std::optional<std::uint32_t> argument_number(const llvm::Value& object) {
    if (callee_name(object) == argument_marker) {
        return number_at(llvm::cast<llvm::CallInst>(object), 0);
    }
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&object);
    if (global == nullptr || !global->hasAttribute(argument_attribute)) {
        return std::nullopt;
    }
    return std::stoul(global->getAttribute(argument_attribute).getValueAsString().str());
}

bool is_buffer(const llvm::Value* object) {
    return argument_number(*object) && !is_tile_memory(*object);
}

bool is_scratch(const llvm::Value& object) { return object.getName() == scratch_marker; }

bool is_tile_memory(const llvm::Value& object) {
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&object);
    return global != nullptr && global->hasAttribute(tile_attribute);
}

}  // namespace weft::detail::frontend
