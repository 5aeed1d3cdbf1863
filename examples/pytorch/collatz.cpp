// A Python module whose kernel has a loop that no tensor operation expresses.
//
//   x = torch.arange(1, 10**8, device="cuda")      # or a NumPy array
//   collatz.count_steps(x)
#include <cstdint>
#include <limits>

#include "tensors.hpp"

namespace {

/// Replaces a number by the steps of "halve it if even, else triple it and add 1" that take it to
/// 1; or by -1 if it is not positive, or outgrows its type on the way.
void count_steps(std::int64_t& number) {
    constexpr std::int64_t largest_odd = (std::numeric_limits<std::int64_t>::max() - 1) / 3;
    std::int64_t value = number;
    std::int64_t steps = 0;
    for (; value > 1; ++steps) {
        value = value % 2 == 0 ? value / 2 : value <= largest_odd ? 3 * value + 1 : 0;
    }
    number = value == 1 ? steps : -1;
}

}  // namespace

NB_MODULE(collatz, module) {
    tensors::prepare();
    module.def(
        "count_steps",
        [](nanobind::handle numbers) {
            tensors::use(numbers, [](weft::Array& array) {
                weft::launch<count_steps>(array.size(), array);
            });
        },
        nanobind::arg("numbers"),
        "Replaces each of a contiguous array's int64 numbers by its Collatz steps, in place.");
}
