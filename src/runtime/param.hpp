#pragma once

#include <memory>
#include <mutex>
#include <string>

#include <weft/param.hpp>

namespace weft::detail {

class ParamCell : public std::enable_shared_from_this<ParamCell> {
public:
    /// Copies the value over `value`, of the same size, and says whether they differed.
    bool refresh(std::string& value) const;

    mutable std::mutex mutex;
    std::string bytes;
};

}  // namespace weft::detail
