#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <exception>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <weft/device.hpp>

#include "cuda/peers.hpp"
#include "report.hpp"
#include "trial.hpp"

namespace bench {
namespace {

struct Output {
    bool json = false;
    std::string file;
};

std::vector<Row> select_rows(const std::vector<std::string>& filters) {
    const auto matches = [](const Row& row, const std::string& filter) {
        return std::string_view(row.name).find(filter) != std::string_view::npos;
    };
    for (const std::string& filter : filters) {
        if (std::ranges::none_of(Row::all(), [&](Row row) { return matches(row, filter); })) {
            throw std::invalid_argument("no row's name contains '" + filter + "'; see --list");
        }
    }
    std::vector<Row> rows = Row::all();
    std::erase_if(rows, [&](const Row& row) {
        return !filters.empty() &&
               std::ranges::none_of(filters, [&](const auto& text) { return matches(row, text); });
    });
    return rows;
}

Sizing find_sizing(const std::string& name) {
    const auto* const found = std::ranges::find(sizings, name, &Sizing::name);
    if (found == sizings.end()) {
        throw std::invalid_argument("--sizes: expected full, tenth or odd, got '" + name + "'");
    }
    return *found;
}

Result run_row(const Row& row, const Settings& settings) {
    Result result{row.name, settings.sizing.name};
    try {
        Trial trial(settings, result);
        row.run(trial);
    } catch (const std::exception& error) {
        result.error = error.what();
    }
    return result;
}

bool run_rows(std::vector<Row> rows, const std::vector<Sizing>& chosen, Settings settings,
              const Output& output) {
    std::erase_if(
        rows, [](const Row& row) { return row.api && row.api != weft::Device::current().api(); });
    if (rows.empty()) {
        throw std::invalid_argument("those rows are not for this device's API; set WEFT_DEVICE");
    }
    const Hardware hardware{to_string(weft::Device::current()), cuda::gpu().description};
    if (!output.json) {
        print_table_head(hardware);
    }
    std::vector<Result> results;
    for (const Row& row : rows) {
        for (const Sizing& sizing : chosen) {
            settings.sizing = sizing;
            results.push_back(run_row(row, settings));
            if (!output.json) {
                print_table_row(results.back());
            }
            if (!output.file.empty() &&
                !(std::ofstream(output.file) << to_json(hardware, results) << std::flush)) {
                throw std::runtime_error("--save: can't write " + output.file);
            }
        }
    }
    if (output.json) {
        fmt::print("{}", to_json(hardware, results));
    }
    return std::ranges::all_of(results, [](const Result& result) { return result.error.empty(); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
    bench::Settings settings;
    std::vector<std::string> filters;
    std::vector<std::string> sizes{"full"};
    bench::Output output;
    bool list = false;

    CLI::App app(
        "Checks Weft's results, then times it beside a peer. WEFT_DEVICE picks its device.");
    app.add_option("rows", filters, "Run only the rows whose names contain one of these texts");
    app.add_option("--scale", settings.scale, "Multiply each row's number of elements")
        ->check(CLI::PositiveNumber & CLI::Range(0.0, 4.0));
    app.add_option("--sizes", sizes, "Run each row at these of full,tenth,odd")
        ->delimiter(',')
        ->allow_extra_args(false);
    app.add_option("--rounds", settings.rounds, "The number of timed samples of each side")
        ->check(CLI::Range(1, 10000));
    app.add_flag("--check", settings.check_only, "Check the results, and time nothing");
    app.add_flag("--alone", settings.alone, "Time Weft without its peers");
    app.add_flag("--checked-mode", settings.checked_mode,
                 "Time Weft in checked mode, beside Weft with default settings");
    app.add_flag("--best-tile", settings.best_tile,
                 "Time the automatic tile, beside the fastest explicit one")
        ->excludes("--checked-mode");
    app.add_flag("--json", output.json, "Print JSON instead of a table");
    app.add_option("--save", output.file, "Also write the JSON to this file, anew after each row");
    app.add_flag("--list", list, "Print the rows' names");
    CLI11_PARSE(app, argc, argv);

    const std::vector<bench::Row> rows = bench::select_rows(filters);
    if (list) {
        for (const bench::Row& row : rows) {
            fmt::print("{}\n", row.name);
        }
        return 0;
    }
    std::vector<bench::Sizing> sizings(sizes.size());
    std::ranges::transform(sizes, sizings.begin(), bench::find_sizing);
    return bench::run_rows(rows, sizings, settings, output) ? 0 : 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "weft-bench: {}\n", error.what());
    return 1;
}
