// The cpu device. Its commands run on the calling thread and a pool, and end before they return.
#include "backends/cpu/cpu_backend.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include <weft/detail/buffer.hpp>

#include "backends/cpu/direct_kernel.hpp"
#include "backends/cpu/instruction_set.hpp"
#include "backends/cpu/printed_kernel.hpp"
#include "backends/interface/hardware.hpp"
#include "support/errors.hpp"
#include "support/float_modes.hpp"
#include "support/platform/platform.hpp"
#include "support/switches.hpp"
#include "support/threads/parallel.hpp"

namespace weft::detail::cpu {
namespace {

/// The object is made before its bytes are allocated, so that a failure to make it can't leak them.
struct HostMemory : Memory {
    explicit HostMemory(std::size_t size) : bytes(size) {}

    void place(void* data) {
        native.pointer = data;
        host = static_cast<std::byte*>(data);
        address = reinterpret_cast<std::uintptr_t>(data);
    }

    std::size_t bytes;
};

struct HeapMemory final : HostMemory {
    using HostMemory::HostMemory;
    ~HeapMemory() override { std::free(host); }
};

/// Pages of its own, so that they can be wired, and return to the system when it is freed.
struct MappedMemory final : HostMemory {
    using HostMemory::HostMemory;
    ~MappedMemory() override {
        if (host != nullptr) {
            munmap(host, bytes);
        }
    }
};

/// Runs a kernel in the IR's interpreter, for checked mode and for a `WEFT_GPU_KERNEL`.
class InterpretedKernel final : public HostKernel {
public:
    InterpretedKernel(const ir::Kernel& kernel, const ir::Specialization& facts)
        : HostKernel({}, kernel.parameters, facts),
          bytecode_(ir::compile_bytecode(kernel, facts)) {}

private:
    void run_space(const ir::Invocation& launch) const override {
        const FloatModes modes;
        const Extents tiles = bytecode_.tiles(launch.space);
        const std::size_t count = tiles[0] * tiles[1] * tiles[2];
        const std::size_t grain =
            bytecode_.shares_memory() ? count : count / 16 / host_threads() + 1;
        parallel_for(count, grain, [&](std::size_t begin, std::size_t end) {
            ir::interpret(bytecode_, launch, begin, end);
        });
    }

    ir::Bytecode bytecode_;
};

/// Calls a function of the library's own, in a kernel's place.
class CallbackKernel final : public HostKernel {
public:
    CallbackKernel(const HostCode& code, const ir::Kernel& kernel, const ir::Specialization& facts)
        : HostKernel(code, kernel.parameters, facts), callback_(code.callback) {}

private:
    void run_space(const ir::Invocation& launch) const override {
        const FloatModes modes;
        callback_(launch.data);
    }

    HostCallback callback_;
};

/// The code for the widest instructions that the host allows; null if there is none at all.
const CpuEntry* best_entry(const HostCode& code, bool is_guarded) {
    for (auto set = static_cast<std::size_t>(host_instruction_set()) + 1; set-- > 0;) {
        const auto& [guarded, unchecked] = code.printed.at(set);
        if (guarded.run != nullptr) {
            return is_guarded || unchecked.run == nullptr ? &guarded : &unchecked;
        }
    }
    return nullptr;
}

class HostEvent final : public Event {
public:
    bool done() const override { return true; }
    void wait() const override {}
    double seconds_since(const Event& earlier) const override {
        const auto elapsed = time_ - static_cast<const HostEvent&>(earlier).time_;
        return std::chrono::duration<double>(elapsed).count();
    }

private:
    std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

class HostQueue final : public Queue {
public:
    void execute(const Command& command) override {
        std::visit([](const auto& alternative) { run(alternative); }, command);
    }
    std::unique_ptr<Event> record(bool /*timed*/) override { return std::make_unique<HostEvent>(); }
    void wait(const Event& /*event*/) override {}
    void* native() const override { return nullptr; }

private:
    static void run(const Dispatch& dispatch) {
        static_cast<const HostKernel*>(dispatch.kernel)->run(dispatch.block);
    }

    static void run(const Copy& copy) {
        parallel_copy(copy.to->host + copy.to_offset, copy.from->host + copy.from_offset,
                      copy.bytes);
    }

    static void run(const Fill& fill) {
        auto* words = reinterpret_cast<std::uint32_t*>(fill.to->host + fill.offset);
        parallel_for(fill.bytes / sizeof(fill.word), std::size_t{64} << 10,
                     [&](std::size_t begin, std::size_t end) {
                         std::fill(words + begin, words + end, std::uint32_t{fill.word});
                     });
    }
};

class CpuBackend final : public Backend {
public:
    CpuBackend() {
        rlimit lockable{};
        traits_.max_grid = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
        traits_.host = true;
        traits_.can_wire = getrlimit(RLIMIT_MEMLOCK, &lockable) == 0 && lockable.rlim_cur > 0;
    }

    std::unique_ptr<Memory> allocate(std::size_t bytes, Placement /*placement*/) override {
        constexpr std::size_t smallest_mapping = std::size_t{64} << 10;
        if (bytes < smallest_mapping) {
            auto memory = std::make_unique<HeapMemory>(bytes);
            memory->place(std::aligned_alloc(buffer_alignment, bytes));
            return memory->host == nullptr ? nullptr : std::move(memory);
        }
        auto memory = std::make_unique<MappedMemory>(bytes);
        memory->place(platform::map_buffer(bytes));
        return memory->host == nullptr ? nullptr : std::move(memory);
    }

    std::unique_ptr<Memory> wrap(const NativeBuffer& native, std::size_t bytes) override {
        if (native.pointer == nullptr) {
            fail<InvalidArgument>("wrap: the cpu device needs NativeBuffer::pointer");
        }
        auto memory = std::make_unique<HostMemory>(bytes);
        memory->place(native.pointer);
        return memory;
    }

    bool wire(Memory& memory, bool wired) override {
        const auto* mapped = dynamic_cast<MappedMemory*>(&memory);
        return mapped != nullptr && (wired ? mlock : munlock)(mapped->host, mapped->bytes) == 0;
    }

    std::unique_ptr<Queue> open_queue(void* /*native*/) override {
        return std::make_unique<HostQueue>();
    }

    Executable build(const HostCode& code, const ir::Kernel& kernel,
                     const ir::Specialization& facts) override {
        const FloatModes modes;
        std::unique_ptr<HostKernel> built;
        const CpuEntry* const entry = best_entry(code, !facts.unchecked);
        if (code.callback != nullptr) {
            built = std::make_unique<CallbackKernel>(code, kernel, facts);
        } else if (!facts.checked && calls_directly_ && code.call_directly != nullptr &&
                   !facts.outlives_captures) {
            built = std::make_unique<DirectKernel>(code, kernel, facts);
        } else if (!facts.checked && entry != nullptr) {
            built = std::make_unique<PrintedKernel>(code, *entry, kernel, facts);
        } else {
            built = std::make_unique<InterpretedKernel>(kernel, facts);
        }
        return {built->layout(), std::move(built)};
    }

    std::shared_ptr<Module> compile(const Source& /*source*/) override { refuse_programs(); }
    std::shared_ptr<Module> load(std::string_view /*binary*/, bool /*raw*/) override {
        refuse_programs();
    }

private:
    [[noreturn]] static void refuse_programs() {
        fail<InvalidArgument>(
            "Program: the cpu device has no language but C++; launch a function instead");
    }

    bool calls_directly_ = is_switched_on("WEFT_DIRECT_CALLS");
};

}  // namespace

Listing list_adapters() {
    const auto [name, vendor, memory] = platform::host_processor();
    DeviceInfo info{
        .name = name.empty() ? "CPU" : name,
        .vendor = vendor == "GenuineIntel"   ? Vendor::intel
                  : vendor == "AuthenticAMD" ? Vendor::amd
                                             : Vendor::other,
        .api = Api::cpu,
        .driver = name_of(host_instruction_set()),
        .memory = memory,
        .max_buffer = memory,
        .compute_units = host_threads(),
        .cores = host_threads(),
        .max_tile_size = 1024,
        .tile_memory = std::size_t{256} << 10,
        .matrix_units = {false, "the cpu device uses none"},
    };
    for (const Feature feature : {Feature::f64, Feature::small_integers, Feature::atomics_64}) {
        set_feature(info, feature, true);
    }
    info.profile = {.host = true, .divergent_tile_size = 128, .fast_tiles = false};
    return {{Adapter{std::move(info), false,
                     [](ModuleCompiler) { return std::make_unique<CpuBackend>(); }}}};
}

}  // namespace weft::detail::cpu
