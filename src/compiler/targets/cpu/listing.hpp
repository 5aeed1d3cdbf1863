// The statements of a function for the cpu device, as they are printed. It leaves out the
// assignments that nothing reads, and finds the names that must outlast a barrier.
//
// A gang waits at a barrier by leaving its code, and goes on by a `goto`, like a stackless
// coroutine. So every name is declared ahead of the code, where no jump passes it.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

namespace weft::detail::codegen {

class Listing {
public:
    /// It starts at zero, since it may be read in lanes that were never set.
    void declare_variable(const std::string& type, const std::string& name);
    /// An assignment with no other effect. It declares the name if that is new.
    void assign(const std::string& type, const std::string& name, const std::string& expression);
    /// A statement that is always kept. One that ends in `{` opens a block.
    void add(std::string text);
    void begin_loop();
    void end_loop();
    /// Marks the place where the gang leaves and comes back.
    void mark_barrier();

    struct Text {
        /// Of the struct in which a gang keeps what outlasts a barrier. The code calls it `state`.
        std::string members;
        /// The declarations, and then the statements.
        std::string declarations;
        std::string statements;
    };
    Text print(std::size_t depth) const;

private:
    struct Name {
        std::string type;
        std::string text;
        bool is_variable;
        std::vector<std::size_t> assignments;
    };
    struct Statement {
        std::string text;
        bool is_needed;
    };
    struct Loop {
        std::size_t begin;
        std::size_t end;
    };

    std::vector<std::size_t> names_in(const std::string& text) const;
    std::vector<bool> find_live() const;
    bool outlasts_barrier(std::size_t first, std::size_t last) const;

    std::vector<Name> names_;
    std::unordered_map<std::string, std::size_t> numbers_;
    std::vector<Statement> statements_;
    std::vector<std::size_t> open_loops_;
    /// Only those that hold a barrier.
    std::vector<Loop> loops_;
    std::vector<std::size_t> barriers_;
};

}  // namespace weft::detail::codegen
