#include "trial.hpp"

#include <algorithm>
#include <cmath>

#include <weft/checked_mode.hpp>

#include "timing.hpp"

namespace bench {

std::size_t Trial::scaled(std::size_t extent, int rank) const {
    const double scale = settings_.scale * settings_.sizing.scale;
    const double exact = static_cast<double>(extent) * std::pow(scale, 1.0 / rank);
    const auto rounded = static_cast<std::size_t>(std::max(1.0, std::round(exact)));
    return settings_.sizing.odd ? rounded | 1 : rounded;
}

Contender Trial::in_checked_mode(Contender contender) {
    contender.start = [start = std::move(contender.start)] {
        const bool before = weft::set_checked_mode(true);
        start();
        weft::set_checked_mode(before);
    };
    return contender;
}

Contender Trial::with_tile(Contender contender, weft::Tile tile) {
    contender.name = std::to_string(tile.x()) + "x" + std::to_string(tile.y());
    contender.start = [this, tile, start = std::move(contender.start)] {
        tile_ = tile;
        start();
        tile_ = {};
    };
    return contender;
}

/// Of those with 32 to 1,024 threads, in rows of at least 8, all in powers of two.
weft::Tile Trial::find_best_tile(const Contender& contender) {
    if (!space_) {
        throw std::invalid_argument("--best-tile: this row has no automatic tile");
    }
    std::vector<weft::Tile> tiles;
    std::vector<Contender> contenders;
    for (std::size_t size = 32; size <= 1024; size *= 2) {
        for (std::size_t row = space_->height() > 1 ? 8 : size; row <= size; row *= 2) {
            contenders.push_back(with_tile(contender, tiles.emplace_back(row, size / row)));
        }
    }
    const std::vector<Timing> timings = time_in_turns(contenders, 1);
    return tiles[std::ranges::min_element(timings, {}, &Timing::seconds) - timings.begin()];
}

void Trial::time(std::span<const Contender> contenders) {
    const bool has_peer = contenders.size() > 1;
    if (has_peer) {
        result_.peer_name = contenders[1].name;
    }
    if (settings_.check_only) {
        return;
    }
    const std::vector<Timing> timings = time_in_turns(contenders, settings_.rounds);
    result_.weft = timings[0];
    if (has_peer) {
        result_.peer = timings[1];
    }
}

Row::Row(const char* name, void (*run)(Trial&), std::optional<weft::Api> api)
    : name(name), run(run), api(api) {
    all().push_back(*this);
}

std::vector<Row>& Row::all() {
    static std::vector<Row> rows;
    return rows;
}

}  // namespace bench
