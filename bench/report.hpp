#pragma once

#include <span>
#include <string>

#include "result.hpp"

namespace bench {

/// What the two sides ran on.
struct Hardware {
    std::string weft;
    /// The peers' GPU, or why they have none.
    std::string cuda;
};

void print_table_head(const Hardware& hardware);
void print_table_row(const Result& result);
std::string to_json(const Hardware& hardware, std::span<const Result> results);

}  // namespace bench
