// What g++ and clang see differently, in ways that weftc can't mend. A comment with a code marks
// each line that must be reported, and has some words of its message.
#include <weft/launch.hpp>
#include <weft/vec.hpp>

// Only g++ knows this built-in function.
#define HIDDEN(x) __builtin_assoc_barrier(x)

float called(float x) {
#ifndef __clang__  // E015 conditional
    x = HIDDEN(x) + 1;
#endif
    return x;
}

#ifdef __clang__  // E015 conditional
constexpr int lanes = 4;
#else
constexpr int lanes = sizeof(HIDDEN(1.0));
#endif
constexpr int twice_lanes = 2 * lanes;

static int workers = 1;

void configure() {
#if __GNUC__ > 4  // E015 conditional
    workers = HIDDEN(8);
#endif
}

// No kernel depends on these two.
#ifdef __clang__
float on_host(float x) { return x; }
#else
float on_host(float x) { return HIDDEN(x); }
#endif

float also_on_host(float x) {
#ifndef __clang__
    x = HIDDEN(x);
#endif
    return on_host(x);
}

void tests_macros(float& x) { x = called(x) * twice_lanes + workers; }

struct Base {
    double weight;
    int id;
    ~Base() = default;
};

// Clang can be told the layout of a name, but not of one instance.
template <class Tag>
struct Body : Base {  // E015 'tag' at byte 16 of 'Body', and clang at byte 12
    Tag tag;
};

template <int... N>
void fold_with_start(weft::Vec<float>& x) {
    const auto run = [&](auto kernel) { weft::launch(1, kernel, x); };
    (run([](float& v) { v = 0; }), ..., run([](float& v) { v += N; }));  // E015 fold
}

void launch_all(weft::Vec<float>& x) {
    weft::launch<tests_macros>(1, x);
    weft::launch(
        1, [](Body<char> a, Body<short> b, float& v) { v = a.tag + b.tag; }, Body<char>{},
        Body<short>{}, x);
    fold_with_start<1, 2>(x);
}
