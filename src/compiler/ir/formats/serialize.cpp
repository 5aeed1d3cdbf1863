#include "compiler/ir/formats/serialize.hpp"

#include <fmt/core.h>
#include <type_traits>
#include <utility>

#include <weft/error.hpp>

#include "compiler/ir/verify.hpp"

namespace weft::detail::ir {
namespace {

// Numbers are LEB128; a string or a list is its length, then its items. One description of each
// record serves both directions: `Record` is const when writing. An operand is its distance back
// from the instruction, which mostly fits a byte.

template <class Record, class Plain>
concept Is = std::is_same_v<std::remove_const_t<Record>, Plain>;

void fields(auto& io, Is<Parameter> auto& p) { io(p.binding, p.written, p.size, p.alignment); }
void fields(auto& io, Is<Root> auto& r) {
    io(r.kind, r.index, r.size, r.alignment, r.word, r.data);
}
void fields(auto& io, Is<Capture> auto& c) {
    io(c.kind, c.object, c.offset, c.size, c.parameter, c.start);
}
void fields(auto& io, Is<Location> auto& l) { io(l.file, l.line, l.trusted, l.caller); }
void fields(auto& io, Is<Message> auto& m) { io(m.kind, m.text, m.location, m.arguments); }
void fields(auto& io, Is<Identity> auto& i) {
    io(i.callable_type, i.signature_type, i.variables, i.lambda_order);
}

/// Says which of an instruction's fields follow. The others are 0, or for the location as before.
struct Presence {
    static constexpr unsigned mode = 1;
    static constexpr unsigned location = 2;
    static constexpr unsigned immediate = 4;
    /// The number of operands is counted in these.
    static constexpr unsigned operand = 8;
};

void fields(auto& io, Is<Instruction> auto& i, unsigned present) {
    io(i.op, i.type);
    if ((present & Presence::mode) != 0) {
        io(i.mode);
    }
    if ((present & Presence::location) != 0) {
        io(i.location);
    }
    if ((present & Presence::immediate) != 0) {
        io(i.immediate);
    }
    if (has_root(i.op)) {
        io(i.root, i.bytes, i.alignment);
    }
}

void fields(auto& io, Is<Kernel> auto& k) {
    io(k.name, k.identity, k.float_mode, k.cooperative, k.guarded, k.aliasing, k.parameters,
       k.captured_names, k.captures, k.roots, k.variables, k.files, k.locations, k.messages,
       k.code);
}

template <class T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

class ModuleWriter {
public:
    void operator()(const auto&... items) { (write(items), ...); }

    const std::string& bytes() const { return bytes_; }

private:
    void write(const std::vector<Instruction>& code) {
        write(code.size());
        std::uint32_t location = 0;
        for (Value at = 0; const Instruction& in : code) {
            const unsigned present =
                (in.mode != 0 ? Presence::mode : 0) |
                (in.location != std::exchange(location, in.location) ? Presence::location : 0) |
                (in.immediate != 0 ? Presence::immediate : 0) |
                (in.inputs().size() * Presence::operand);
            write(present);
            fields(*this, in, present);
            for (const Value operand : in.inputs()) {
                write(at - operand);
            }
            ++at;
        }
    }

    template <class T>
    void write(const T& item) {
        if constexpr (Number<T>) {
            auto rest = static_cast<std::uint64_t>(item);
            for (; rest >= 0x80; rest >>= 7) {
                bytes_ += static_cast<char>(rest | 0x80);
            }
            bytes_ += static_cast<char>(rest);
        } else if constexpr (std::is_same_v<T, std::string>) {
            write(item.size());
            bytes_ += item;
        } else if constexpr (std::ranges::range<T>) {
            write(item.size());
            for (const auto& element : item) {
                write(element);
            }
        } else {
            fields(*this, item);
        }
    }

    std::string bytes_{module_magic};
};

class ModuleReader {
public:
    explicit ModuleReader(std::string_view bytes) : rest_(bytes) {
        require(take(module_magic.size()) == module_magic);
    }

    void operator()(auto&... items) { (read(items), ...); }

private:
    static void require(bool holds) {
        if (!holds) {
            throw CompileError("the portable IR is damaged or cut short");
        }
    }

    std::string_view take(std::uint64_t count) {
        require(count <= rest_.size());
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    std::uint64_t number() {
        std::uint64_t value = 0;
        for (unsigned shift = 0;; shift += 7) {
            require(shift < 64);
            const auto byte = static_cast<std::uint8_t>(take(1)[0]);
            value |= std::uint64_t{byte & 0x7FU} << shift;
            if (byte < 0x80) {
                return value;
            }
        }
    }

    void read(std::vector<Instruction>& code) {
        Instruction in;
        for (std::uint64_t left = number(); left > 0; --left) {
            in = {.location = in.location};
            unsigned present = 0;
            read(present);
            fields(*this, in, present);
            const unsigned count = present / Presence::operand;
            require(count <= in.operands.size());
            for (Value& operand : std::span(in.operands).first(count)) {
                read(operand);
                require(operand <= code.size());
                operand = code.size() - operand;
            }
            code.push_back(in);
        }
    }

    template <class T>
    void read(T& item) {
        if constexpr (Number<T>) {
            const std::uint64_t value = number();
            item = static_cast<T>(value);
            require(static_cast<std::uint64_t>(item) == value);
        } else if constexpr (std::is_same_v<T, std::string>) {
            item = take(number());
        } else if constexpr (std::ranges::range<T>) {
            // Growing item by item keeps a false length from allocating more than the input holds.
            item.clear();
            for (std::uint64_t left = number(); left > 0; --left) {
                read(item.emplace_back());
            }
        } else {
            fields(*this, item);
        }
    }

    std::string_view rest_;
};

}  // namespace

std::string serialize(const Module& module) {
    ModuleWriter writer;
    writer(format_version, module);
    return writer.bytes();
}

Module deserialize(std::string_view bytes) {
    ModuleReader reader(bytes);
    std::uint32_t version = 0;
    reader(version);
    if (version != format_version) {
        throw CompileError(
            fmt::format("the program holds portable IR of version {}, but this Weft reads version "
                        "{}; rebuild the program with this Weft's weftc",
                        version, format_version));
    }
    Module module;
    reader(module);
    for (const Kernel& kernel : module) {
        verify(kernel);
    }
    return module;
}

}  // namespace weft::detail::ir
