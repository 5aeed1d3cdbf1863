// Built into two libraries, each with an ENTRY and a GAIN of its own.
#include <weft/launch.hpp>
#include <weft/vec.hpp>

// NOLINTNEXTLINE(misc-use-internal-linkage): both libraries are to export it.
void amplify(int& value) { value *= GAIN; }

int ENTRY() {
    weft::Vec<int> values{10};
    weft::launch<amplify>(1, values);
    int direct = 10;
    amplify(direct);
    return values.get(0) == direct ? direct : -1;
}
