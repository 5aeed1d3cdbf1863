#include "compiler/frontend/agreement/agreement.hpp"

#include "compiler/frontend/agreement/conditionals.hpp"
#include "compiler/frontend/agreement/lambdas.hpp"
#include "compiler/frontend/agreement/layouts.hpp"
#include "compiler/frontend/agreement/unseen_code.hpp"

namespace weft::detail::frontend {

void Agreement::note(const std::vector<Disagreement>& found) {
    disagreements_.insert(disagreements_.end(), found.begin(), found.end());
}

std::optional<std::string> Agreement::compile(const std::vector<std::string>& files) {
    Conditionals conditionals(*host_, *sources_, files);
    Compilation compilation;
    do {
        conditionals.impose_on(*clang_);
        compilation = clang_->compile();
    } while (!compilation.succeeded && conditionals.give_up_at(compilation.errors));

    if (!compilation.succeeded && launches_nothing(*host_)) {
        return std::nullopt;
    }
    compilation.require_success();
    note(find_needed_unseen_code(conditionals, compilation.bitcode));
    by_clang_ = shared_types_in_bitcode(compilation.bitcode);
    note(match_layouts(std::bind_front(&Agreement::by_host, this), *clang_, *sources_,
                       compilation.bitcode, by_clang_));
    return std::move(compilation.bitcode);
}

void Agreement::fit(ir::Module& kernels, const std::vector<KernelOrigin>& origins) {
    if (!host_->is_clang()) {
        note(order_lambdas_as_gcc(kernels, *clang_));
    }
    if (disagreements_.empty()) {
        note(locate_captures(kernels, origins, by_clang_,
                             std::bind_front(&Agreement::by_host, this)));
    }
}

const SharedTypes& Agreement::by_host() {
    if (!by_host_) {
        const Outcome object = host_->describe_shared_types();
        object.require_success();
        by_host_ = shared_types_in_object(object.output);
    }
    return *by_host_;
}

}  // namespace weft::detail::frontend
