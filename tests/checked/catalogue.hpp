// The catalogue of planted bugs. Each entry runs its kernel as it should be and with the bug; the
// lines that the report must name end in the comment "here".
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <functional>
#include <set>
#include <source_location>
#include <sstream>
#include <string>
#include <string_view>

#include "conformance/native.hpp"

namespace weft::test {

class Catalogue : public testing::Test {
protected:
    /// `source` is the text of the file that holds the entries.
    explicit Catalogue(std::string_view source) : source_(source) {}

    /// `run(bug)` launches with `bug` 0 for the twin, and 1 for the planted bug.
    void expect_found(const std::function<void(int)>& run, const std::string& report,
                      std::source_location end = std::source_location::current()) const {
        const auto outcome = [&](int bug) {
            return failure_of<KernelFault>([&] {
                run(bug);
                Device::current().wait();
            });
        };
        EXPECT_EQ(outcome(0), "nothing was thrown");
        const std::string message = outcome(1);
        EXPECT_THAT(message, testing::ContainsRegex(report));
        EXPECT_EQ(lines_in(message), marked_lines(static_cast<int>(end.line()))) << message;
        EXPECT_EQ(outcome(0), "nothing was thrown");
    }

private:
    std::set<int> marked_lines(int last) const {
        const int first = testing::UnitTest::GetInstance()->current_test_info()->line();
        std::istringstream lines{std::string(source_)};
        std::set<int> marked;
        std::string line;
        for (int number = 1; number <= last && std::getline(lines, line); ++number) {
            if (number >= first && line.ends_with("// here")) {
                marked.insert(number);
            }
        }
        return marked;
    }

    static std::set<int> lines_in(std::string message) {
        // A lambda is named by its own line.
        message.resize(std::min(message.size(), message.rfind("(kernel ")));
        constexpr std::string_view file = "_test.cpp:";
        std::set<int> lines;
        for (std::size_t at = 0; (at = message.find(file, at)) != std::string::npos;) {
            at += file.size();
            lines.insert(std::stoi(message.substr(at)));
        }
        return lines;
    }

    std::string_view source_;
};

}  // namespace weft::test
