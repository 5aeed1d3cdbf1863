#include "runtime/parallel.hpp"

#include <algorithm>
#include <cstring>

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace weft::detail {

std::size_t host_threads() {
    return static_cast<std::size_t>(tbb::this_task_arena::max_concurrency());
}

void parallel_for(std::size_t count, std::size_t grain,
                  FunctionRef<void(std::size_t, std::size_t)> body) {
    if (count <= grain) {
        body(0, count);
        return;
    }
    using Runs = tbb::blocked_range<std::size_t>;
    // While it waits, the caller must not pick up a task of the program's own, which may use Weft.
    tbb::this_task_arena::isolate([&] {
        // Nor may the program, by cancelling its tasks, leave this loop half done.
        tbb::task_group_context context(tbb::task_group_context::isolated);
        const auto run = [&](const Runs& runs) {
            body(runs.begin() * grain, std::min(runs.end() * grain, count));
        };
        tbb::parallel_for(Runs(0, (count - 1) / grain + 1), run, context);
    });
}

void parallel_copy(void* to, const void* from, std::size_t bytes) {
    parallel_for(bytes, std::size_t{256} << 10, [&](std::size_t begin, std::size_t end) {
        std::memcpy(static_cast<std::byte*>(to) + begin,
                    static_cast<const std::byte*>(from) + begin, end - begin);
    });
}

}  // namespace weft::detail
