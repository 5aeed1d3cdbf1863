// Built into two libraries, each with an ENTRY and a GAIN of its own.
#include <weft/launch.hpp>
#include <weft/vec.hpp>

namespace {

void amplify(int& value) { value *= GAIN; }

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): both libraries are to export it.
void raise_by_gain(int& value) { value += GAIN; }

int ENTRY() {
    weft::Vec<int> values{10};
    weft::launch<amplify>(1, values);
    const int amplified = values.get(0);

    int direct = amplified;
    raise_by_gain(direct);
    weft::launch<raise_by_gain>(1, values);
    return values.get(0) == direct ? amplified : -1;
}
