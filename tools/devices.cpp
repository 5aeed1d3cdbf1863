#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <weft/device.hpp>

#include "commands.hpp"
#include "runtime/device/device_list.hpp"
#include "support/text.hpp"

namespace weft::cli {
namespace {

using Json = nlohmann::ordered_json;

std::vector<std::string> apis_of(Device device) {
    std::vector<std::string> names;
    for (const Api api : device.apis()) {
        names.push_back(to_string(api));
    }
    return names;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describe(const DeviceProfile& profile) {
    constexpr std::array units{"none", "mma_sync", "wgmma", "cooperative"};
    return {
        {"host", profile.host},
        {"max_loop_iterations", profile.max_loop_iterations},
        {"divergent_tile_size", profile.divergent_tile_size},
        {"fast_tiles", profile.fast_tiles},
        {"fast_ballots", profile.fast_ballots},
        {"forward_progress", profile.forward_progress},
        {"fast_dependent_launches", profile.fast_dependent_launches},
        {"gemm_library", profile.gemm_library},
        {"matrix_instructions", units.at(static_cast<std::size_t>(profile.matrix_instructions))}};
}

Json describe(Device device) {
    const DeviceInfo& info = device.info();
    return {{"id", device.id()},
            {"name", info.name},
            {"vendor", to_string(info.vendor)},
            {"api", to_string(info.api)},
            {"apis", apis_of(device)},
            {"driver", info.driver},
            {"software", info.software},
            {"uuid", text_or_null(info.uuid)},
            {"pci_id", text_or_null(info.pci_id)},
            {"memory", info.memory},
            {"max_buffer", info.max_buffer},
            {"compute_units", info.compute_units},
            {"cores", info.cores ? Json(*info.cores) : Json()},
            {"max_tile_size", info.max_tile_size},
            {"tile_memory", info.tile_memory},
            {"subgroup_size", info.subgroup_size},
            {"matrix_units", to_string(info.matrix_units)},
            {"profile", describe(info.profile)},
            {"features", features_of(info)}};
}

}  // namespace

std::vector<std::string> features_of(const DeviceInfo& info) {
    std::vector<std::string> names;
    for (unsigned bit = 0; (info.features >> bit) != 0; ++bit) {
        if (info.has(static_cast<Feature>(bit))) {
            names.push_back(to_string(static_cast<Feature>(bit)));
        }
    }
    return names;
}

void print_device_table() {
    using Row = std::array<std::string, 8>;
    std::vector<Row> rows{{"ID", "NAME", "APIS", "MEMORY", "CORES", "MATRIX UNITS", "PCI", "UUID"}};
    for (const Device device : Device::all()) {
        const DeviceInfo& info = device.info();
        rows.push_back({device.id(), info.name + (info.software ? " [software]" : ""),
                        detail::join(apis_of(device), ","), detail::describe_bytes(info.memory),
                        info.cores ? std::to_string(*info.cores) : "",
                        info.matrix_units.active ? "active" : "off", info.pci_id, info.uuid});
    }
    std::array<std::size_t, std::tuple_size_v<Row>> widths{};
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            widths[i] = std::max(widths[i], row[i].size());
        }
    }
    for (const Row& row : rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) {
            line += fmt::format("{:{}}  ", row[i].empty() ? "-" : row[i], widths[i]);
        }
        fmt::print("{}\n", detail::trim(line));
    }
    const char* gap = "\n";
    for (const Api api : detail::all_apis) {
        for (const std::string& problem : Device::problems(api)) {
            fmt::print("{}{}: {}\n", std::exchange(gap, ""), to_string(api), problem);
        }
    }
}

void print_device_json() {
    Json all{{"devices", Json::array()}, {"problems", Json::object()}};
    for (const Device device : Device::all()) {
        all["devices"].push_back(describe(device));
    }
    for (const Api api : detail::all_apis) {
        all["problems"][to_string(api)] = Device::problems(api);
    }
    fmt::print("{}\n", all.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace weft::cli
