#include "compiler/frontend/translation/translate.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Regex.h>
#include <map>
#include <tuple>

#include "compiler/frontend/analysis/calls.hpp"
#include "compiler/frontend/analysis/instructions.hpp"
#include "compiler/frontend/transforms/calls/devirtualize.hpp"
#include "compiler/frontend/translation/structurizer.hpp"
#include "compiler/frontend/translation/translators.hpp"
#include "compiler/frontend/translation/trust.hpp"
#include "compiler/ir/dead_code.hpp"
#include "compiler/ir/functions.hpp"
#include "compiler/ir/interprocedural/clone_functions.hpp"
#include "compiler/ir/interprocedural/propagate_arguments.hpp"
#include "compiler/ir/verify.hpp"

namespace weft::detail::frontend {
namespace {

using ir::Op;
using ir::Value;
using llvm::Instruction;

bool matches(const char* pattern, llvm::StringRef name) { return llvm::Regex(pattern).match(name); }

/// Whether the user's code reached the call through a part of Weft that belongs to the host.
bool passes_through_host_api(const llvm::CallBase& call) {
    bool passes = false;
    for (const CallFrame& frame : frames_of(call)) {
        if (!is_weft_header(frame.file) && !is_standard_header(frame.file)) {
            return passes;
        }
        passes |= is_weft_header(frame.file) &&
                  !matches("/(atomic|.*collectives|.*thread)\\.hpp$", frame.file);
    }
    return false;
}

/// Explains why a device can't make a call that has outlasted inlining.
Refusal refuse_call(const llvm::CallBase& call) {
    const llvm::Function* callee = call.getCalledFunction();
    const std::string name = callee != nullptr ? llvm::demangle(callee->getName()) : "";
    if (call.isInlineAsm()) {
        return {ErrorCode::assembly, call, "contains inline assembly"};
    }
    if (callee != nullptr && callee->isTargetIntrinsic()) {
        return {ErrorCode::assembly, call, "uses the processor intrinsic '" + name + "'"};
    }
    if (name.starts_with("weft::") || passes_through_host_api(call)) {
        return {ErrorCode::host_api, call, "uses a part of Weft that runs only on the host"};
    }
    if (callee == nullptr || is_unresolved_call(call)) {
        return {ErrorCode::indirect_call, call,
                "makes a virtual or indirect call that can't be resolved"};
    }
    if (!callee->isDeclaration()) {
        return callee->isVarArg() ? Refusal(ErrorCode::unsupported, call,
                                            "calls '" + name + "', which uses va_list")
                                  : Refusal(ErrorCode::recursion, call,
                                            "recurses without a bound, in '" + name + "'");
    }
    if (matches("^(operator (new|delete)|(m|c|re|aligned_)alloc$|free$|posix_memalign$|strdup$)"
                "|^std::(__cxx11::)?basic_string<|^std::_Rb_tree|^std::__detail::_List_node",
                name)) {
        return {ErrorCode::heap, call, "allocates on the heap, through '" + name + "'"};
    }
    if (matches("std::.*(stream|ios_base|basic_ios|filebuf|filesystem|_clock::now|random_device)"
                "|^(pthread_|std::(this_)?thread)"
                "|^(_?_?exit|clock(_gettime)?|_Exit|syscall|system|getenv|getpid|time|[un]?(ano)?"
                "sleep|s?rand|mmap"
                "|f?(open|close|read|write|flush|seek)(64)?|[fs]?n?printf|f?(get|put)(c|s|char)"
                "|(__isoc[0-9]+_)?[fs]?scanf|perror)$",
                name)) {
        return {ErrorCode::system_call, call,
                "does I/O or calls the system, through '" + name + "'"};
    }
    if (matches("^(__kmpc_|omp_)", name)) {
        return {ErrorCode::unsupported, call, "uses a part of OpenMP other than `omp atomic`"};
    }
    if (callee->getIntrinsicID() == llvm::Intrinsic::threadlocal_address) {
        return {ErrorCode::global, call,
                "uses the thread_local '" + llvm::demangle(call.getArgOperand(0)->getName()) + "'"};
    }
    if (callee->isIntrinsic()) {
        return {ErrorCode::unsupported, call, "needs '" + name + "', which devices lack"};
    }
    return {ErrorCode::no_body, call, "calls '" + name + "', whose body is not visible"};
}

bool is_hint(const llvm::CallInst& call) {
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call);
    return intrinsic != nullptr && ((intrinsic->isAssumeLikeIntrinsic() && call.use_empty()) ||
                                    intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch ||
                                    intrinsic->getIntrinsicID() == llvm::Intrinsic::stackrestore ||
                                    intrinsic->getIntrinsicID() == llvm::Intrinsic::stacksave);
}

/// What the translations of a kernel and of its functions share.
struct KernelContext {
    ir::Builder builder;
    const SourceFiles& sources;
    PointsToAnalysis pointers;
    Roots roots;
    std::map<const llvm::Function*, Value> functions;
    /// The index of each location in the kernel's list, which starts with the unknown one.
    std::map<std::tuple<std::uint32_t, std::uint32_t, bool, std::uint32_t>, std::uint32_t>
        locations{{{0, 0, false, 0}, 0}};
};

class Translator final : public BlockEmitter {
public:
    Translator(llvm::Function& function, KernelContext& context)
        : function_(&function),
          context_(context),
          trust_(function, context.sources),
          b_(context.builder),
          structurizer_(function),
          values_(b_, structurizer_, function.getParent()->getDataLayout()),
          memory_(values_, context.pointers, context.roots) {
        values_.set_current(function.getEntryBlock().front());
        b_.set_location(0);
    }

    /// For a kernel or a library function.
    void emit_entry() {
        for (const llvm::Argument& input : function_->args()) {
            const ir::Type type = values_.types_of(input.getType()).front();
            values_.define(
                input, {b_.emit({.op = Op::input, .type = type, .immediate = input.getArgNo()})});
        }
        structurizer_.emit(b_, *this);
    }

    Value emit_function() {
        std::vector<ir::Type> types;
        for (const llvm::Argument& parameter : function_->args()) {
            llvm::append_range(types, values_.types_of(parameter.getType()));
        }
        for (const ir::Type type : values_.types_of(function_->getReturnType())) {
            results_.push_back(b_.variable(type));
        }
        return define_function(b_, types, [&](std::span<const Value> parts) {
            for (const llvm::Argument& parameter : function_->args()) {
                const std::size_t count = values_.types_of(parameter.getType()).size();
                values_.define(parameter, Parts(parts.begin(), parts.begin() + count));
                parts = parts.subspan(count);
            }
            structurizer_.emit(b_, *this);
            std::vector<Value> results;
            results.reserve(results_.size());
            for (const ir::Variable result : results_) {
                results.push_back(b_.get(result));
            }
            return results;
        });
    }

    Value emit_block(const llvm::BasicBlock& block) override {
        for (const Instruction& instruction : block) {
            values_.set_current(instruction);
            locate(instruction);
            if (!instruction.isTerminator()) {
                values_.define(instruction, translate(instruction));
            }
        }
        const Instruction* last = block.getTerminator();
        if (!llvm::isa<llvm::BranchInst, llvm::ReturnInst, llvm::UnreachableInst>(last)) {
            throw Refusal(ErrorCode::unsupported, *last, "uses a computed goto");
        }
        if (llvm::isa<llvm::ReturnInst>(last) && last->getNumOperands() == 1) {
            give_back(last->getOperand(0));
        }
        return last->getNumSuccessors() == 2 ? values_.scalar(last->getOperand(0)) : ir::no_value;
    }

    void emit_edge(const llvm::BasicBlock& from, const llvm::BasicBlock& to) override {
        values_.set_current(*from.getTerminator());
        for (const llvm::PHINode& phi : to.phis()) {
            values_.assign(phi, memory_.converted(phi.getIncomingValueForBlock(&from), phi));
        }
    }

private:
    void give_back(const llvm::Value* value) {
        if (!function_->hasFnAttribute(outlined_attribute)) {
            b_.op(Op::output, values_.scalar(value));
            return;
        }
        const Parts parts = memory_.converted(value, PointsToAnalysis::result_of(*function_));
        for (const auto& [variable, part] : llvm::zip(results_, parts)) {
            b_.set(variable, part);
        }
    }

    Parts call_outlined(const llvm::CallInst& call, const llvm::Function& callee) {
        std::vector<Value> arguments;
        for (const llvm::Argument& parameter : callee.args()) {
            llvm::append_range(
                arguments, memory_.converted(call.getArgOperand(parameter.getArgNo()), parameter));
        }
        const std::vector<Value> results =
            call_function(b_, context_.functions.at(&callee), arguments);
        return Parts(results.begin(), results.end());
    }

    /// An instruction without a line keeps that of the one before it.
    void locate(const Instruction& instruction) {
        const llvm::DILocation* place = instruction.getDebugLoc();
        if (place != nullptr && place->getLine() != 0) {
            const auto [found, is_new] = lines_.try_emplace(place);
            if (is_new) {
                const CallFrame frame = context_.sources.blame(frames_of(instruction));
                found->second = {ir::intern(b_.kernel().files, frame.file), frame.line};
            }
            location_ = found->second;
        }
        location_.trusted = trust_.is_trusted(instruction);
        const bool is_guarded = b_.kernel().guarded && !location_.trusted;
        location_.caller =
            is_guarded && accessed_pointer(instruction) != nullptr ? caller_of(instruction) : 0;
        b_.set_location(number_of(location_));
    }

    /// The bad index of an access in `operator-` lies in one of its calls, so a fault names those.
    std::uint32_t caller_of(const Instruction& access) {
        if (!access.getDebugLoc() || access.getDebugLoc().getLine() == 0) {
            return 0;
        }
        std::vector<CallFrame> frames = frames_of(access);
        std::erase_if(frames,
                      [&](const CallFrame& at) { return context_.sources.is_library(at.file); });
        const auto same_line = [](const CallFrame& a, const CallFrame& b) {
            return a.line == b.line && a.file == b.file;
        };
        frames.erase(std::ranges::unique(frames, same_line).begin(), frames.end());
        std::uint32_t caller = 0;
        for (std::size_t i = frames.size(); i-- > 1;) {
            caller = number_of({.file = ir::intern(b_.kernel().files, frames[i].file),
                                .line = frames[i].line,
                                .caller = caller});
        }
        return caller;
    }

    std::uint32_t number_of(const ir::Location& location) {
        std::vector<ir::Location>& locations = b_.kernel().locations;
        const auto [number, is_new] = context_.locations.try_emplace(
            {location.file, location.line, location.trusted, location.caller}, locations.size());
        if (is_new) {
            locations.push_back(location);
        }
        return number->second;
    }

    Parts call(const llvm::CallInst& call) {
        if (const llvm::Function* callee = outlined_callee(call)) {
            return call_outlined(call, *callee);
        }
        if (is_hint(call)) {
            return {b_.u64(0)};
        }
        if (std::optional<Parts> parts = translate_device_call(values_, memory_, call)) {
            return *parts;
        }
        if (std::optional<Parts> parts = translate_arithmetic_call(values_, call)) {
            return *parts;
        }
        throw refuse_call(call);
    }

    Parts translate(const Instruction& in) {
        switch (in.getOpcode()) {
        case Instruction::PHI: return values_.read(llvm::cast<llvm::PHINode>(in));
        case Instruction::Call: return call(llvm::cast<llvm::CallInst>(in));
        case Instruction::Alloca: return {b_.u64(0)};
        case Instruction::GetElementPtr:
            return {memory_.element_pointer(llvm::cast<llvm::GetElementPtrInst>(in),
                                            b_.kernel().guarded && !location_.trusted)};
        case Instruction::Load: return memory_.load(llvm::cast<llvm::LoadInst>(in));
        case Instruction::Store: memory_.store(llvm::cast<llvm::StoreInst>(in)); return {};
        case Instruction::AtomicRMW: return memory_.modify(llvm::cast<llvm::AtomicRMWInst>(in));
        case Instruction::AtomicCmpXchg:
            return memory_.exchange(llvm::cast<llvm::AtomicCmpXchgInst>(in));
        case Instruction::Fence: b_.emit({.op = Op::fence}); return {};
        default: return translate_operation(values_, memory_, in);
        }
    }

    llvm::Function* function_;
    KernelContext& context_;
    TrustAnalysis trust_;
    ir::Builder& b_;
    Structurizer structurizer_;
    ValueMapper values_;
    MemoryTranslator memory_;
    ir::Location location_;
    llvm::DenseMap<const llvm::DILocation*, ir::Location> lines_;
    /// The parts of an outlined function's result, which each of its returns assigns.
    std::vector<ir::Variable> results_;
};

/// Looks for impossible calls before translating. Translation would first meet the globals and
/// pointers that lead up to such a call, and an error about those would explain less.
void refuse_impossible_calls(const llvm::Function& function) {
    for (const Instruction& instruction : llvm::instructions(function)) {
        if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
            const llvm::Function* callee = call->getCalledFunction();
            const llvm::StringRef name = callee != nullptr ? callee->getName() : "";
            if (callee != nullptr && (callee->isIntrinsic() || name.starts_with("weft") ||
                                      outlined_callee(*call) != nullptr)) {
                continue;
            }
            const Refusal refusal = refuse_call(*call);
            const bool prints = name == "printf" || name == "puts" || name == "putchar";
            if (refusal.code != ErrorCode::no_body && !prints) {
                throw Refusal(refusal);
            }
        }
    }
}

void refuse_deep_nesting(const llvm::Function& function, const ir::Kernel& kernel) {
    // The JIT's own passes add a few levels.
    constexpr std::size_t deepest = ir::max_nesting - 20;
    std::size_t depth = 0;
    for (const ir::Instruction& in : kernel.code) {
        depth += (opens_block(in.op) ? 1 : 0) - (closes_block(in.op) ? 1 : 0);
        if (depth > deepest) {
            throw Refusal(ErrorCode::too_large, function.getEntryBlock().front(),
                          "nests loops and branches more than 180 deep");
        }
    }
}

}  // namespace

void translate(llvm::Function& function, ir::Kernel& kernel, ConstantGlobals& globals,
               const SourceFiles& sources) {
    const std::vector<llvm::Function*> functions = with_callees(function);
    for (const llvm::Function* each : functions) {
        refuse_impossible_calls(*each);
    }
    KernelContext context{.builder = ir::Builder(kernel),
                          .sources = sources,
                          .pointers = PointsToAnalysis(functions),
                          .roots = Roots(kernel, globals, function.getDataLayout())};
    for (llvm::Function* callee : llvm::drop_end(functions)) {
        const Value translated = Translator(*callee, context).emit_function();
        context.functions[callee] = translated;
    }
    Translator(function, context).emit_entry();
    ir::remove_dead_code(kernel);
    type_matrices(kernel);
    // The first propagation finds the offsets from which a function makes the pointers that it
    // passes.
    ir::propagate_arguments(kernel);
    ir::clone_functions(kernel);
    ir::propagate_arguments(kernel);
    refuse_deep_nesting(function, kernel);
    ir::verify(kernel);
}

}  // namespace weft::detail::frontend
