#pragma once

#include <weft/weft.hpp>

namespace weft::test {

/// Launches twin.cpp's own kernel called `stamp`.
void stamp_in_twin(Vec<int>& values);

}  // namespace weft::test
