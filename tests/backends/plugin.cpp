// Built twice with different steps, so that two libraries each have a kernel of one name.
#include <weft/launch.hpp>
#include <weft/vec.hpp>

void lift(int& value) { value += STEP; }

extern "C" void apply(weft::Vec<int>& values) { weft::launch<lift>(values.size(), values); }
