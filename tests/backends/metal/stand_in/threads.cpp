// A tile's threads are fibers, which take turns from one barrier or exchange to the next.
#include "threads.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstring>
#include <ranges>
#include <span>

#include "objects.hpp"

namespace stand_in {
namespace {

constexpr unsigned lanes = 32;
constexpr std::size_t stack_bytes = 1 << 20;

/// For the compiler's own `setjmp`. `swapcontext` makes a system call, and is ten times slower.
using Place = std::array<void*, 5>;

enum class State : std::uint8_t { ready, at_exchange, at_barrier, ended };

struct Fiber {
    Place place{};
    bool has_stack = false;
    State state = State::ended;
    Invocation invocation{};
    std::array<unsigned, 4> offered{};
};

// The big lock guards these.
std::array<Fiber, max_tile_threads> fibers;
std::array<Exchange, max_tile_threads / lanes> exchanges;
Fiber* current = nullptr;
const CompiledKernel* running = nullptr;
Place scheduler;

[[gnu::noinline]] void jump(Place& to) { __builtin_longjmp(to.data(), 1); }

[[gnu::noinline]] void switch_over(Place& from, Place& to) {
    if (__builtin_setjmp(from.data()) == 0) {
        jump(to);
    }
}

void pause(State state) {
    current->state = state;
    switch_over(current->place, scheduler);
}

void serve() {
    while (true) {
        running->run(current->invocation);
        pause(State::ended);
    }
}

[[gnu::noinline]] void start_on_new_stack() {
    void* const stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(stack != MAP_FAILED, "it has no room for a stack");
    ucontext_t context;
    getcontext(&context);
    // Staggered, so that the fibers' frames don't all share a few lines of the cache.
    context.uc_stack = {.ss_sp = stack, .ss_size = stack_bytes - (current - fibers.data()) * 192};
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    setcontext(&context);
}

[[gnu::noinline]] void resume(Fiber& fiber) {
    current = &fiber;
    if (std::exchange(fiber.has_stack, true)) {
        switch_over(scheduler, fiber.place);
    } else if (__builtin_setjmp(scheduler.data()) == 0) {
        start_on_new_stack();
    }
}

const Services services{.barrier = [] { pause(State::at_barrier); },
                        .exchange = [](const void* bytes, unsigned count) -> const Exchange* {
                            std::memcpy(current->offered.data(), bytes, count);
                            pause(State::at_exchange);
                            return &exchanges.at(current->invocation.local_index / lanes);
                        },
                        .yield =
                            [] {
                                if (running->synchronizes) {
                                    pause(State::ready);
                                }
                            },
                        .lane = [] { return current->invocation.local_index % lanes; }};

/// Gives a SIMD group one turn, and says whether it wants another before the next barrier.
bool step(std::span<Fiber> group, Exchange& exchange) {
    for (Fiber& fiber : std::views::reverse(group)) {
        if (fiber.state == State::ready) {
            resume(fiber);
        }
    }
    if (std::ranges::count(group, State::ready, &Fiber::state) != 0) {
        return true;
    }
    exchange.active = 0;
    for (unsigned lane = 0; lane < group.size(); ++lane) {
        if (group[lane].state == State::at_exchange) {
            std::ranges::copy(group[lane].offered, exchange.words[lane]);
            exchange.active |= 1U << lane;
            group[lane].state = State::ready;
        }
    }
    return exchange.active != 0;
}

void run_in_turns(const Invocation& launch, unsigned threads) {
    const std::span tile(fibers.data(), threads);
    for (unsigned i = 0; Fiber & fiber : tile) {
        fiber.invocation = launch;
        fiber.invocation.local_index = i++;
        fiber.state = State::ready;
    }
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        for (unsigned group = (threads + lanes - 1) / lanes; group-- > 0;) {
            const auto members =
                tile.subspan(std::size_t{group} * lanes, std::min(lanes, threads - group * lanes));
            // A group runs well ahead of the others, so that a missing barrier shows. But one of
            // its threads may be waiting for another group's.
            int turns = 100;
            while (turns > 0 && step(members, exchanges.at(group))) {
                --turns;
            }
            goes_on |= turns == 0;
        }
        if (!goes_on) {
            for (Fiber& fiber : tile) {
                goes_on |= fiber.state == State::at_barrier;
                fiber.state = fiber.state == State::at_barrier ? State::ready : fiber.state;
            }
        }
    }
}

}  // namespace

void run_grid(const CompiledKernel& kernel, Invocation launch) {
    std::fenv_t before;
    std::fegetenv(&before);
    std::fesetenv(FE_DFL_ENV);
#ifdef __x86_64__
    constexpr unsigned flushes_denormals = 0x8040;
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flushes_denormals);
#endif
    running = &kernel;
    launch.services = &services;
    const unsigned threads = launch.tile_extent[0] * launch.tile_extent[1] * launch.tile_extent[2];
    for (UInt tile = Size{launch.tiles[0], launch.tiles[1], launch.tiles[2]}.volume();
         tile-- > 0;) {
        launch.tile[0] = tile % launch.tiles[0];
        launch.tile[1] = tile / launch.tiles[0] % launch.tiles[1];
        launch.tile[2] = tile / launch.tiles[0] / launch.tiles[1];
        if (kernel.synchronizes) {
            run_in_turns(launch, threads);
            continue;
        }
        for (launch.local_index = threads; launch.local_index-- > 0;) {
            kernel.run(launch);
        }
    }
    std::fesetenv(&before);
}

}  // namespace stand_in
