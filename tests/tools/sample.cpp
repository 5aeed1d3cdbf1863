// A program for `weft inspect` to read.
#include <weft/launch.hpp>
#include <weft/vec.hpp>

namespace {

void scale(float factor, float& value) { value *= factor; }

}  // namespace

int main() {
    weft::Vec<float> values{1, 2};
    weft::launch<scale>(values.size(), weft::constant(3.0F), values);
    return values.get(1) == 6 ? 0 : 1;
}
