#include "compiler/ir/formats/parse.hpp"

#include <fmt/core.h>
#include <bit>
#include <charconv>
#include <map>
#include <tuple>

#include "compiler/ir/formats/dump.hpp"
#include "compiler/ir/matrix.hpp"
#include "compiler/ir/verify.hpp"
#include "support/errors.hpp"

namespace weft::detail::ir {
namespace {

constexpr std::string_view blanks = " \t\r";

/// The unread part of one line.
class LineLexer {
public:
    LineLexer(std::string_view text, std::size_t number) : rest_(text), number_(number) {}

    std::size_t line_number() const { return number_; }

    void require(bool holds, std::string_view cause) const {
        if (!holds) {
            fail<CompileError>("line {}: {}", number_, cause);
        }
    }

    [[noreturn]] void expected(std::string_view what, std::string_view found) const {
        fail<CompileError>("line {}: expected {}, and got {}", number_, what,
                           found.empty() ? "the end of the line" : string_literal(found));
    }

    std::string_view rest() {
        rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
        return rest_;
    }

    bool at_end() { return rest().empty() || rest_[0] == ';'; }

    std::string_view take(std::size_t count) {
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(taken.size());
        return taken;
    }

    bool accept(std::string_view text) {
        return rest().starts_with(text) && !take(text.size()).empty();
    }

    void expect(std::string_view text) {
        if (!accept(text)) {
            expected(fmt::format("'{}'", text), rest_);
        }
    }

    std::string_view word() { return take(rest().find_first_of(" \t\r,:;=@.")); }
    /// A word that may have a decimal point.
    std::string_view numeral() { return take(rest().find_first_of(" \t\r,:;=@")); }

    template <class Number, class... Base>
    Number convert(std::string_view digits, Base... base) const {
        Number value{};
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base...);
        if (error != std::errc{} || end != digits.end()) {
            expected("a number that fits its type", digits);
        }
        return value;
    }

    /// Reads a prefix and the number after it, as in `root3` or `size=4`.
    template <class Number>
    void read(std::string_view prefix, Number& value) {
        expect(prefix);
        value = convert<Number>(word());
    }

    template <class Number>
    void read_if_present(std::string_view prefix, Number& value) {
        if (accept(prefix)) {
            value = convert<Number>(word());
        }
    }

    /// Reads one of `names`, and gives its index as an enumerator.
    template <class Enum>
    Enum one_of(std::string_view what, const auto& names) {
        for (std::size_t i = 0; i < names.size(); ++i) {
            if (accept(names[i])) {
                return static_cast<Enum>(i);
            }
        }
        expected(what, rest_);
    }

    /// Reads a word that `name_of` gives for an enumerator up to `last`.
    template <class Enum>
    Enum named(std::string_view what, Enum last, auto name_of) {
        const std::string_view found = word();
        for (unsigned i = 0; i <= static_cast<unsigned>(last); ++i) {
            if (name_of(static_cast<Enum>(i)) == found) {
                return static_cast<Enum>(i);
            }
        }
        expected(what, found);
    }

    template <class Enum>
    Enum named(std::string_view what, Enum last) {
        return named(what, last, [](Enum value) { return name(value); });
    }

    Type type() {
        const Type found = named("a type", Type::axis);
        require(found != Type::none, "no value has the type none");
        return found;
    }

    std::string string() {
        expect("\"");
        std::string text;
        for (std::string_view next = take(1); next != "\""; next = take(1)) {
            require(!next.empty(), "a string is not closed");
            text += next == "\\" ? static_cast<char>(convert<std::uint8_t>(take(3), 8)) : next[0];
        }
        return text;
    }

private:
    std::string_view rest_;
    std::size_t number_;
};

class TextParser {
public:
    Kernel run(std::string_view text, std::size_t first_line) {
        line_ = {"", first_line};
        line_.require(text.size() <= max_text_bytes, "the text is longer than 16 MiB");
        for (std::size_t number = first_line; !text.empty(); ++number) {
            const std::size_t length = std::min(text.find('\n'), text.size());
            line_ = {text.substr(0, length), number};
            text.remove_prefix(std::min(length + 1, text.size()));
            if (!line_.at_end()) {
                (this->*read_line_)();
            }
            if (!line_.at_end()) {
                line_.expected("the end of the line", line_.rest());
            }
        }
        line_.require(read_line_ == &TextParser::instruction, "the text ends before 'code'");
        check();
        return std::move(kernel_);
    }

private:
    /// Runs the verifier. What it finds outside the code is blamed on the current line.
    void check() const {
        try {
            verify(kernel_);
        } catch (const MalformedKernel& error) {
            const bool in_code = error.instruction < lines_.size();
            fail<CompileError>("line {}: {}",
                               in_code ? lines_[error.instruction] : line_.line_number(),
                               error.rule);
        }
    }

    void header() {
        line_.expect("kernel");
        // A name may hold anything, even these brackets.
        const std::string_view start = line_.take(1);
        LineLexer ahead = line_;
        const std::size_t length = ahead.take(std::string_view::npos).rfind(" (floats: ");
        line_.require(start == " " && length != std::string_view::npos,
                      "expected 'kernel NAME (floats: MODE)'");
        kernel_.name = line_.take(length);
        line_.expect("(floats:");
        kernel_.float_mode = line_.one_of<FloatMode>("a floating-point mode", float_mode_names);
        kernel_.cooperative = line_.accept(", cooperative");
        kernel_.guarded = !line_.accept(", unchecked");
        line_.expect(")");
        read_line_ = &TextParser::declaration;
    }

    /// Whether the line declares the next of `items`.
    bool declares(std::string_view kind, const auto& items) {
        if (!line_.accept(kind)) {
            return false;
        }
        line_.require(line_.convert<std::size_t>(line_.word()) == items.size(),
                      fmt::format("the next {0} is {0}{1}", kind, items.size()));
        line_.expect(":");
        return true;
    }

    void declaration() {
        if (declares("parameter", kernel_.parameters)) {
            parameter(kernel_.parameters.emplace_back());
        } else if (declares("root", kernel_.roots)) {
            root(kernel_.roots.emplace_back());
        } else if (declares("var", kernel_.variables)) {
            kernel_.variables.push_back(line_.type());
        } else if (declares("message", kernel_.messages)) {
            message(kernel_.messages.emplace_back());
        } else if (line_.accept("code")) {
            read_line_ = &TextParser::instruction;
        } else {
            line_.expected("a declaration or 'code'", line_.rest());
        }
    }

    void parameter(Parameter& parameter) {
        line_.require(kernel_.parameters.size() <= max_text_declarations, "too many parameters");
        parameter.binding = line_.one_of<Binding>("a binding", binding_names);
        parameter.written = line_.accept(", written");
        line_.read(", size=", parameter.size);
        line_.read("align=", parameter.alignment);
        check();
    }

    void root(Root& root) {
        line_.require(kernel_.roots.size() <= max_text_declarations, "too many roots");
        root.kind = line_.one_of<RootKind>("a kind of root", root_kind_names);
        const bool numbered = root.kind == RootKind::argument || root.kind == RootKind::buffer;
        root.index = numbered ? line_.convert<std::uint32_t>(line_.word()) : 0;
        line_.read(", size=", root.size);
        line_.read("align=", root.alignment);
        line_.read_if_present("word=", root.word);
        if (!numbered) {
            line_.read_if_present("element_size=", root.index);
        }
        root.data = line_.accept("data=") ? line_.string() : "";
        check();
    }

    void message(Message& message) {
        message.kind = line_.one_of<MessageKind>("a kind of message", message_kind_names);
        message.text = line_.string();
        message.location = line_.accept("@") ? location() : 0;
        line_.read_if_present("arguments=", message.arguments);
        line_.read_if_present("element_size=", message.element_size);
    }

    std::uint32_t location() {
        const bool trusted = line_.accept("trusted");
        const std::string text = line_.string();
        if (text.empty()) {
            return 0;
        }
        const std::size_t colon = text.rfind(':');
        line_.require(colon != std::string::npos, "a location is \"file:line\"");
        const std::string file = text.substr(0, colon);
        const auto line = line_.convert<std::uint32_t>(std::string_view(text).substr(colon + 1));
        line_.require(line != 0, "a file's lines are counted from 1");
        const auto [known_file, is_new_file] = files_.emplace(file, kernel_.files.size());
        if (is_new_file) {
            kernel_.files.push_back(file);
        }
        const auto [known, is_new] = locations_.emplace(
            std::tuple(known_file->second, line, trusted), kernel_.locations.size());
        if (is_new) {
            kernel_.locations.push_back({known_file->second, line, trusted});
        }
        return known->second;
    }

    Value append(const Instruction& in) {
        kernel_.code.push_back(in);
        lines_.push_back(line_.line_number());
        return static_cast<Value>(kernel_.code.size() - 1);
    }

    std::uint64_t bits_of_numeral(std::string_view digits, Type type) const {
        if (digits.starts_with("0x")) {
            return line_.convert<std::uint64_t>(digits.substr(2), 16);
        }
        const bool negative = digits.starts_with('-');
        switch (type) {
        case Type::f32: return std::bit_cast<std::uint32_t>(line_.convert<float>(digits));
        case Type::f64: return std::bit_cast<std::uint64_t>(line_.convert<double>(digits));
        case Type::u32:
            return negative ? static_cast<std::uint32_t>(line_.convert<std::int32_t>(digits))
                            : line_.convert<std::uint32_t>(digits);
        default:
            return negative ? static_cast<std::uint64_t>(line_.convert<std::int64_t>(digits))
                            : line_.convert<std::uint64_t>(digits);
        }
    }

    Value operand() {
        if (line_.accept("%")) {
            const std::string_view name = line_.word();
            const auto found = values_.find(name);
            line_.require(found != values_.end(), fmt::format("%{} is not defined", name));
            return found->second;
        }
        const std::string_view digits = line_.numeral();
        if (digits == "true" || digits == "false") {
            return append({.type = Type::boolean, .immediate = digits == "true" ? 1U : 0U});
        }
        const Type type = line_.accept(":") ? line_.type() : Type::u32;
        return append({.type = type, .immediate = bits_of_numeral(digits, type)});
    }

    MatrixAttributes matrix_attributes() {
        MatrixAttributes matrix;
        matrix.element = line_.named("a matrix's element", MatrixElement::i32,
                                     [](MatrixElement each) { return name(each); });
        matrix.rows = line_.convert<std::uint16_t>(line_.word());
        line_.read("by", matrix.columns);
        line_.read_if_present("axis=", matrix.axis);
        line_.read_if_present("step=", matrix.step);
        line_.read_if_present("vetted=", matrix.vetted);
        return matrix;
    }

    /// Reads what stands between an operation's name and its operands.
    void attributes(Instruction& in) {
        const auto set_mode = [&](auto mode) { in.mode = static_cast<std::uint8_t>(mode); };
        switch (in.op) {
        case Op::builtin:
            set_mode(line_.named("a builtin", Builtin::print_tag));
            line_.read(".", in.immediate);
            break;
        case Op::math:
            set_mode(line_.named("a maths function",
                                 static_cast<MathFunction>(all_math_functions().size() - 1),
                                 [](MathFunction function) { return info(function).name; }));
            in.immediate = line_.accept("approximate") ? approximate : 0;
            break;
        case Op::get:
        case Op::set: line_.read("var", in.immediate); break;
        case Op::fault:
        case Op::print: line_.read("message", in.immediate); break;
        case Op::output: line_.read_if_present("#", in.immediate); break;
        case Op::input:
        case Op::result:
        case Op::extract:
        case Op::print_argument: line_.read("#", in.immediate); break;
        case Op::loop:
            set_mode(line_.accept("unroll")     ? Unroll::fully
                     : line_.accept("nounroll") ? Unroll::never
                                                : Unroll::automatic);
            break;
        case Op::add:
        case Op::sub:
        case Op::mul: set_mode(line_.accept("nsw") ? no_signed_wrap : 0); break;
        case Op::atomic: set_mode(line_.named("an atomic operation", Atomic::fadd)); break;
        case Op::barrier:
        case Op::shuffle:
        case Op::ballot: set_mode(line_.accept("divergent") ? may_diverge : 0); break;
        case Op::has_faulted: set_mode(line_.accept("launch")); break;
        default: break;
        }
        if (is_matrix_op(in.op)) {
            in.immediate = matrix_attributes().bits();
            set_mode(line_.accept("divergent") ? may_diverge : 0);
        }
        if (is_matrix_instruction(in.op)) {
            line_.read_if_present("#", in.immediate);
        }
        if (has_root(in.op)) {
            line_.read("root", in.root);
        }
        if (is_access(in.op) && !is_matrix_op(in.op)) {
            line_.read("bytes=", in.bytes);
            line_.read("align=", in.alignment);
        }
    }

    void instruction() {
        Instruction in;
        std::string_view result;
        if (line_.accept("%")) {
            result = line_.word();
            line_.require(!result.empty(), "a value has no name");
            line_.require(!values_.contains(result), fmt::format("%{} is defined twice", result));
            line_.expect(":");
            in.type = line_.type();
            line_.expect("=");
        }
        in.op = line_.named("an operation", static_cast<Op>(all_ops().size() - 1), [](Op op) {
            return info(op).name.substr(0, info(op).name.find_last_not_of('_') + 1);
        });
        line_.require(in.op != Op::constant, "a constant is written where it is used");
        attributes(in);
        bool more = !line_.at_end() && !line_.rest().starts_with('@');
        for (std::size_t count = 0; more; more = line_.accept(",")) {
            line_.require(count < in.operands.size(), "there are too many operands");
            in.operands[count++] = operand();
        }
        in.location = location_ = line_.accept("@") ? location() : location_;
        const Value value = append(in);
        if (!result.empty()) {
            values_[result] = value;
        }
    }

    Kernel kernel_;
    LineLexer line_{"", 0};
    void (TextParser::*read_line_)() = &TextParser::header;
    std::uint32_t location_ = 0;
    /// The line of the text that each instruction came from.
    std::vector<std::size_t> lines_;
    std::map<std::string_view, Value> values_;
    std::map<std::string, std::uint32_t> files_;
    std::map<std::tuple<std::uint32_t, std::uint32_t, bool>, std::uint32_t> locations_;
};

}  // namespace

Kernel parse(std::string_view text, std::size_t first_line) {
    return TextParser().run(text, first_line);
}

}  // namespace weft::detail::ir
