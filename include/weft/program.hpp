#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/detail/matching.hpp>
#include <weft/detail/number_kind.hpp>
#include <weft/device.hpp>
#include <weft/space.hpp>

namespace weft {
namespace detail {

class ProgramState;

/// A `Program`'s kernel has no C++ signature, so each argument's own type decides how it is bound.
template <class Given>
constexpr auto raw_slot() {
    using Plain = std::remove_const_t<Given>;
    if constexpr (DeviceBuffer<Given>) {
        return Slot<Binding::span, typename BufferTraits<Given>::Element>{};
    } else if constexpr (is_instance<Plain, TileMemRequest>) {
        return []<class T>(TileMemRequest<T>) { return Slot<Binding::tile_memory, T>{}; }(Plain{});
    } else {
        using Value = std::remove_const_t<typename ValueOf<Given>::type>;
        static_assert(is_device_copyable_v<Value> && !std::is_pointer_v<Value> && !is_span<Value>,
                      "weft: a raw program takes a Vec, a Slice, tile_mem or a plain value");
        constexpr Binding how = is_instance<Plain, Constant> ? Binding::constant : Binding::value;
        return Slot<how, const Value>{};
    }
}

}  // namespace detail

struct ProgramOptions {
    /// Macros: each a name and a one-line replacement.
    std::vector<std::pair<std::string, std::string>> defines;
    /// Options for NVRTC or the OpenCL compiler, spelt as that compiler expects. GLSL takes none.
    std::vector<std::string> options;
};

/// Kernels in a GPU's own language: CUDA C++, OpenCL C or GLSL. They use the same buffers as C++
/// kernels, are ordered with them, and appear in flows and profiles. If the source doesn't compile,
/// building the program throws `CompileError` with the compiler's log.
class Program {
public:
    static Program from_source(Device device, std::string_view text,
                               const ProgramOptions& options = {});

    /// Loads a binary if the name ends with `.ptx`, `.cubin`, `.fatbin`, `.spv` or `.bin`. Any
    /// other file is compiled as source.
    static Program from_file(Device device, const std::string& path,
                             const ProgramOptions& options = {});

    /// Loads PTX, a cubin, a fatbin, an OpenCL driver's binary or SPIR-V.
    static Program from_binary(Device device, std::string_view bytes);

    template <class Range>
        requires(!std::is_convertible_v<const Range&, std::string_view>)
    static Program from_binary(Device device, const Range& bytes) {
        const std::span all(bytes);
        return from_binary(
            device, std::string_view(reinterpret_cast<const char*>(all.data()), all.size_bytes()));
    }

    /// Returns the compiled program, which `from_binary` can load on the same kind of device.
    std::string binary() const;

    /// The names of its kernels, sorted. A GLSL shader has one, named `main`.
    std::vector<std::string> kernel_names() const;

    Device device() const;

    /// Runs the kernel in whole tiles over `space`. It must only read a const `Vec` or a
    /// `Slice<const T>`. Values are passed as they are, with no conversion. Throws
    /// `InvalidArgument` if the arguments conflict with each other, or with the kernel's signature
    /// as far as the API reveals it. That includes a number of the wrong type, such as an `int`
    /// given for a `float`.
    template <class... Arguments>
    void launch(std::string_view kernel, const Space& space, Arguments&&... arguments) const {
        launch_slots<decltype(detail::raw_slot<std::remove_reference_t<Arguments>>())...>(
            kernel, space,
            decltype(detail::raw_slot<std::remove_reference_t<Arguments>>())::convert(
                arguments)...);
    }

private:
    explicit Program(std::shared_ptr<detail::ProgramState> state) : state_(std::move(state)) {}

    template <class... Slots, class... Converted>
    void launch_slots(std::string_view kernel, const Space& space,
                      const Converted&... converted) const {
        static constexpr std::array<detail::Parameter, sizeof...(Slots)> parameters{
            Slots::parameter...};
        static constexpr std::array<detail::NumberKind, sizeof...(Slots)> numbers{
            detail::number_kind_of<typename Slots::Data>...};
        std::array<detail::Argument, sizeof...(Slots)> described{Slots::describe(converted)...};
        submit(kernel, space, parameters, numbers, described);
    }

    void submit(std::string_view kernel, const Space& space,
                std::span<const detail::Parameter> parameters,
                std::span<const detail::NumberKind> numbers,
                std::span<detail::Argument> arguments) const;

    std::shared_ptr<detail::ProgramState> state_;
};

}  // namespace weft
