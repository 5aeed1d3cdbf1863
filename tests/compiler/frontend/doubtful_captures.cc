// Closures that g++ and clang can't be shown to fill alike. A comment with a code marks each line
// that must be reported, and has some words of its message.
#include <cmath>

#include <weft/parallel_for.hpp>
#include <weft/vec.hpp>

template <class... Terms>
void add(weft::Vec<int>& x, Terms... terms) {
    weft::parallel_for(1, [=, &x](int i) { x[i] = (terms + ...); });  // E015 captured pack 'terms'
}

void launch_all(weft::Vec<int>& x) {
    add(x, 1, 2);
    // Only g++ takes this for a constant.
    const int root = std::sqrt(16.0);
    weft::parallel_for(1, [&](int i) { x[i] = root; });  // E015 clang captures 'root'
}
