// Kernels that weftc must refuse or warn about. A comment of the form `E001 words` marks the line
// that the diagnostic must name, with its code and part of its text.

#include <immintrin.h>
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <weft/weft.hpp>

int inner(int count) {
    std::vector<int> values(count, 1);  // E001 allocates on the heap
    return values[count / 2] + values.at(count % 7);
}
int outer(int count) { return inner(count) + 1; }
void uses_vector(int& x) { x = outer(x); }

void uses_malloc(int& x) {
    auto* cells = static_cast<int*>(std::calloc(x, sizeof(int)));  // E001 calloc
    cells[x / 2] = 1;
    x = cells[x / 3];
}

int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);  // E002 fibonacci
}
void recurses(int& x) { x = fibonacci(x); }

[[gnu::weak]] int hook(int x) { return x; }
void calls_weak(int& x) { x = hook(x); }  // E007 hook

int clockwise(int x);
void calls_namesake(int& x) { x = clockwise(x); }  // E007 clockwise

void stacks_up(int& x) {
    int* cells[4]{};
    for (int i = 0; i < x; ++i) {
        cells[i] = static_cast<int*>(__builtin_alloca(sizeof(int)));  // E010 alloca
        *cells[i] = i;
    }
    x = *cells[x / 2];
}

struct Node {
    virtual int weight() const { return 1; }
};
struct Branch : Node {
    Branch(const Node* left, const Node* right) : left(left), right(right) {}
    int weight() const override { return left->weight() + right->weight(); }  // E003 virtual
    const Node* left;
    const Node* right;
};
void walks_tree(int& x) {
    const Node leaf;
    const Branch branch(&leaf, &leaf);
    const Node* nodes[]{&leaf, &branch, &leaf};
    x = nodes[x]->weight();
}

void calls_pointer(std::array<int (*)(int), 1> functions, int& x) {
    x = functions[0](x);  // E003 indirect
}

struct Animal {
    virtual int legs() const;
};
struct Holder {
    const Animal* animal;
};
void calls_virtual(Holder holder, int& x) {
    x = holder.animal->legs();  // E003 virtual
}

void assembles(int& x) {
    asm volatile("incl %0" : "+r"(x));  // E004 inline assembly
}

void uses_intrinsic(float& x) {
    x = _mm_cvtss_f32(_mm_rsqrt_ss(_mm_set_ss(x)));  // E004 rsqrt
}

int counter = 0;
void writes_global(int& x) {
    counter = x;  // E005 writes the global 'counter'
}

static std::array<int, 4> changed_by_host{1, 2, 3, 4};
void change(int i) { changed_by_host[i] = 0; }
void reads_changed_global(int& x) {
    x = changed_by_host[x];  // E005 changed_by_host
}

static int escapes[2] = {1, 2};
void elsewhere(int*);
void hand_out() { elsewhere(escapes); }
void reads_escaped_global(int& x) {
    x = escapes[x];  // E005 escapes
}

const int from_environment = std::atoi(std::getenv("HOME"));
void reads_run_time_constant(int& x) {
    x = from_environment;  // E005 from_environment
}

void remembers_first_call(int& x) {
    static const int first = x;
    x += first;  // E005 first
}

extern const int defined_elsewhere[];
void reads_other_file(int& x) {
    x = defined_elsewhere[x];  // E005 another file
}

thread_local int per_thread = 1;
void reads_thread_local(int& x) {
    x = per_thread;  // E005 per_thread
}

void streams(int& x) {
    std::cout << x << '\n';  // E006 I/O
}

void opens_file(int& x) {
    x = std::fopen("data", "r") != nullptr;  // E006 fopen
}

void reads_clock(long& x) {
    x = std::chrono::steady_clock::now().time_since_epoch().count();  // E006 now
}

void exits(int& x) {
    std::exit(x);  // E006 exit
}

int declared_only(int);
void calls_unseen(int& x) {
    x = declared_only(x);  // E007 declared_only(int)
}

struct View {
    const int* data;
};
void follows_value(View view, int& x) {
    x = view.data[x];  // E008 from the host
}

void follows_element(const View& view, int& x) {
    x = *view.data;  // E008 from the host
}

void follows_integer(std::uintptr_t address, int& x) {
    x = *reinterpret_cast<const int*>(address);  // E008 from the host
}

void leaks_pointer(const int& x, View& view) {
    view.data = &x;  // E008 stores a pointer
}

void makes_vec(int& x) {
    x = weft::Vec<int>(x).get(0);  // E009 only on the host
}

void launches(int& x) {
    weft::launch(x, [] {});  // E009 only on the host
}

void shares_long_double(long double& x) {
    x = x / 3 + 1;  // E010 long double in memory
}

void sums_in_long_double(int count, double& x) {
    long double sum = 0;
    for (int i = 0; i < count; ++i) {
        sum += x * i;  // E010 round a loop
    }
    x = static_cast<double>(sum);
}

void multiplies_in_long_double(long factor, long& x) {
    x = static_cast<long>(static_cast<long double>(x) * factor / 1000);  // E010 64-bit integer
}

void exceeds_double(double& x) {
    x = static_cast<double>(x * 1e400L);  // E010 range of long double
}

void polls_byte(std::span<char> flags) {
    for (char seen = 0; seen == 0;) {
        seen = static_cast<volatile char&>(flags[0]);  // E010 polls
    }
}

void uses_variable_array(int& x) {
    int cells[x];  // E010 length
    cells[x / 2] = 1;
    x = cells[x / 3];
}

int sum_of(int count, ...) {
    std::va_list rest;
    va_start(rest, count);
    return va_arg(rest, int) + count;
}
void uses_varargs(int& x) {
    x = sum_of(x, 2);  // E010 va_list
}

void uses_byte_atomic(char& x) {
    ++std::atomic_ref(x);  // E010 atomic
}

void casts_const_away(const int& x) {
    const_cast<int&>(x) = 1;  // E010 takes as const
}

void casts_const_away_at_times(std::span<const int> first, std::span<int> second, int pick) {
    *(pick != 0 ? const_cast<int*>(first.data()) : second.data()) = 1;  // E010 takes as const
}

void prints_count(int& x) {
    std::printf("%n", &x);  // E010 conversion
}

void prints_buffer(std::span<const char> text) {
    std::printf("<%s>", text.data());  // E011 %s
}

void formats_buffer(std::span<const char> text) {
    std::printf(text.data(), 1);  // E011 format
}

void checks_with_buffer(std::span<const char> text) {
    weft::check(text.empty(), text.data());  // E011 message
}

void catches(int& x) {
    try {
        x = std::array{1, 2}.at(x);  // E012 catch
    } catch (const std::out_of_range&) {
        x = 0;
    }
}

void has_huge_local(int& x) {
    std::array<int, 100'000> cells;
    cells[x] = 1;  // E013 128 KiB
    x = cells[x / 2];
}

void syncs_in_branch(const weft::TileThread& t) {
    if (t.local_index() < 5) {
        t.sync();  // W014 depends on the thread
    }
}

void returns_before_sync(const weft::TileThread& t, std::span<int> out) {
    if (!t.in_bounds()) {
        return;
    }
    out[t.index()] = t.sum(1);  // W014 depends on the thread
}

void syncs_in_uneven_loop(const weft::TileThread& t, std::span<const int> counts) {
    for (int i = 0; i < counts[t.index()]; ++i) {
        t.sync();  // W014 depends on the thread
    }
}

void syncs_evenly(const weft::TileThread& t, std::span<int> values) {
    weft::check(t.index() < values.size(), "too few values");
    for (int i = 0; t.tile_index() % 2 == 0 && i < values[t.tile_index()]; ++i) {
        if (t.local_index() == 0) {
            ++values.back();
        }
        if (t.max(values[t.index()]) > 3) {
            t.sync();
        }
    }
}

int doubled(int x) { return 2 * x; }
void in_another_file(int& x);

void misuse_launches(weft::Vec<int>& ints) {
    weft::launch(1, [](const int& x) { return doubled(x); }, ints);  // E021 returns a value
    weft::launch<in_another_file>(1, ints);                          // E007 in_another_file
}

template <class... Terms>
void add_pack(weft::Vec<int>& x, Terms... terms) {
    weft::parallel_for(1, [&](int i) { x[i] = (terms + ...); });  // E015 captured pack 'terms'
}
template void add_pack(weft::Vec<int>&, int, int);

void pick_matrix(const weft::TileThread& t, weft::View<float, 2> out, int which) {
    using Matrix = weft::TileMatrix<float, 16, 16>;
    const std::array<Matrix, 2> all{Matrix(t, 1), Matrix(t, 2)};  // E022 in memory
    t.store(out, 0, 0, all[which]);
}

void load_from_local(const weft::TileThread& t, weft::View<float, 2> out) {
    const std::array<float, 4> own{1, 2, 3, static_cast<float>(t.tile_x())};
    const weft::View<const float, 2> view(own.data(), {2, 2}, {2, 1});
    t.store(out, 0, 0, t.load<16, 16>(view, 0, 0));  // E022 neither a buffer
}

void misuse_matrices(const weft::Array& out) {
    weft::launch<pick_matrix>(weft::tiles(1), out, 1);
    weft::launch<load_from_local>(weft::tiles(1), out);
}

struct Shape {
    int sides;
};
struct Prism : Shape {
    int height;
};

void misuse_captures(weft::Vec<int>& ints, const std::vector<int>& on_host, const int* pointer,
                     std::optional<weft::Slice<int>>& maybe, const Shape& shape, int& a, int& b) {
    using weft::parallel_for;
    int total = 0;
    parallel_for(1, [&](int i) { total += ints[i]; });                // E016 'total'
    parallel_for(1, [&, copy = ints](int i) { ints[i] = copy[0]; });  // E017 'copy' by value
    parallel_for(1, [&](int i) { ints[i] = on_host[i]; });            // E018 std::vector 'on_host'
    parallel_for(1, [&](int i) { ints[i] = pointer[i]; });            // E008 follows 'pointer'
    parallel_for(1, [&](int i) { (*maybe)[i] = 1; });                 // E019 'maybe
    parallel_for(1, [&](int i) {
        ints[i] = static_cast<const Prism&>(shape).height;  // E020 4 bytes of 'shape'
    });
    parallel_for(1, [&](int i) { ints[i] = &a == &b ? 1 : 2; });  // E008 compares the addresses
}

void launch_all(weft::Vec<int>& ints, weft::Vec<char>& chars, weft::Vec<View>& views) {
    using weft::launch;
    launch<uses_vector>(1, ints);
    launch<uses_malloc>(1, ints);
    launch<recurses>(1, ints);
    launch<walks_tree>(1, ints);
    launch<calls_weak>(1, ints);
    launch<calls_namesake>(1, ints);
    launch<stacks_up>(1, ints);
    launch<calls_pointer>(1, std::array{fibonacci}, ints);
    launch<calls_virtual>(1, Holder{}, ints);
    launch<assembles>(1, ints);
    launch<uses_intrinsic>(1, weft::Vec<float>(1));
    launch<writes_global>(1, ints);
    launch<reads_changed_global>(1, ints);
    launch<reads_escaped_global>(1, ints);
    launch<reads_run_time_constant>(1, ints);
    launch<remembers_first_call>(1, ints);
    launch<reads_other_file>(1, ints);
    launch<reads_thread_local>(1, ints);
    launch<streams>(1, ints);
    launch<opens_file>(1, ints);
    launch<reads_clock>(1, weft::Vec<long>(1));
    launch<exits>(1, ints);
    launch<calls_unseen>(1, ints);
    launch<follows_value>(1, View{}, ints);
    launch<follows_element>(1, views, ints);
    launch<follows_integer>(1, 0, ints);
    launch<leaks_pointer>(1, ints, views);
    launch<makes_vec>(1, ints);
    launch<launches>(1, ints);
    launch<shares_long_double>(1, weft::Vec<long double>(1));
    launch<sums_in_long_double>(1, 5, weft::Vec<double>(1));
    launch<multiplies_in_long_double>(1, 5, weft::Vec<long>(1));
    launch<exceeds_double>(1, weft::Vec<double>(1));
    launch<polls_byte>(1, chars);
    launch<uses_variable_array>(1, ints);
    launch<uses_varargs>(1, ints);
    launch<uses_byte_atomic>(1, chars);
    launch<casts_const_away>(1, ints);
    launch<casts_const_away_at_times>(1, ints, ints, 1);
    launch<prints_count>(1, ints);
    launch<prints_buffer>(1, chars);
    launch<formats_buffer>(1, chars);
    launch<checks_with_buffer>(1, chars);
    launch<catches>(1, ints);
    launch<has_huge_local>(1, ints);
    launch<syncs_in_branch>(1);
    launch<returns_before_sync>(1, ints);
    launch<syncs_in_uneven_loop>(1, ints);
    launch<syncs_evenly>(1, ints);
}
