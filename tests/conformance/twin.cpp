// Linted alone, since it repeats a name on purpose.
#include "conformance/twin.hpp"

namespace weft::test {
namespace {

void stamp(int& value) { value = 10 * value + 2; }

}  // namespace

void stamp_in_twin(Vec<int>& values) { launch<stamp>(values.size(), values); }

}  // namespace weft::test
