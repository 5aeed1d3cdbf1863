#include "compiler/targets/cpu/listing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

namespace weft::detail::codegen {

void Listing::declare_variable(const std::string& type, const std::string& name) {
    if (numbers_.emplace(name, names_.size()).second) {
        names_.push_back({type, name, true, {}});
    }
}

void Listing::assign(const std::string& type, const std::string& name,
                     const std::string& expression) {
    const auto [found, is_new] = numbers_.try_emplace(name, names_.size());
    if (is_new) {
        names_.push_back({type, name, false, {}});
    }
    names_[found->second].assignments.push_back(statements_.size());
    statements_.push_back({fmt::format("{} = {};", name, expression), false});
}

void Listing::add(std::string text) { statements_.push_back({std::move(text), true}); }

void Listing::begin_loop() {
    open_loops_.push_back(statements_.size());
    add("for (;;) {");
}

void Listing::end_loop() {
    if (!barriers_.empty() && barriers_.back() > open_loops_.back()) {
        loops_.push_back({open_loops_.back(), statements_.size()});
    }
    open_loops_.pop_back();
    add("}");
}

void Listing::mark_barrier() { barriers_.push_back(statements_.size()); }

std::vector<std::size_t> Listing::names_in(const std::string& text) const {
    constexpr const char* letters = "abcdefghijklmnopqrstuvwxyz_0123456789";
    std::vector<std::size_t> found;
    for (std::size_t at = text.find_first_of(letters); at != std::string::npos;) {
        const std::size_t end = text.find_first_not_of(letters, at);
        if (const auto name = numbers_.find(text.substr(at, end - at)); name != numbers_.end()) {
            found.push_back(name->second);
        }
        at = text.find_first_of(letters, end);
    }
    return found;
}

std::vector<bool> Listing::find_live() const {
    std::vector<bool> live(statements_.size());
    std::vector<bool> is_read(names_.size());
    std::vector<std::size_t> work;
    for (std::size_t i = 0; i < statements_.size(); ++i) {
        if (statements_[i].is_needed) {
            work.push_back(i);
        }
    }
    while (!work.empty()) {
        const std::size_t statement = work.back();
        work.pop_back();
        live[statement] = true;
        for (const std::size_t name : names_in(statements_[statement].text)) {
            if (!is_read[name]) {
                is_read[name] = true;
                work.insert(work.end(), names_[name].assignments.begin(),
                            names_[name].assignments.end());
            }
        }
    }
    return live;
}

// A name that is mentioned both in a loop and outside it may be needed in the next iteration.
bool Listing::outlasts_barrier(std::size_t first, std::size_t last) const {
    const auto barrier = std::ranges::upper_bound(barriers_, first);
    return (barrier != barriers_.end() && *barrier <= last) ||
           std::ranges::any_of(loops_, [&](Loop loop) {
               return (loop.begin < first && first < loop.end) !=
                      (loop.begin < last && last < loop.end);
           });
}

Listing::Text Listing::print(std::size_t depth) const {
    const std::vector<bool> live = find_live();
    const std::string margin(4 * depth, ' ');
    std::vector<std::size_t> first(names_.size(), SIZE_MAX);
    std::vector<std::size_t> last(names_.size());
    Text text;
    for (std::size_t i = 0; i < statements_.size(); ++i) {
        const std::string& statement = statements_[i].text;
        if (!live[i]) {
            continue;
        }
        for (const std::size_t name : names_in(statement)) {
            first[name] = std::min(first[name], i);
            last[name] = i;
        }
        depth -= statement.starts_with('}') ? 1 : 0;
        text.statements += std::string(4 * depth, ' ') + statement + '\n';
        depth += statement.ends_with('{') ? 1 : 0;
    }
    for (std::size_t i = 0; i < names_.size(); ++i) {
        const Name& name = names_[i];
        if (first[i] == SIZE_MAX) {
            continue;
        }
        if (outlasts_barrier(first[i], last[i])) {
            text.members += fmt::format("    {} {};\n", name.type, name.text);
            text.declarations +=
                fmt::format("{0}{1}& {2} = state.{2};\n", margin, name.type, name.text);
        } else {
            text.declarations += fmt::format("{}{} {}{};\n", margin, name.type, name.text,
                                             name.is_variable ? "{}" : "");
        }
    }
    return text;
}

}  // namespace weft::detail::codegen
