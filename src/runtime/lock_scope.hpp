// Marks the time in which a thread holds one of Weft's outer locks.
//
// Dropping another library's memory calls that library, which may need a lock of its own, such as
// Python's. A thread that holds that lock may be waiting for ours, so the call is put off until
// the outermost scope has ended.
#pragma once

namespace weft::detail {

class Storage;

class LockScope {
public:
    LockScope() { enter(); }
    LockScope(const LockScope&) = delete;
    LockScope& operator=(const LockScope&) = delete;
    ~LockScope() { leave(); }

    /// For a lock that isn't taken and released in one block.
    static void enter();
    static void leave();

    /// Calls `release_wrapping` once the thread is in no scope, which may be now.
    static void release_outside(Storage& wrapping);
};

}  // namespace weft::detail
