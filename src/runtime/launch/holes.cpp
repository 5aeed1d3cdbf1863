#include "runtime/launch/holes.hpp"

#include <weft/device.hpp>

#include "runtime/launch/generated_kernel.hpp"
#include "runtime/launch/kernel_table.hpp"
#include "support/lru_cache.hpp"

namespace weft::detail {

Device submit(const HoleFilling& filling, KernelSite& site, const Space& space,
              const Argument* arguments) {
    Scratch scratch;
    CacheKey key(scratch);
    key.add(&site);
    key.add_bytes(filling.key.data(), filling.key.size());
    // Never destroyed, since the destructor of a global may still launch.
    static auto* const cache = new LruCache<GeneratedKernel, 64>;
    const auto filled = cache->find(key, [&] {
        ir::Kernel kernel = *find_kernel(site).portable;
        filling.fill(kernel);
        return std::make_shared<const GeneratedKernel>(std::move(kernel));
    });
    std::pmr::vector<Argument> all(arguments, arguments + site.parameters.size(), &scratch);
    all.insert(all.end(), filling.arguments.begin(), filling.arguments.end());
    return filled->launch(space, all.data());
}

}  // namespace weft::detail
