#include <weft/launch.hpp>
#include <weft/vec.hpp>

namespace {

void kernel(int& out) { out = VALUE; }

}  // namespace

int FUNCTION() {
    weft::Vec<int> out(1);
    weft::launch<kernel>(1, out);
    return out.get(0);
}
