// What a row of weft-bench is written against.
#pragma once

#include <array>
#include <cstddef>
#include <exception>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <weft/device.hpp>
#include <weft/field.hpp>
#include <weft/space.hpp>
#include <weft/vec.hpp>

#include "result.hpp"
#include "side.hpp"

namespace bench {

/// A way to size a row, so that its speed is seen not to depend on one size.
struct Sizing {
    const char* name;
    double scale;
    /// Whether each extent is made odd.
    bool odd;
};

inline constexpr std::array sizings{Sizing{"full", 1, false}, Sizing{"tenth", 0.1, false},
                                    Sizing{"odd", 0.97, true}};

struct Settings {
    /// Multiplies each row's number of elements.
    double scale = 1;
    Sizing sizing = sizings[0];
    int rounds = 15;
    bool check_only = false;
    /// Leaves the peers out.
    bool alone = false;
    /// Times Weft in checked mode, with Weft in its default mode as its peer.
    bool checked_mode = false;
    /// Times the automatic tile, with the fastest explicit one as its peer.
    bool best_tile = false;
};

/// One run of one row.
class Trial {
public:
    Trial(const Settings& settings, Result& result) : settings_(settings), result_(result) {}

    /// The extent of each of `rank` axes at the chosen scale and sizing, given that at full size.
    std::size_t scaled(std::size_t extent, int rank = 1) const;

    /// What a row launches over if it leaves the tile to Weft.
    weft::Space tiled(const weft::Space& space) {
        space_ = space;
        return space.tile(tile_);
    }

    /// Runs each side once and hands its `count` outputs to `check`, which throws if they are
    /// wrong. Then times the sides.
    template <class T, class Check>
    void compare(Work work, std::size_t count, const Check& check, const Side<T>& weft,
                 const std::optional<Side<T>>& peer) {
        result_.work = std::move(work);
        std::vector<Contender> contenders;
        std::vector<T> output(count);
        const auto admit = [&](const Side<T>& side) {
            try {
                side.start();
                side.read(output);
                check(std::span<const T>(output));
            } catch (const std::exception& error) {
                throw std::runtime_error(side.name + ": " + error.what());
            }
            contenders.push_back(side);
        };
        if (settings_.checked_mode) {
            admit({in_checked_mode(weft), weft.read});
            contenders.push_back(weft);
        } else {
            admit(weft);
            if (settings_.best_tile) {
                contenders.push_back(with_tile(weft, find_best_tile(weft)));
            } else if (peer && !settings_.alone) {
                admit(*peer);
            }
        }
        time(contenders);
    }

private:
    static Contender in_checked_mode(Contender contender);
    Contender with_tile(Contender contender, weft::Tile tile);
    weft::Tile find_best_tile(const Contender& contender);
    void time(std::span<const Contender> contenders);

    const Settings& settings_;
    Result& result_;
    std::optional<weft::Space> space_;
    weft::Tile tile_;
};

/// Weft's side of a row: `start` launches the work that fills `output`.
template <class T>
Side<T> weft_side(const weft::Vec<T>& output, std::function<void()> start) {
    return {{"Weft", std::move(start), [&output] { output.device().wait(); }},
            [&output](std::span<T> values) { output.copy_to(values); }};
}

template <class T, std::size_t Rank>
Side<T> field_side(const weft::Field<T, Rank>& output, std::function<void()> start) {
    return {{"Weft", std::move(start), [&output] { output.device().wait(); }},
            [&output](std::span<T> values) { output.copy_to(values); }};
}

/// A global of this type adds a row to weft-bench.
struct Row {
    Row(const char* name, void (*run)(Trial&), std::optional<weft::Api> api = std::nullopt);

    static std::vector<Row>& all();

    const char* name;
    void (*run)(Trial&);
    /// The only API on which the row means anything, if there is just one.
    std::optional<weft::Api> api;
};

}  // namespace bench
