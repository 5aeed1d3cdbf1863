#include "compiler/interpreter/interpreter.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <optional>

#include "compiler/interpreter/races.hpp"
#include "compiler/interpreter/taint.hpp"
#include "compiler/ir/evaluate.hpp"

namespace weft::detail::ir {
namespace {

/// What local and tile memory hold at first, so that a result which depends on that stands out.
constexpr std::byte garbage{0xFF};

using Bits = std::uint64_t;
using Decoded = Bytecode::Decoded;

Bits updated(const Instruction& in, Bits old, Bits operand, Bits desired) {
    if (in.op == Op::compare_exchange) {
        return old == operand ? desired : old;
    }
    const std::optional<Op> op = combining_op(in.mode_as<Atomic>());
    return op ? evaluate({.op = *op, .type = in.type}, in.type, old, operand) : operand;
}

struct InterpretedThread {
    /// The kernel's values, and then its variables.
    std::vector<Bits> registers;
    std::vector<std::byte> locals;
    /// Where each root starts.
    std::vector<std::byte*> starts;
    Taint taint;
    std::size_t local_index = 0;
    Extents position{};
    std::size_t index = 0;
    std::size_t next_step = 0;
    /// The barrier at which the thread waits; null once the thread has ended.
    const Decoded* barrier = nullptr;
};

class Interpreter {
public:
    Interpreter(const Bytecode& bytecode, const Invocation& invocation)
        : bytecode_(bytecode),
          kernel_(bytecode.kernel),
          invocation_(invocation),
          tiles_(bytecode.tiles(invocation.space)),
          threads_(bytecode.tile[0] * bytecode.tile[1] * bytecode.tile[2]),
          races_(threads_.size()),
          tile_memory_(kernel_.roots.size()),
          shadows_(kernel_.roots.size()) {
        for (std::size_t i = 0; i < kernel_.roots.size(); ++i) {
            const bool per_tile = kernel_.roots[i].kind == RootKind::tile;
            tile_memory_[i].resize(per_tile ? kernel_.roots[i].size : 0, garbage);
            if (bytecode.finds_races && bytecode.root_infos[i].word_bytes != 0) {
                shadows_[i].emplace(bytecode.root_infos[i].word_bytes, per_tile);
            }
        }
        for (std::size_t i = 0; InterpretedThread & thread : threads_) {
            thread.local_index = i++;
            allocate_state(thread);
        }
    }

    void run_tile(std::size_t tile) {
        tile_ = unflatten(tile, tiles_);
        races_.begin_tile(tile);
        for (InterpretedThread& thread : threads_) {
            start(thread, tile);
        }
        do {
            for (InterpretedThread& thread : threads_) {
                races_.switch_to(thread.local_index);
                resume(thread);
            }
            require_one_barrier();
            races_.barrier();
        } while (threads_[0].barrier != nullptr);
    }

private:
    void allocate_state(InterpretedThread& thread) {
        thread.registers.resize(kernel_.code.size() + kernel_.variables.size());
        std::ranges::transform(kernel_.code, thread.registers.begin(), &Instruction::immediate);
        std::size_t local_bytes = 0;
        for (const Root& root : kernel_.roots) {
            local_bytes += root.kind == RootKind::local ? root.size : 0;
        }
        thread.locals.resize(local_bytes);
        std::byte* free = thread.locals.data();
        for (std::size_t i = 0; const Root& root : kernel_.roots) {
            void* start = tile_memory_[i++].data();
            if (root.kind == RootKind::local) {
                start = std::exchange(free, free + root.size);
            } else if (root.kind == RootKind::table) {
                start = const_cast<char*>(root.data.data());
            } else if (root.kind == RootKind::argument) {
                start = invocation_.data[root.index];
            }
            thread.starts.push_back(static_cast<std::byte*>(start));
        }
    }

    Extents position_of(std::uint64_t thread) const {
        const Extents tile = unflatten(thread / threads_.size(), tiles_);
        const Extents local = unflatten(thread % threads_.size(), bytecode_.tile);
        return {tile[0] * bytecode_.tile[0] + local[0], tile[1] * bytecode_.tile[1] + local[1],
                tile[2] * bytecode_.tile[2] + local[2]};
    }

    void start(InterpretedThread& thread, std::size_t tile) {
        thread.position = position_of(tile * threads_.size() + thread.local_index);
        const auto [x, y, z] = thread.position;
        thread.index = (z * invocation_.space[1] + y) * invocation_.space[0] + x;
        thread.next_step = 0;
        thread.taint.clear();
        std::ranges::fill(thread.locals, garbage);
        for (std::uint32_t i = 0; i < kernel_.roots.size(); ++i) {
            if (kernel_.is_bound(i, Binding::element)) {
                thread.starts[i] =
                    static_cast<std::byte*>(invocation_.data[kernel_.roots[i].index]) +
                    thread.index * kernel_.roots[i].size;
            }
        }
    }

    std::string line_of(const Decoded& step) const {
        const std::string line = describe_location(kernel_, step.in.location);
        return line.empty() ? "an unknown line" : line;
    }

    [[noreturn]] void fail(const InterpretedThread& thread, const Decoded& step,
                           std::string message) const {
        throw ThreadFault{std::move(message), describe_location(kernel_, step.in.location),
                          thread.position};
    }

    void require_one_barrier() const {
        const auto waiting = std::ranges::find_if(threads_, &InterpretedThread::barrier);
        for (const InterpretedThread& other : threads_) {
            if (waiting != threads_.end() && other.barrier != waiting->barrier) {
                fail(*waiting, *waiting->barrier,
                     fmt::format("only part of the tile reaches this sync() or collective: {} {}",
                                 describe_thread(other.position, invocation_.space),
                                 other.barrier == nullptr ? "has ended"
                                                          : "waits at " + line_of(*other.barrier)));
            }
        }
    }

    std::string place(const Decoded& access, Bits offset) const {
        const RootDescription& region = bytecode_.root_infos[access.in.root].region;
        return fmt::format("{} {} of {}", region.unit, offset / region.element_size, region.name);
    }

    [[noreturn]] void fail_unwritten(const InterpretedThread& thread, const Decoded& load,
                                     Bits offset) const {
        fail(thread, load,
             fmt::format("{} finds uninitialised memory: nothing has written {}",
                         describe_access(load.in.op), place(load, offset)));
    }

    void require_written(InterpretedThread& thread, const Decoded& step, ShadowMemory& shadow,
                         Bits offset) {
        if (races_.is_written(shadow, offset, step.in.bytes) ||
            (step.in.op == Op::load && step.in.mode == Bytecode::merges_bits)) {
            return;
        }
        if (step.in.op != Op::load) {
            fail_unwritten(thread, step, offset);
        }
        const std::uint32_t size = bytecode_.root_infos[step.in.root].region.element_size;
        const bool whole = !races_.is_written(shadow, offset - offset % size, size);
        thread.taint.add(kernel_, {.load = &step, .offset = offset, .whole = whole});
    }

    void check_access(InterpretedThread& thread, const Decoded& step, Bits offset,
                      AccessKind kind) {
        std::optional<ShadowMemory>& shadow = shadows_[step.in.root];
        if (!shadow) {
            return;
        }
        const bool overwrites =
            step.in.op == Op::store ||
            (step.in.op == Op::atomic && step.in.mode_as<Atomic>() == Atomic::exchange);
        if (shadow->per_tile && !overwrites) {
            require_written(thread, step, *shadow, offset);
        }
        const auto number = static_cast<std::uint32_t>(&step - bytecode_.steps.data());
        if (const auto earlier = races_.access(*shadow, offset, step.in.bytes, kind, number)) {
            const Decoded& other = bytecode_.steps[earlier->step];
            fail(thread, step,
                 fmt::format("a data race on {}: {} here, and {} by {} at {}", place(step, offset),
                             describe_access(step.in.op), describe_access(other.in.op),
                             describe_thread(position_of(earlier->thread), invocation_.space),
                             line_of(other)));
        }
    }

    Bits access(InterpretedThread& thread, const Decoded& step, Bits offset, Bits operand,
                Bits desired) {
        const Instruction& in = step.in;
        std::byte* const place = thread.starts[in.root] + offset;
        Bits old = 0;
        if (in.op == Op::store) {
            check_access(thread, step, offset, AccessKind::write);
            std::memcpy(place, &operand, in.bytes);
            return old;
        }
        std::memcpy(&old, place, in.bytes);
        if (in.op == Op::load) {
            check_access(thread, step, offset, AccessKind::read);
            return old;
        }
        // An atomic load is an addition of zero.
        const bool reads = in.op == Op::compare_exchange
                               ? old != operand
                               : in.mode_as<Atomic>() == Atomic::add && operand == 0;
        check_access(thread, step, offset,
                     reads ? AccessKind::atomic_read : AccessKind::atomic_write);
        const Bits value = updated(in, old, operand, desired);
        std::memcpy(place, &value, in.bytes);
        return old;
    }

    Bits builtin(const InterpretedThread& thread, const Instruction& in) const {
        switch (in.mode_as<Builtin>()) {
        case Builtin::extent: return invocation_.space.at(in.immediate);
        case Builtin::position: return thread.position.at(in.immediate);
        case Builtin::index: return thread.index;
        case Builtin::tile_position: return tile_.at(in.immediate);
        case Builtin::local_index: return thread.local_index;
        default: return 0;
        }
    }

    /// A `print` is followed at once by its arguments.
    void print(const Instruction& in, Bits argument) {
        if (in.op == Op::print) {
            format_ = &kernel_.messages[in.immediate];
            printed_.clear();
        } else {
            printed_.push_back(argument);
        }
        if (printed_.size() == format_->arguments) {
            const std::string text = format_print(kernel_, *format_, printed_);
            std::fwrite(text.data(), 1, text.size(), stdout);
        }
    }

    /// Runs a thread up to its next barrier, or its end.
    void resume(InterpretedThread& thread) {
        Bits* const values = thread.registers.data();
        Bits* const variables = values + kernel_.code.size();
        thread.barrier = nullptr;
        for (std::size_t next = thread.next_step; next < bytecode_.steps.size();) {
            const Decoded& step = bytecode_.steps[next++];
            const Instruction& in = step.in;
            if (!thread.taint.empty()) {
                if (const auto source = thread.taint.follow(kernel_, step, thread.registers)) {
                    fail_unwritten(thread, *source->load, source->offset);
                }
            }
            const Bits a = values[in.operands[0]];
            const Bits b = values[in.operands[1]];
            const Bits c = values[in.operands[2]];
            Bits& result = values[step.result];
            switch (in.op) {
            case Op::get: result = variables[in.immediate]; break;
            case Op::set: variables[in.immediate] = a; break;
            case Op::if_: next = a != 0 ? next : step.target; break;
            case Op::bind:
            case Op::result: result = a; break;
            case Op::call: result = std::exchange(next, step.target); break;
            case Op::end_function: next = a; break;
            case Op::function:
            case Op::else_:
            case Op::end_loop:
            case Op::break_: next = step.target; break;
            case Op::load:
            case Op::store:
            case Op::atomic:
            case Op::compare_exchange: result = access(thread, step, a, b, c); break;
            case Op::builtin: result = builtin(thread, in); break;
            case Op::count: result = invocation_.counts[kernel_.roots[in.root].index]; break;
            case Op::address:
                result = reinterpret_cast<std::uintptr_t>(thread.starts[in.root]);
                break;
            case Op::fence: races_.fence(); break;
            case Op::barrier:
                thread.barrier = &step;
                thread.next_step = next;
                return;
            case Op::has_faulted: result = 0; break;
            case Op::fault:
                fail(thread, step, describe_fault(kernel_.messages[in.immediate], a, b));
            case Op::print:
            case Op::print_argument: print(in, b); break;
            default: result = evaluate(in, step.operand, a, b, c);
            }
        }
    }

    const Bytecode& bytecode_;
    const Kernel& kernel_;
    const Invocation& invocation_;
    Extents tiles_;
    std::vector<InterpretedThread> threads_;
    RaceDetector races_;
    /// These two have an entry for each root.
    std::vector<std::vector<std::byte>> tile_memory_;
    std::vector<std::optional<ShadowMemory>> shadows_;
    Extents tile_{};
    const Message* format_ = nullptr;
    std::vector<Bits> printed_;
};

}  // namespace

void interpret(const Bytecode& bytecode, const Invocation& invocation, std::size_t begin,
               std::size_t end) {
    Interpreter machine(bytecode, invocation);
    for (std::size_t tile = begin; tile < end; ++tile) {
        machine.run_tile(tile);
    }
}

}  // namespace weft::detail::ir
