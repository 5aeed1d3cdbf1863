#include "report.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <nlohmann/json.hpp>

namespace bench {
namespace {

double rate(const Work& work, const Timing& timing) { return work.amount / timing.seconds / 1e9; }

std::string columns(const Work& work, const Timing& timing) {
    return fmt::format("{:10.4f} {:5.1f}% {:9.5g}", timing.seconds * 1e3, timing.spread * 100,
                       rate(work, timing));
}

nlohmann::ordered_json fields(const Work& work, const Timing& timing) {
    return {{"seconds", timing.seconds}, {"spread", timing.spread}, {"rate", rate(work, timing)}};
}

}  // namespace

void print_table_head(const Hardware& hardware) {
    fmt::print("Weft:       {}\nCUDA peers: {}\n", hardware.weft, hardware.cuda);
    fmt::print("A ratio is the peer's median time over Weft's: above 1, Weft is faster.\n\n");
    fmt::print("{:20} {:18} {:10} {:>10} {:>6} {:>9}  {:13} {:>10} {:>6} {:>9} {:>6}\n", "row",
               "size", "rate in", "Weft ms", "spread", "rate", "peer", "ms", "spread", "rate",
               "ratio");
}

void print_table_row(const Result& result) {
    fmt::print("{:20} {:18} ", result.row, result.work.size);
    if (!result.error.empty()) {
        fmt::print("FAILED: {}", result.error);
    } else if (!result.weft) {
        fmt::print("correct");
    } else {
        fmt::print("{:10} {}", result.work.unit, columns(result.work, *result.weft));
        if (result.peer) {
            fmt::print("  {:13} {} {:6.2f}", result.peer_name, columns(result.work, *result.peer),
                       result.peer->seconds / result.weft->seconds);
        }
    }
    fmt::print("\n");
    std::fflush(stdout);
}

std::string to_json(const Hardware& hardware, std::span<const Result> results) {
    nlohmann::ordered_json report{{"device", hardware.weft}, {"cuda_peers", hardware.cuda}};
    for (const Result& result : results) {
        nlohmann::ordered_json row{{"name", result.row},
                                   {"sizing", result.sizing},
                                   {"size", result.work.size},
                                   {"unit", result.work.unit},
                                   {"correct", result.error.empty()}};
        if (!result.error.empty()) {
            row["error"] = result.error;
        }
        if (result.weft) {
            row["weft"] = fields(result.work, *result.weft);
        }
        if (result.weft && result.peer) {
            row["peer"] = fields(result.work, *result.peer);
            row["peer"]["name"] = result.peer_name;
            row["ratio"] = result.peer->seconds / result.weft->seconds;
        }
        report["rows"].push_back(row);
    }
    return report.dump(2) + "\n";
}

}  // namespace bench
