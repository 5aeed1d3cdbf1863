// Built into two libraries, each with an ENTRY and a GAIN of its own.
#include <weft/launch.hpp>
#include <weft/vec.hpp>

namespace {

void amplify(int& value) { value *= GAIN; }

}  // namespace

int ENTRY() {
    weft::Vec<int> values{10};
    weft::launch<amplify>(1, values);
    return values.get(0);
}
