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
#include <llvm/Transforms/Utils/Local.h>
#include <cstdlib>
#include <memory>

#include "compiler/frontend/analysis/instructions.hpp"

namespace weft::detail::frontend {
namespace {

constexpr llvm::StringLiteral kernel_marker = "weft_intrinsic_kernel";
constexpr llvm::StringLiteral argument_marker = "weft_intrinsic_argument";
constexpr llvm::StringLiteral scratch_marker = "weft_intrinsic_scratch";
constexpr llvm::StringLiteral argument_attribute = "weft-argument";
constexpr llvm::StringLiteral result_marker = "weft_intrinsic_result_ignored";
constexpr llvm::StringLiteral capture_attribute = "weft-capture";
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

/// A lambda, as clang spells its type.
struct LambdaPlace {
    /// Such as `main.cpp:12`.
    std::string where;
    std::string variable;
    /// The text that follows it.
    llvm::StringRef rest;
};

std::optional<LambdaPlace> first_lambda_in(llvm::StringRef description) {
    const llvm::StringRef start = description.split("(lambda at ").second;
    llvm::SmallVector<llvm::StringRef> parts;
    if (!llvm::Regex(R"(:([0-9]+):([0-9]+)\))").match(start, &parts)) {
        return std::nullopt;
    }
    const llvm::StringRef file = start.take_front(parts[0].begin() - start.begin());
    return LambdaPlace{
        (llvm::sys::path::filename(file) + ":" + parts[1]).str(),
        variable_before(file, std::stoul(parts[1].str()), std::stoul(parts[2].str())),
        start.drop_front(file.size() + parts[0].size())};
}

/// The type that the result of a `describe_type` spells.
llvm::StringRef description_at(const llvm::CallInst& marker, unsigned operand) {
    llvm::StringRef description;
    llvm::getConstantStringInfo(marker.getArgOperand(operand), description);
    return description.split("T = ").second.drop_back();
}

void read_identity(ir::Kernel& kernel, const llvm::CallInst& marker) {
    const auto type_at = [&](unsigned operand) {
        return marker.getArgOperand(operand)->getName().drop_front(sizeof("_ZTI") - 1).str();
    };
    kernel.identity = {.callable_type = type_at(0), .signature_type = type_at(1)};
    kernel.cooperative = number_at(marker, 4) != 0;
    kernel.guarded = number_at(marker, 5) != 0;
    for (auto lambda = first_lambda_in(description_at(marker, 7)); lambda;
         lambda = first_lambda_in(lambda->rest)) {
        if (!lambda->variable.empty()) {
            ir::intern(kernel.identity.variables, lambda->variable);
        }
    }

    const llvm::StringRef description = description_at(marker, 2);
    const std::optional<LambdaPlace> lambda = first_lambda_in(description);
    if (const auto* function = llvm::dyn_cast<llvm::GlobalValue>(marker.getArgOperand(3))) {
        kernel.name = without_anonymous_namespaces(function_name(function->getName().str()));
    } else if (lambda && lambda->rest.empty()) {
        const std::string place = "lambda at " + lambda->where;
        kernel.name = lambda->variable.empty() ? place : lambda->variable + " (" + place + ")";
    } else {
        kernel.name = without_anonymous_namespaces(description.str());
    }
}

/// Adds a global that stands for an argument. LLVM assumes that distinct globals don't alias, and
/// that a barrier may change any of them, which is true of a launch's buffers too. A global of size
/// zero may share its address with another, so comparisons of addresses aren't folded.
llvm::GlobalVariable* add_object(llvm::Module& module, std::uint32_t number,
                                 const Parameter& parameter, bool is_constant) {
    llvm::Type* bytes = llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()),
                                             is_constant ? parameter.size : 0);
    auto* object = new llvm::GlobalVariable(module, bytes, is_constant,
                                            llvm::GlobalValue::ExternalLinkage, nullptr, "weft");
    // LLVM removes a thread's copy of a large value, and reads the argument in place, only if the
    // argument is as well aligned as the copy. So this claims 16 bytes. The JIT gives it 8, which
    // is all that any single access needs.
    object->setAlignment(
        llvm::Align(std::max(parameter.alignment, is_constant && parameter.size > 8 ? 16U : 1U)));
    object->addAttribute(argument_attribute, std::to_string(number));
    if (parameter.binding == Binding::tile_memory) {
        object->addAttribute(tile_attribute);
    }
    return object;
}

/// Leaves an argument's marker in the code, as a pointer that may alias any other.
void make_opaque(llvm::CallInst& marker) {
    marker.setDoesNotAccessMemory();
    marker.addFnAttr(llvm::Attribute::WillReturn);
    marker.addRetAttr(llvm::Attribute::NonNull);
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

CallFrame find_launch(const llvm::Function& entry, const SourceFiles& sources) {
    // The entry point's address is an argument of the call that replaces the launch.
    llvm::SetVector<const llvm::Function*> functions;
    functions.insert(&entry);
    for (std::size_t i = 0; i < functions.size(); ++i) {
        for (const llvm::User* user : functions[i]->users()) {
            if (const auto* call = llvm::dyn_cast<llvm::CallBase>(user)) {
                const CallFrame place = sources.blame(frames_of(*call));
                if (place.line != 0 && !sources.is_library(place.file)) {
                    return place;
                }
                functions.insert(call->getFunction());
            }
        }
    }
    return {};
}

void number_places(llvm::Module& module) {
    llvm::Function* const marker = module.getFunction("weft_intrinsic_place");
    for (std::uint64_t number = 0; marker != nullptr && !marker->use_empty(); ++number) {
        auto* call = llvm::cast<llvm::CallBase>(marker->user_back());
        if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(call)) {
            call = llvm::changeToCall(invoke);
        }
        call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), number));
        call->eraseFromParent();
    }
}

EntryPoint read_entry(llvm::Function& entry) {
    const llvm::CallInst& marker = *calls_to(entry, kernel_marker).at(0);
    const std::vector<llvm::CallInst*> arguments = calls_to(entry, argument_marker);
    EntryPoint point{.symbol = marker.getArgOperand(6)->getName().str(),
                     .objects = std::vector<bool>(arguments.size()),
                     .returns_value = !calls_to(entry, result_marker).empty()};
    read_identity(point.kernel, marker);
    point.kernel.parameters.resize(arguments.size());
    for (const llvm::CallInst* call : arguments) {
        point.kernel.parameters.at(number_at(*call, 0)) = {
            static_cast<Binding>(number_at(*call, 1)), number_at(*call, 2) != 0,
            number_at(*call, 3), number_at(*call, 4)};
        point.objects.at(number_at(*call, 0)) = number_at(*call, 5) != 0;
    }
    return point;
}

void bind_arguments(llvm::Function& entry, const EntryPoint& point, bool spans_may_alias) {
    for (const llvm::StringRef marker : {kernel_marker, result_marker}) {
        for (llvm::CallInst* call : calls_to(entry, marker)) {
            call->eraseFromParent();
        }
    }
    const std::vector<Parameter>& parameters = point.kernel.parameters;
    for (llvm::CallInst* call : calls_to(entry, argument_marker)) {
        const std::uint32_t number = number_at(*call, 0);
        const Parameter& parameter = parameters[number];
        if (may_coincide(parameters, parameter) ||
            (spans_may_alias && parameter.binding == Binding::span)) {
            make_opaque(*call);
            continue;
        }
        const bool is_copied = !parameter.is_buffer() &&
                               parameter.binding != Binding::tile_memory && !point.objects[number];
        llvm::GlobalVariable* object = add_object(*entry.getParent(), number, parameter, is_copied);
        // Even a const value may have `mutable` members, and LLVM deletes a write to a constant.
        const bool copies = is_copied && !is_only_read(*call);
        call->replaceAllUsesWith(copies ? copy_for_thread(*object, *call) : object);
        call->eraseFromParent();
    }
}

llvm::Value* add_capture(llvm::Module& module, std::uint32_t number, const Parameter& parameter,
                         bool is_constant) {
    llvm::GlobalVariable* const object = add_object(module, number, parameter, is_constant);
    object->addAttribute(capture_attribute);
    return object;
}

llvm::Value* opaque_capture(llvm::Function& entry, std::uint32_t number) {
    llvm::BasicBlock& start = entry.getEntryBlock();
    for (llvm::CallInst* call : calls_to(entry, argument_marker)) {
        if (number_at(*call, 0) == number) {
            // The optimiser may have sunk it to its uses so far.
            call->moveBefore(start, start.begin());
            return call;
        }
    }
    llvm::Function* const marker = entry.getParent()->getFunction(argument_marker);
    std::vector<llvm::Value*> operands;
    for (const llvm::Argument& parameter : marker->args()) {
        operands.push_back(
            llvm::ConstantInt::get(parameter.getType(), operands.empty() ? number : 0));
    }
    llvm::CallInst* const call =
        llvm::IRBuilder<>(&start, start.begin()).CreateCall(marker, operands);
    make_opaque(*call);
    call->addFnAttr(llvm::Attribute::get(entry.getContext(), capture_attribute));
    return call;
}

bool is_capture(const llvm::Value& object) {
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&object);
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&object);
    return (global != nullptr && global->hasAttribute(capture_attribute)) ||
           (call != nullptr && call->hasFnAttr(capture_attribute));
}

llvm::Value* count_of(llvm::IRBuilder<>& builder, std::uint32_t number) {
    llvm::Type* const word = builder.getInt64Ty();
    llvm::CallInst* const call =
        builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                               "weft_intrinsic_count", word, word),
                           builder.getInt64(number));
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(llvm::Attribute::WillReturn);
    return call;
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
