#include <weft/device_info.hpp>

#include <array>
#include <ostream>

namespace weft {

std::string to_string(Api api) {
    return std::array{"cpu", "cuda", "opencl", "vulkan", "metal"}.at(static_cast<std::size_t>(api));
}

std::string to_string(Vendor vendor) {
    constexpr std::array names{"NVIDIA", "AMD", "Intel", "Apple", "other"};
    return names.at(static_cast<std::size_t>(vendor));
}

std::string to_string(Feature feature) {
    constexpr std::array names{"f64", "small_integers", "subgroups", "atomics_64", "float_atomics"};
    return names.at(static_cast<std::size_t>(feature));
}

std::string to_string(const MatrixUnits& units) {
    return units.active ? "active" : "off: " + units.reason;
}

std::ostream& operator<<(std::ostream& stream, Api api) { return stream << to_string(api); }

std::ostream& operator<<(std::ostream& stream, Vendor vendor) {
    return stream << to_string(vendor);
}

std::ostream& operator<<(std::ostream& stream, Feature feature) {
    return stream << to_string(feature);
}

std::ostream& operator<<(std::ostream& stream, const MatrixUnits& units) {
    return stream << to_string(units);
}

}  // namespace weft
