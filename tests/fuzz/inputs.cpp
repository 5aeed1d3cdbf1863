#include "inputs.hpp"

#include <algorithm>

namespace fuzz {
namespace {

constexpr std::size_t max_threads = 768;
constexpr std::size_t max_length = 4000;
constexpr std::size_t max_rows = 32;
constexpr std::size_t max_columns = 16 * max_threads / max_rows;

/// Mixes in small and extreme values, which uniform numbers would never hit.
template <class T>
std::vector<T> random_values(std::mt19937_64& random, std::size_t count) {
    std::vector<T> values(count);
    for (T& value : values) {
        const u64 any = random();
        const u64 power = u64{1} << any % (8 * sizeof(T));
        const u64 choices[] = {any, any, any, any, any % 8, ~(any % 4), power, power - 1};
        value = static_cast<T>(choices[random() % 8]);
    }
    return values;
}

Fenced<HostVector> random_range(std::mt19937_64& random, std::size_t element_size) {
    const auto of = [&]<class T>(T) -> Fenced<HostVector> {
        std::vector<T> whole(max_length + 96);
        const std::vector<u64> words = random_values<u64>(random, whole.size() * sizeof(T) / 8);
        std::memcpy(whole.data(), words.data(), whole.size() * sizeof(T));
        return {whole, 32 + random() % 2 * (random() % 16), max_length};
    };
    switch (element_size) {
    case 1: return of(u8{});
    case 2: return of(u16{});
    case 4: return of(u32{});
    case 8: return of(u64{});
    default: return of(Triple{});
    }
}

}  // namespace

Grid grid_of(HostMemory& m) {
    using enum HostMemory::Layout;
    const std::array extents{m.rows, m.columns};
    switch (m.layout) {
    case transposed: return {m.input.data(), extents, {1, max_rows}};
    case mirrored: return {&m.input[max_columns - 1], extents, {max_columns, -1}};
    default: return {m.input.data(), extents, {max_columns, 1}};
    }
}

weft::Array grid_of(DeviceMemory& m) {
    using enum DeviceMemory::Layout;
    weft::Array whole = m.layout == transposed
                            ? weft::Array::view(m.input, {max_columns, max_rows}).transpose()
                            : weft::Array::view(m.input, {max_rows, max_columns});
    whole = m.layout == mirrored ? whole.flip(1) : whole;
    return whole.slice(0, 0, m.rows).slice(1, 0, m.columns);
}

HostMemory random_memory(const Case& kernel) {
    std::mt19937_64 random(kernel.seed);
    Settings settings{static_cast<i8>(random()), static_cast<i64>(random()),
                      static_cast<u16>(random())};
    std::ranges::copy(random_values<u32>(random, std::size(settings.words)), settings.words);
    return {settings,
            random_values<u32>(random, 16 * max_threads),
            random_values<u8>(random, max_threads),
            random_values<u32>(random, 16 * max_threads),
            random_values<u32>(random, 12),
            random_values<u16>(random, max_threads),
            random_values<u64>(random, max_threads),
            random_range(random, kernel.source_element_size),
            random_range(random, kernel.target_element_size),
            max_rows,
            max_columns};
}

void vary_settings(HostMemory& memory, const weft::Space& space, std::mt19937_64& random) {
    Settings& settings = memory.settings;
    for (i32& offset : settings.offsets) {
        offset = random() % 8 == 0 ? -1 - static_cast<i32>(random() % 3)
                                   : static_cast<i32>(random() % 9);
    }
    for (u32& count : settings.counts) {
        count = random() % 7;
    }
    settings.slack = random() % 4 == 0 ? 1 : 0;
    for (u64& edge : settings.edges) {
        constexpr std::array<int, 10> powers{7, 8, 15, 16, 31, 31, 32, 32, 63, 64};
        const int power = powers.at(random() % powers.size());
        const u64 crossed = power == 64 ? 0 : u64{1} << power;
        const u64 distance = random() % (space.width() + 1);
        edge = random() % 4 == 0 ? crossed + distance : crossed - distance;
    }
    memory.layout = static_cast<HostMemory::Layout>(random() % 2 * (1 + random() % 2));
}

weft::Space vary_space(const weft::Space& space, std::mt19937_64& random) {
    const auto up_to = [&](std::size_t most) { return 1 + random() % most; };
    const weft::Tile tile = space.tile();
    if (tile.is_auto()) {
        const std::size_t width = random() % 4 == 0 ? up_to(30) : 30 + up_to(270);
        const std::size_t rows = std::min<std::size_t>(max_threads / width, 12);
        const std::size_t height = up_to(rows);
        return {width, height, up_to(rows / height)};
    }
    const std::size_t tiles =
        std::min<std::size_t>(max_threads / (tile.x() * tile.y() * tile.z()), 4);
    const std::size_t across = up_to(tiles);
    const std::size_t down = up_to(tiles / across);
    return weft::Space(across * tile.x() - random() % tile.x(),
                       down * tile.y() - random() % tile.y(), up_to(tile.z()))
        .tile(tile);
}

HostMemory with_lengths(HostMemory memory, const Lengths& lengths) {
    memory.source.length = lengths[0];
    memory.target.length = lengths[1];
    memory.rows = lengths[2];
    memory.columns = lengths[3];
    return memory;
}

}  // namespace fuzz
