// A program for `weft inspect` to read.
#include <weft/launch.hpp>
#include <weft/vec.hpp>

namespace {

void scale(const weft::Thread& thread, float factor, std::span<float> values) {
    values[thread.x()] *= factor;
}

void halve(double& value) { value /= 2; }

}  // namespace

int main() {
    weft::Vec<float> values{1, 2};
    weft::launch<scale>(values.size(), weft::constant(3.0F), values);
    weft::precompile<halve>(1, weft::Vec<double>(1));
    return values.get(1) == 6 ? 0 : 1;
}
