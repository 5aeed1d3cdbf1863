#include <span>

#include <weft/launch.hpp>
#include <weft/vec.hpp>

static void kernel(std::span<int> out) {
#ifdef __FAST_MATH__
    out[0] = 20;
#else
    out[0] = -1;
#endif
}

int from_late() {
    weft::Vec<int> out(1);
    weft::launch<kernel>(1, out);
    return out.get(0);
}
