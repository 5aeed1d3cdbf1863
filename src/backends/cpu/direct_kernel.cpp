#include "backends/cpu/direct_kernel.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include <weft/error.hpp>
#include <weft/tile_thread.hpp>

#include "backends/interface/direct_call.hpp"
#include "support/float_modes.hpp"

namespace weft::detail::cpu {
namespace {

/// Where the threads of a tile wait for each other.
class Rendezvous {
public:
    /// Unwinds the other threads once one has faulted.
    struct Abandoned {};

    explicit Rendezvous(std::size_t size) : given_(size), combined_(size) {}

    /// The end of the kernel is a meeting too, at no line.
    std::uint64_t meet(std::size_t thread, CallSite site, std::uint64_t word, Combine combine,
                       std::uint32_t source) {
        std::unique_lock lock(mutex_);
        if (waiting_ != 0 && (combine != combine_ || site.line != site_.line ||
                              std::strcmp(site.file, site_.file) != 0)) {
            const CallSite barrier = site_.line != 0 ? site_ : site;
            weft_intrinsic_fail("only part of the tile reaches this sync() or collective",
                                barrier.file, barrier.line);
        }
        site_ = site;
        combine_ = combine;
        given_[thread] = word;
        const std::size_t round = rounds_;
        if (++waiting_ == given_.size()) {
            if (combine != nullptr) {
                combine(given_.data(), static_cast<std::uint32_t>(given_.size()));
            }
            given_.swap(combined_);
            waiting_ = 0;
            ++rounds_;
            changed_.notify_all();
        }
        changed_.wait(lock, [&] { return rounds_ != round || abandoned_; });
        if (abandoned_) {
            throw Abandoned{};
        }
        return combined_[source];
    }

    /// Whether this is the first call.
    bool abandon() {
        const std::scoped_lock lock(mutex_);
        changed_.notify_all();
        return !std::exchange(abandoned_, true);
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::size_t waiting_ = 0;
    std::size_t rounds_ = 0;
    CallSite site_;
    Combine combine_ = nullptr;
    std::vector<std::uint64_t> given_;
    std::vector<std::uint64_t> combined_;
    bool abandoned_ = false;
};

/// The tile memory that a kernel asks for by `TileThread::memory`.
class PlacedMemory {
public:
    void* at(const SourcePlace& place, std::size_t bytes, std::size_t alignment) {
        const std::scoped_lock lock(mutex_);
        void*& block = blocks_[{place.file_name(), place.function_name(), place.line(),
                                place.column(), bytes}];
        if (block == nullptr) {
            block = arena_.allocate(bytes, std::max<std::size_t>(alignment, ir::wide_bytes));
        }
        return block;
    }

private:
    using Key = std::tuple<std::string_view, std::string_view, unsigned, unsigned, std::size_t>;

    std::mutex mutex_;
    std::pmr::monotonic_buffer_resource arena_;
    std::map<Key, void*> blocks_;
};

struct TileSeat {
    Rendezvous* rendezvous = nullptr;
    PlacedMemory* memory = nullptr;
    std::size_t local_index = 0;
};

constinit thread_local TileSeat seat;

/// Turns what `body` throws into a fault of the thread.
void run_as(const DirectThread& work, FunctionRef<void()> body) {
    const TileThread thread(work.extents, work.tile, work.tile_position, work.local_index);
    const Extents position{thread.x(), thread.y(), thread.z()};
    try {
        const InDirectCall scope;
        body();
    } catch (const Rendezvous::Abandoned&) {
        throw;
    } catch (const KernelFault& fault) {
        throw ThreadFault{fault.what(), "", position};
    } catch (const std::exception& error) {
        throw ThreadFault{fmt::format("it throws an exception: {}", error.what()), "", position};
    } catch (...) {
        throw ThreadFault{"it throws an exception", "", position};
    }
}

}  // namespace

DirectKernel::DirectKernel(const HostCode& code, const ir::Kernel& kernel,
                           const ir::Specialization& facts)
    : HostKernel(code, kernel.parameters, facts),
      call_(code.call_directly),
      cooperative_(kernel.cooperative) {
    for (const ir::Capture& capture : kernel.captures) {
        if (capture.kind == ir::Capture::Kind::in_place) {
            in_place_.at(capture.parameter) = true;
        }
    }
}

void DirectKernel::run_space(const ir::Invocation& launch) const {
    const FloatModes modes;
    if (cooperative_) {
        run_tiles(launch);
        return;
    }
    const auto& [space, data, counts] = launch;
    for (std::size_t index = 0; index < space[0] * space[1] * space[2]; ++index) {
        const DirectThread work{space,  {1, 1, 1},       ir::unflatten(index, space), 0, data,
                                counts, in_place_.data()};
        run_as(work, [&] { call_(work); });
    }
}

void DirectKernel::run_tiles(const ir::Invocation& launch) const {
    Scratch scratch;
    void* const* const data = with_tile_memory(launch.data, launch.counts, scratch);
    const Extents tiles = count_tiles(launch.space, tile());
    Rendezvous rendezvous(layout().tile_size);
    PlacedMemory memory;
    std::exception_ptr first_fault;
    const auto run_thread = [&](std::size_t local_index) {
        seat = {&rendezvous, &memory, local_index};
        try {
            for (std::size_t number = 0; number < tiles[0] * tiles[1] * tiles[2]; ++number) {
                const DirectThread work{launch.space,    tile(), ir::unflatten(number, tiles),
                                        local_index,     data,   launch.counts,
                                        in_place_.data()};
                run_as(work, [&] {
                    call_(work);
                    rendezvous.meet(local_index, {""}, 0, nullptr, 0);
                });
            }
        } catch (...) {
            if (rendezvous.abandon()) {
                first_fault = std::current_exception();
            }
        }
    };
    std::vector<std::thread> threads;
    const auto join_all = [&] { std::ranges::for_each(threads, &std::thread::join); };
    try {
        while (threads.size() < layout().tile_size) {
            threads.emplace_back(run_thread, threads.size());
        }
    } catch (...) {
        rendezvous.abandon();
        join_all();
        throw;
    }
    join_all();
    if (first_fault != nullptr) {
        std::rethrow_exception(first_fault);
    }
}

}  // namespace weft::detail::cpu

std::uint64_t weft::detail::exchange_in_tile(CallSite site, std::uint64_t word, Combine combine,
                                             std::uint32_t source) {
    if (cpu::seat.rendezvous == nullptr) {
        weft_intrinsic_fail("sync() and the collectives need a launch of a TileThread kernel",
                            site.file, site.line);
    }
    return cpu::seat.rendezvous->meet(cpu::seat.local_index, site, word, combine, source);
}

void* weft::detail::tile_memory_at(const SourcePlace& place, std::size_t count, std::size_t size,
                                   std::size_t alignment) {
    if (cpu::seat.memory == nullptr) {
        weft_intrinsic_fail("memory() needs a launch of a TileThread kernel", place.file_name(),
                            place.line());
    }
    return cpu::seat.memory->at(place, count * size, alignment);
}

extern "C" void weft_intrinsic_fail(const char* message, const char* file, unsigned line) {
    throw weft::KernelFault(file == nullptr ? message
                                            : fmt::format("{}:{}: {}", file, line, message));
}

extern "C" void weft_intrinsic_library_fault(const char* message, std::int64_t index,
                                             std::size_t extent) {
    throw weft::KernelFault(fmt::format(fmt::runtime(message), index, extent));
}
