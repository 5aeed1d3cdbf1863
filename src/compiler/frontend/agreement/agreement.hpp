// The host compiler builds a program, and clang reads its kernels. This sees to it that the two
// agree where they meet: in the conditionals of the user's files, in the layout of the types that a
// launch shares or captures, and in which lambda is which. It makes clang follow the host compiler
// where it can, and notes a disagreement where it can't. Each check first asks, cheaply, whether
// there can be any doubt, and most sources give none.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/agreement/captures.hpp"
#include "compiler/frontend/analysis/diagnostics.hpp"
#include "compiler/frontend/driver/clang.hpp"
#include "compiler/ir/kernel.hpp"

namespace weft::detail::frontend {

class Agreement {
public:
    Agreement(const HostCompiler& host, Clang& clang, const SourceFiles& sources)
        : host_(&host), clang_(&clang), sources_(&sources) {}

    /// Returns the source's bitcode, given the `files` that the host compiler reads for it. Clang
    /// may fail on a source that launches nothing, and then the result is `nullopt`.
    std::optional<std::string> compile(const std::vector<std::string>& files);

    /// Those of the bitcode that `compile` gave.
    const SharedTypes& shared_types() const { return by_clang_; }

    /// Sets `Identity::lambda_order` where the kernels need it, and locates their captures.
    void fit(ir::Module& kernels, const std::vector<KernelOrigin>& origins);

    /// What could not be made to agree, so far.
    const std::vector<Disagreement>& disagreements() const { return disagreements_; }

private:
    void note(const std::vector<Disagreement>& found);
    /// The first call compiles the source with the host compiler.
    const SharedTypes& by_host();

    const HostCompiler* host_;
    Clang* clang_;
    const SourceFiles* sources_;
    SharedTypes by_clang_;
    std::optional<SharedTypes> by_host_;
    std::vector<Disagreement> disagreements_;
};

}  // namespace weft::detail::frontend
