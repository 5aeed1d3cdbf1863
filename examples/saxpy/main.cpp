#include <iostream>

#include <weft/weft.hpp>

int main() {
    const weft::Vec<float> x{1, 2, 3};  // On the best device.
    weft::Vec<float> y{10, 20, 30};
    const float a = 2;
    weft::parallel_for(x.size(), [&](std::size_t i) { y[i] += a * x[i]; });  // An ordinary loop.
    std::cout << y << '\n';                                                  // [12, 24, 36]
}
