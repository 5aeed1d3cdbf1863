#include <iostream>

#include <weft/weft.hpp>

void saxpy(float a, const float& x, float& y) { y = a * x + y; }  // An ordinary function.

int main() {
    const weft::Vec<float> x{1, 2, 3};  // On the best device.
    weft::Vec<float> y{10, 20, 30};
    weft::launch<saxpy>(x.size(), 2.0F, x, y);
    std::cout << y << '\n';  // [12, 24, 36]
}
