#include "backends/metal/frameworks.hpp"

#include "support/errors.hpp"

namespace weft::detail::metal {

Id Frameworks::find_class(const char* class_name) const {
    Id found = objc_getClass(class_name);
    if (found == nullptr) {
        fail<DeviceError>("it needs macOS 15 or later, and this system lacks {}", class_name);
    }
    return found;
}

const Frameworks& mtl() {
    // Never destroyed, since the destructor of a global may still launch.
    static const auto* const frameworks = [] {
        if (platform::names_of(platform::Library::metal).empty()) {
            fail<DeviceError>("it needs macOS");
        }
        return new Frameworks;
    }();
    return *frameworks;
}

void (*implementation_of(Id receiver, Selector selector))() {
    return mtl().class_getMethodImplementation(mtl().object_getClass(receiver), selector);
}

Id to_string_object(const std::string& text) {
    // An old source may have comments that are not UTF-8, and Latin-1 takes any bytes.
    Id string = mtl().string_from(mtl().NSString, text.c_str(), utf8_encoding);
    return string != nullptr ? string
                             : mtl().string_from(mtl().NSString, text.c_str(), latin1_encoding);
}

std::string to_text(Id string) { return mtl().utf8(string); }

std::string describe_error(Id error) {
    return error != nullptr ? to_text(mtl().description(error)) : "Metal gave no reason";
}

}  // namespace weft::detail::metal
