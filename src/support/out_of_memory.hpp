#pragma once

#include <new>

#include <weft/error.hpp>

namespace weft::detail {

/// Calls `body`. If the device's or the host's memory runs out, calls `give_up` with the cause.
/// This is for work that is half done, where an `OutOfMemory` would invite a second try.
void on_out_of_memory(auto body, auto give_up) {
    try {
        body();
    } catch (const OutOfMemory& error) {
        give_up(error.what());
    } catch (const std::bad_alloc&) {
        give_up("the host has no memory left");
    }
}

}  // namespace weft::detail
