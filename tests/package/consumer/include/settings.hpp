#pragma once

constexpr int from_header = 1;
