#include "image/stencil.hpp"

#include <algorithm>
#include <type_traits>

#include <weft/launch.hpp>
#include <weft/vec.hpp>

#include "common/arrays.hpp"
#include "image/bands.hpp"
#include "image/median_patches.hpp"
#include "image/tiles.hpp"

namespace weft::image {
namespace {

static_assert(std::has_unique_object_representations_v<FilterConfig>,
              "a constant's bytes are its key");

using Weights = Slice<const float>;

/// A stencil with its memory, and the ways to launch it.
class StencilLauncher {
public:
    explicit StencilLauncher(const Stencil& stencil)
        : image_(stencil.geometry),
          footprint_(stencil.footprint),
          config_{
              {stencil.image.dtype(), stencil.kind},
              {stencil.result, stencil.kind},
              {stencil.edge, footprint_.height > image_.height || footprint_.width > image_.width},
              static_cast<std::uint16_t>(image_.channels)},
          device_(stencil.image.device()),
          in_(stencil.image.contiguous()),
          out_(ArrayDescriptor(stencil.result, in_.shape()), device_) {}

    Array separable_in_tiles(const std::vector<float>& down,
                             const std::vector<float>& across) const {
        std::array<TileWeights, 2> weights{};
        std::ranges::copy(down, weights[0].begin());
        std::ranges::copy(across, weights[1].begin());
        in_tiles<separable_tile>(tile_rows * image_.channels, tile_rows * separable_pitch,
                                 weights[0], weights[1]);
        return out_;
    }

    Array separable_in_bands(const std::vector<float>& down,
                             const std::vector<float>& across) const {
        const Vec<float> down_weights(down, device_);
        const Vec<float> across_weights(across, device_);
        const BandPass pass = whole_pass<CpuLanes>();
        const Array columns({DType::u32, {band_rows(pass), pass.pitch}}, device_);
        FilterConfig into_words = config_;
        into_words.out = {};
        for_each_band(pass, [&](const Band& band) {
            const auto run = [&](const Band& part, const Weights& weights, BandPass line,
                                 FilterConfig config) {
                const bool is_long_sum =
                    line.footprint.area() > max_plain_sum && config.in.kind == WordKind::value;
                is_long_sum ? run_pass<LongAccumulation, CpuLanes>(part, weights, line, config)
                            : run_pass<Accumulation, CpuLanes>(part, weights, line, config);
            };
            run({band.rows, band.words, columns}, down_weights,
                {{footprint_.height, 1}, pass.pitch, pass.pitch}, into_words);
            run({band.rows, columns, band.out}, across_weights,
                {{1, footprint_.width}, pass.pitch, pass.length}, config_);
        });
        return out_;
    }

    Array down_columns(const std::vector<float>& weights) const {
        const Vec<float> on_device(weights, device_);
        launch<column_tile>(tiles(tile_columns), in_, on_device, out_, image_, footprint_.height,
                            constant(config_));
        return out_;
    }

    Array weighted(const Weights& weights) const {
        // This is the only pass, so its plain sum may be longer than each of a separable filter's
        // two.
        if (footprint_.area() <= 15 * 15 && (fits_tile() || !has_fast_tiles())) {
            return small<Accumulation>(weights);
        }
        is_like_gpu() ? filter_in_bands<LongAccumulation, GpuLanes>(weights)
                      : filter_in_bands<LongAccumulation, CpuLanes>(weights);
        return out_;
    }

    /// For a window that fits a tile.
    template <class Filter>
    Array small(const Weights& weights) const {
        has_fast_tiles() ? filter_in_tiles<Filter>(weights)
                         : filter_in_bands<Filter, CpuLanes>(weights);
        return out_;
    }

    template <class Filter>
    Array small() const {
        return small<Filter>(Vec<float>(0, device_));
    }

    Array median() const {
        const int height = footprint_.height;
        const int width = footprint_.width;
        const auto is_square = [&](int side) { return height == side && width == side; };
        if (is_square(3)) {
            return small<MedianOfNine>();
        }
        const Vec<float> no_weights(0, device_);
        if (has_fast_tiles() && footprint_.area() <= MedianOfPairs::max_area &&
            width <= MedianOfPairs::max_width && fits_tile()) {
            filter_in_tiles<MedianOfPairs>(no_weights);
        } else if (has_fast_tiles() && std::max(height, width) <= RankedPatch::max_window_side) {
            median_in_patches();
        } else if (is_square(5)) {
            filter_in_bands<MedianByNetwork<5>, CpuLanes>(no_weights);
        } else if (is_square(7)) {
            filter_in_bands<MedianByNetwork<7>, CpuLanes>(no_weights);
        } else {
            is_like_gpu() ? median_in_bands<GpuLanes>() : median_in_bands<CpuLanes>();
        }
        return out_;
    }

private:
    struct Band {
        int rows;
        const Array& words;
        const Array& out;
    };

    bool has_fast_tiles() const { return device_.info().profile.fast_tiles; }
    bool is_like_gpu() const { return has_fast_tiles() || !device_.info().profile.host; }
    int halo() const { return footprint_.halo(image_.channels); }

    /// With these limits a tile's words fit in 32 KiB of tile memory.
    bool fits_tile() const { return footprint_.height <= tile_rows + 1 && halo() <= max_tile_halo; }

    Space tiles(int useful) const {
        const Space space(ceil_div(image_.pitch(), useful) * tile_columns,
                          ceil_div(image_.height, tile_rows));
        return space.tile(tile_columns, 1);
    }

    /// Each tile gives a multiple of `unit` columns.
    template <auto Kernel>
    void in_tiles(int unit, int words, const auto&... weights) const {
        const int useful = (tile_columns - halo()) / unit * unit;
        launch<Kernel>(tiles(useful), in_, weights..., out_, image_, constant(footprint_),
                       constant(config_), constant(useful), tile_mem<Word>(words));
    }

    template <class Filter>
    void filter_in_tiles(const Weights& weights) const {
        constexpr int sector = 8;
        in_tiles<filter_tile<Filter>>(sector, (tile_rows + footprint_.height - 1) * tile_columns,
                                      weights);
    }

    void median_in_patches() const {
        const std::size_t across = ceil_div(image_.width, windows_in_patch(footprint_.width));
        const Space space(across * image_.channels * RankedPatch::threads,
                          ceil_div(image_.height, windows_in_patch(footprint_.height)));
        launch<median_patch>(space.tile(RankedPatch::threads, 1), in_, out_, image_, footprint_,
                             constant(config_));
    }

    template <class Lanes>
    BandPass whole_pass() const {
        const std::size_t groups =
            ceil_div(image_.pitch(), Lanes::group) + ceil_div(halo(), Lanes::group);
        return {footprint_, static_cast<int>(groups * Lanes::group), image_.pitch()};
    }

    /// The rows of a band: few enough to stay in the cpu's caches, but enough that decoding the
    /// halo above and below them is a small part of the work.
    int band_rows(BandPass pass) const {
        const std::size_t cores = std::max<std::size_t>(device_.info().compute_units, 4);
        const std::size_t words = device_.info().profile.host ? cores << 17 : 1 << 24;
        const auto rows = static_cast<int>(words / pass.pitch);
        return std::min(std::max({rows, 4 * (footprint_.height - 1), 1}), image_.height);
    }

    void for_each_band(BandPass pass, const auto& filter) const {
        const int most = band_rows(pass);
        const int share = is_like_gpu() ? 1 : 4096;
        const Array words({DType::u32, {most + footprint_.height - 1, pass.pitch}}, device_);
        for (int first = 0; first < image_.height; first += most) {
            const int rows = std::min(most, image_.height - first);
            launch<decode_band>(Space(ceil_div(pass.pitch, share), rows + footprint_.height - 1),
                                in_, words, image_, pass, first, constant(share),
                                constant(config_));
            filter(Band{rows, words, out_.slice(0, first, first + rows)});
        }
    }

    template <class Filter, class Lanes>
    static void run_pass(const Band& band, const Weights& weights, BandPass pass,
                         FilterConfig config) {
        launch<filter_band<Filter, Lanes>>(Space(Lanes::threads(pass.length), band.rows),
                                           band.words, weights, band.out, pass, constant(config));
    }

    template <class Filter, class Lanes>
    void filter_in_bands(const Weights& weights) const {
        const BandPass pass = whole_pass<Lanes>();
        for_each_band(
            pass, [&](const Band& band) { run_pass<Filter, Lanes>(band, weights, pass, config_); });
    }

    template <class Lanes>
    void median_in_bands() const {
        const BandPass pass = whole_pass<Lanes>();
        const std::size_t threads = Lanes::threads(pass.length);
        auto found = Vec<Run<Lanes::count>>::uninitialized(threads * band_rows(pass), device_);
        const auto bits = static_cast<int>(8 * size_of(in_.dtype()));
        const int bits_at_once = max_window(device_) / footprint_.area();
        for_each_band(pass, [&](const Band& band) {
            for (int high = bits; high > 0; high -= bits_at_once) {
                launch<refine_band<Lanes>>(Space(threads, band.rows), band.words, found, band.out,
                                           pass, high, std::max(high - bits_at_once, 0),
                                           constant(config_));
            }
        });
    }

    ImageGeometry image_;
    FilterFootprint footprint_;
    FilterConfig config_;
    Device device_;
    Array in_;
    Array out_;
};

/// Filters the rows as the columns of the transposed image, where a GPU's threads read neighbours.
Array separable_by_columns(const Stencil& stencil, const std::vector<float>& down,
                           const std::vector<float>& across) {
    const auto pass = [&](const Array& image, const std::vector<float>& weights, DType result) {
        const FilterFootprint footprint{.height = static_cast<int>(weights.size()), .width = 1};
        return StencilLauncher({image, geometry_of("image", image), footprint, stencil.edge,
                                stencil.kind, result})
            .down_columns(weights);
    };
    Array image = stencil.image;
    if (across != std::vector{1.0F}) {
        const DType exact = stencil.kind == WordKind::value ? DType::f32 : image.dtype();
        image = pass(image.transpose(0, 1), across, exact).transpose(0, 1).contiguous();
    }
    return pass(image, down, stencil.result);
}

/// `body`'s result, unless there are no pixels.
Array unless_empty(const Stencil& stencil, const auto& body) {
    const Array& image = stencil.image;
    return image.size() == 0 ? Array(ArrayDescriptor(stencil.result, image.shape()), image.device())
                             : body();
}

}  // namespace

Array run_separable(const Stencil& stencil, const std::vector<float>& down,
                    const std::vector<float>& across) {
    return unless_empty(stencil, [&] {
        if (!stencil.image.device().info().profile.fast_tiles) {
            return StencilLauncher(stencil).separable_in_bands(down, across);
        }
        const bool fits = std::max(down.size(), across.size()) <= std::tuple_size_v<TileWeights> &&
                          stencil.footprint.halo(stencil.geometry.channels) <= max_tile_halo;
        return fits ? StencilLauncher(stencil).separable_in_tiles(down, across)
                    : separable_by_columns(stencil, down, across);
    });
}

Array run_weighted(const Stencil& stencil, const Array& weights) {
    return unless_empty(stencil, [&] {
        return StencilLauncher(stencil).weighted(weights.as_slice<const float>());
    });
}

Array run_derivative(const Stencil& stencil, std::size_t axis) {
    return unless_empty(stencil, [&] {
        const StencilLauncher launcher(stencil);
        return axis == 0 ? launcher.small<Derivative<0>>() : launcher.small<Derivative<1>>();
    });
}

Array run_gradient(const Stencil& stencil) {
    return unless_empty(stencil, [&] { return StencilLauncher(stencil).small<Gradient>(); });
}

Array run_median(const Stencil& stencil) {
    return unless_empty(stencil, [&] { return StencilLauncher(stencil).median(); });
}

}  // namespace weft::image
