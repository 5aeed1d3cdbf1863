// The ways in which a launch's arguments can fail to fit its kernel. Such a launch takes one of
// these in place of its space, and none can be made. So the compiler reports the user's own line,
// with no chain of templates before it. It prints the template arguments too: the number of the
// launch's argument, counted from 1 after the space, and the types in question.
#pragma once

#include <cstddef>

#include <weft/detail/abi.hpp>

namespace weft::mistake {

template <std::size_t Parameters, std::size_t Arguments>
struct TooFewArguments {
    __attribute__((
        unavailable("weft: too few arguments; pass one for each of the kernel's "
                    "parameters, other than its Thread")))
    TooFewArguments(...);
};

template <std::size_t Parameters, std::size_t Arguments>
struct TooManyArguments {
    __attribute__((
        unavailable("weft: too many arguments; pass one for each of the kernel's "
                    "parameters, other than its Thread")))
    TooManyArguments(...);
};

struct PastArgumentLimit {
    __attribute__((unavailable("weft: a launch takes at most 64 arguments; put some in a struct")))
    PastArgumentLimit(...);
};

struct WrittenThread {
    __attribute__((unavailable("weft: take the thread as const Thread& or const TileThread&")))
    WrittenThread(...);
};

struct GenericKernel {
    __attribute__((
        unavailable("weft: this generic kernel accepts the launch's buffers neither all "
                    "per element nor all as spans; name its parameters' types")))
    GenericKernel(...);
};

struct FunctionAsObject {
    __attribute__((unavailable("weft: launch a function as launch<function>(space, ...)")))
    FunctionAsObject(...);
};

struct ObjectAsFunction {
    __attribute__((
        unavailable("weft: launch<function> takes a free or static member function; "
                    "launch a lambda or an object as launch(space, callable, ...)")))
    ObjectAsFunction(...);
};

struct LargeCallable {
    __attribute__((
        unavailable("weft: a function object is limited to 64 KiB; put its data in a "
                    "Vec, or capture by reference")))
    LargeCallable(...);
};

template <std::size_t Argument, class KernelElement, class BufferElement>
struct ElementType {
    __attribute__((
        unavailable("weft: the buffer's element type differs from the kernel "
                    "parameter's; give both the same type")))
    ElementType(...);
};

template <std::size_t Argument>
struct ConstBuffer {
    __attribute__((
        unavailable("weft: the buffer is const, but the kernel parameter is not; make "
                    "the parameter const, or pass a writable buffer")))
    ConstBuffer(...);
};

template <std::size_t Argument>
struct ViewOfOther {
    __attribute__((
        unavailable("weft: a View parameter needs an Array, or a Field of its rank; for "
                    "a Vec, see Array::view")))
    ViewOfOther(...);
};

template <std::size_t Argument>
struct FixedExtent {
    __attribute__((unavailable("weft: a span parameter can't have a fixed extent; leave it out")))
    FixedExtent(...);
};

template <std::size_t Argument, class Parameter>
struct BufferAsValue {
    __attribute__((
        unavailable("weft: a buffer binds to const T& or T& (one element), to std::span "
                    "or T* (all elements), or to a reference to its own type")))
    BufferAsValue(...);
};

template <std::size_t Argument>
struct ElementInTile {
    __attribute__((
        unavailable("weft: a TileThread kernel also runs outside the space, so it takes "
                    "buffers as std::span, not per element")))
    ElementInTile(...);
};

template <std::size_t Argument>
struct HostVector {
    __attribute__((
        unavailable("weft: a std::vector is in the host's memory; copy it to the "
                    "device, as in weft::Vec<float> v(vector), and pass that")))
    HostVector(...);
};

template <std::size_t Argument, class Given>
struct ValueAsBuffer {
    __attribute__((
        unavailable("weft: a T& or std::span parameter needs a Vec or a Slice; take a "
                    "value as T or const T&")))
    ValueAsBuffer(...);
};

template <std::size_t Argument>
struct HostPointer {
    __attribute__((unavailable("weft: a kernel can't follow a host pointer; pass a Vec for it")))
    HostPointer(...);
};

template <std::size_t Argument, class Parameter, class Given>
struct ArgumentType {
    __attribute__((
        unavailable("weft: the argument does not convert to the parameter's type; check "
                    "the order of the arguments, or cast it")))
    ArgumentType(...);
};

template <std::size_t Argument, class Parameter>
struct ParamType {
    __attribute__((unavailable("weft: a Param<T> binds to a parameter of exactly type T")))
    ParamType(...);
};

template <std::size_t Argument>
struct ConstantObject {
    __attribute__((unavailable("weft: a constant must be trivially copyable; pass it plainly")))
    ConstantObject(...);
};

template <std::size_t Argument>
struct LargeValue {
    __attribute__((unavailable("weft: a value is limited to 64 KiB; put it in a Vec"))) LargeValue(
        ...);
};

template <std::size_t Argument>
struct RvalueParameter {
    __attribute__((unavailable("weft: a kernel parameter can't be an rvalue reference; take T")))
    RvalueParameter(...);
};

template <std::size_t Argument>
struct TileMemoryAsOther {
    __attribute__((unavailable("weft: tile_mem<T>(count) binds to a TileMem<T> parameter")))
    TileMemoryAsOther(...);
};

template <std::size_t Argument>
struct OtherAsTileMemory {
    __attribute__((unavailable("weft: a TileMem<T> parameter needs tile_mem<T>(count)")))
    OtherAsTileMemory(...);
};

struct TileMemoryWithoutTile {
    __attribute__((unavailable("weft: a kernel with TileMem takes const TileThread& first")))
    TileMemoryWithoutTile(...);
};

template <std::size_t Rank>
struct LoopBody {
    __attribute__((
        unavailable("weft: a loop's body must be a lambda or a function object that "
                    "takes one integer for each axis of the range, and nothing else")))
    LoopBody(...);
};

template <class Init, class Term>
struct IntegerInit {
    __attribute__((
        unavailable("weft: a reduction takes the type of its init, which would cut off "
                    "the fractions of what the body returns; write 0.0 in place of 0")))
    IntegerInit(...);
};

template <class Init, class Term>
struct TermType {
    __attribute__((
        unavailable("weft: the body must return something that converts to the type of "
                    "init, and that type must be trivially copyable")))
    TermType(...);
};

}  // namespace weft::mistake

namespace weft::detail {

/// Stands for a slot or a signature that can't be had because of `Mistake`.
template <class Mistake>
struct Refused {};

template <class Verdict>
inline constexpr bool is_refused = false;
template <class Mistake>
inline constexpr bool is_refused<Refused<Mistake>> = true;

template <class Wanted, class Verdict>
struct Unless {
    using Type = Wanted;
};

template <class Wanted, class Mistake>
struct Unless<Wanted, Refused<Mistake>> {
    using Type = Mistake;
};

}  // namespace weft::detail
