#include "runtime/launch/kernel_table.hpp"

#include <map>
#include <mutex>
#include <set>

#include <weft/device.hpp>

#include "compiler/ir/formats/serialize.hpp"
#include "compiler/ir/names/kernel_pairing.hpp"
#include "runtime/device/device_state.hpp"
#include "support/errors.hpp"
#include "support/fork.hpp"
#include "support/text.hpp"

namespace weft::detail {
namespace {

using ir::KernelName;

/// The type that a mangled pointer type points to, for messages.
std::string readable_type(std::string_view mangled_pointer) {
    std::string name = demangle(std::string(mangled_pointer.substr(1)));
    const std::size_t function = name.find(", &");
    if (!name.starts_with("weft::detail::FunctionKernel<") || function == std::string::npos) {
        return name;
    }
    return name.substr(function + 3, name.find_last_not_of(' ', name.size() - 2) - function - 2);
}

struct Registry {
    std::mutex mutex;
    ForkGuard fork_guard{mutex};
    /// The tables of the program and of the libraries that are loaded, each with its
    /// `HostCode::is_unloaded`.
    std::map<const KernelTable*, std::shared_ptr<std::atomic<bool>>> listed;
    std::map<const KernelTable*, std::shared_ptr<const ir::Module>> modules;
};

// Never destroyed, since the destructor of a global may still launch.
Registry& registry() {
    static auto* const instance = new Registry;
    return *instance;
}

/// The caller holds the lock.
std::shared_ptr<const ir::Module> module_of(const KernelTable& table) {
    std::shared_ptr<const ir::Module>& module = registry().modules[&table];
    if (module == nullptr) {
        module = std::make_shared<ir::Module>(ir::deserialize({table.data, table.size}));
    }
    return module;
}

/// The caller holds the lock.
std::shared_ptr<std::atomic<bool>> unload_flag(const KernelTable& table) {
    return registry()
        .listed.try_emplace(&table, std::make_shared<std::atomic<bool>>())
        .first->second;
}

KernelName name_of(const KernelSite& site) { return {site.callable_type(), site.signature_type()}; }

[[noreturn]] void refuse(const KernelSite& site, std::string_view why) {
    fail<CompileError>("can't launch {}: {}", readable_type(site.callable_type()), why);
}

/// From two static libraries, the linker takes only the first table of a name.
constexpr std::string_view shared_table =
    "If two sources of the program have one WEFT_KERNEL_TABLE, give each its own";

std::size_t pair_up(const KernelSite& site, const ir::Module& module) {
    std::vector<KernelName> launches;
    for (const KernelSite* other = site.table->sites; other != nullptr; other = other->next) {
        launches.push_back(name_of(*other));
    }
    std::vector<KernelName> names;
    for (const ir::Kernel& kernel : module) {
        names.emplace_back(kernel.identity.callable_type, kernel.identity.signature_type);
    }
    const auto found = ir::pair_up(name_of(site), launches, names, module);
    if (const auto* number = std::get_if<std::size_t>(&found)) {
        return *number;
    }
    refuse(site, fmt::format("{}. {}",
                             std::get<ir::Unpaired>(found) == ir::Unpaired::missing
                                 ? "weftc found no such kernel in its source file. Clang must see "
                                   "the same launches as the host compiler; if this is a lambda, "
                                   "make it a named function"
                                 : "it can't be told for certain from others of that name; rename "
                                   "it, or make it a named function",
                             shared_table));
}

void check_layout(const KernelSite& site, const ir::Kernel& kernel) {
    for (std::size_t i = 0; i < site.parameters.size(); ++i) {
        const Parameter& host = site.parameters[i];
        Parameter device = kernel.parameters.at(i);
        for (const ir::Capture& capture : kernel.captures) {
            if (capture.kind == ir::Capture::Kind::in_place && capture.parameter == i) {
                device.size = static_cast<std::uint32_t>(capture.size);
                device.alignment = host.alignment;
            }
        }
        if (host != device) {
            refuse(site, fmt::format(
                             "{} has size {} and alignment {} for the host compiler, but {} and {} "
                             "for clang; both must see the same definitions",
                             kernel.describe_parameter(i), host.size, host.alignment, device.size,
                             device.alignment));
        }
    }
}

}  // namespace

void add_table(KernelTable& table) {
    const std::scoped_lock lock(registry().mutex);
    unload_flag(table);
}

void remove_table(KernelTable& table) {
    // At exit nothing is unmapped, and another library's globals may still launch.
    if (is_exiting()) {
        return;
    }
    // A library that is loaded later may put another table at this address.
    const std::scoped_lock lock(registry().mutex);
    unload_flag(table)->store(true);
    registry().listed.erase(&table);
    registry().modules.erase(&table);
}

KernelCode find_kernel(const KernelSite& site, bool for_aliases) {
    if (site.table == nullptr) {
        refuse(
            site,
            "its source file was built without kernels; call weft_add_kernels on its CMake target");
    }
    const std::scoped_lock lock(registry().mutex);
    const std::shared_ptr<const ir::Module> module = module_of(*site.table);
    const std::size_t number = pair_up(site, *module) + (for_aliases ? 1 : 0);
    const ir::Kernel& kernel = module->at(number);
    check_layout(site, kernel);
    HostCode host{.call_directly = site.call_directly, .is_unloaded = unload_flag(*site.table)};
    for (std::size_t set = 0; set < instruction_sets; ++set) {
        host.printed.at(set) = site.table->cpu_code[set][number];
    }
    return {{module, &kernel}, std::move(host)};
}

}  // namespace weft::detail

std::vector<std::string> weft::Device::kernel_names() const {
    const std::scoped_lock lock(detail::registry().mutex);
    std::set<std::string> names;
    for (const auto& [table, is_unloaded] : detail::registry().listed) {
        const auto module = detail::module_of(*table);
        for (const auto& kernel : *module) {
            names.insert(kernel.name);
        }
    }
    return {names.begin(), names.end()};
}
