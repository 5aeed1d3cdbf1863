#pragma once

#include "runtime/execution/compiled_kernel.hpp"
#include "runtime/execution/range_transfer.hpp"

namespace weft::detail {

/// While one lives, its thread's operations go to it instead of to a stream.
class Recorder : NonCopyable {
public:
    /// Throws `InvalidArgument` if the thread is already recording.
    Recorder();
    virtual ~Recorder();

    static Recorder* current();

    /// While one lives, its thread's operations run, even inside a recording.
    class Pause : NonCopyable {
    public:
        Pause();
        ~Pause();

    private:
        Recorder* paused_;
    };

    virtual void add(const Launch& launch) = 0;
    virtual void add(const RangeCopy& copy) = 0;
    virtual void add(const RangeFill& fill) = 0;
    /// Makes new memory one of the recording's temporaries.
    virtual Buffer adopt(const Buffer& fresh) = 0;
};

/// Throws `InvalidArgument` inside a recording. It guards what needs results, which a recording
/// doesn't have yet.
void refuse_while_recording(const char* operation);

}  // namespace weft::detail
