// It reaches each kind of kernel that is built into the library, and launches none of its own.
#include <iostream>

#include <weft/weft.hpp>

int main() {
    const weft::Array x = weft::Array::from({3.F, 1.F, 2.F});
    const weft::Array sorted = weft::take(x, weft::argsort(x));
    std::cout << weft::cumsum(sorted) * weft::matmul(x, x) - weft::max(x) << '\n';
}
