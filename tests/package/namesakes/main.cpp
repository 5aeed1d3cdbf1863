// It is linked first, so its globals are initialised before those of the libraries.
#include <cstdio>
#include <exception>

int first();
int second();

const int printed = [] {
    try {
        return std::printf("%d %d\n", first(), second());
    } catch (const std::exception& error) {
        return std::puts(error.what());
    }
}();

int main() { return printed > 0 ? 0 : 1; }
