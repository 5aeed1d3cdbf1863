// Prints what its kernels saw. <weft/weft.hpp> and <string_view> come as precompiled headers.
#include <iostream>
#include <span>

#include "generated.hpp"
#include "settings.hpp"

int from_late();
int from_static();
int from_shared();
int from_unmarked();

#ifdef NDEBUG
constexpr int from_configuration = 7;
#else
constexpr int from_configuration = 8;
#endif

// late.cpp has a kernel of the same name and type.
static void kernel(std::span<int> out) {
    int i = 0;
    for (const int value : {from_header, FROM_CXX_FLAGS, FROM_SHELL, FROM_SOURCE, FROM_FOLDER,
                            from_generated, from_configuration}) {
        out[i++] = value;
    }
    out[i] = std::string_view(TEXT) == "a 'b';$c" ? 9 : -1;
}

int main() {
    std::cout << "device " << weft::Device::current().id() << '\n';

    weft::Vec<int> flags(8);
    weft::launch<kernel>(1, flags);
    std::cout << "flags " << flags << '\n';

    // A fused multiply-add would keep the 2^-26 that rounding the product loses.
    weft::Vec<float> x{1 + 0x1p-13F};
    weft::launch(1, [](float& a, float b) { a = a * a - b; }, x, 1 + 0x1p-12F);
    std::cout << "contracted " << (x.get(0) != 0) << '\n';

    // With AVX-512, clang gets this choice wrong unless Weft keeps it apart from the merge.
    weft::Vec<unsigned> merged(64, 0x6789a);
    const auto merge = [](const int& merges, const unsigned& x, unsigned& y) {
        const unsigned a = x * 7;
        const unsigned b = y * 9;
        y = merges > 0 ? (a & 0xff0) | (b & ~0xff0U) : b;
    };
    weft::launch(64, merge, weft::Vec<int>(64, 1), weft::Vec<unsigned>(64, 0x12345), merged);
    std::cout << "merged " << merged.get(32) << '\n';

    const char small = static_cast<char>(flags.get(1));
    const double large = flags.get(2);
    weft::parallel_for(2,
                       [=, &flags](int i) { flags[i] = static_cast<int>(large) * 10 + small + i; });
    std::cout << "captured " << flags.slice(0, 2) << '\n';

#ifndef __NO_MATH_ERRNO__
    std::cout << "math-errno kept\n";
#endif
    std::cout << "others " << from_late() << ' ' << from_static() << ' ' << from_shared() << '\n';

    try {
        from_unmarked();
    } catch (const weft::CompileError& error) {
        std::cout << "unmarked " << error.what() << '\n';
    }
}
