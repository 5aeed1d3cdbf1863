#include "backends/cuda/module.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "backends/cuda/ptx.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace weft::detail::cuda {
namespace {

template <class Header>
Header header_of(std::string_view binary) {
    Header header{};
    binary.copy(reinterpret_cast<char*>(&header), sizeof(header));
    return header;
}

/// The driver is given no length, so it would read past the end of a truncated binary.
bool is_truncated(std::string_view binary) {
    const auto outside = [&](std::uint64_t offset, std::uint64_t bytes) {
        return offset > binary.size() || bytes > binary.size() - offset;
    };
    struct ElfHeader {
        std::array<char, 32> identity;
        std::uint64_t segments_offset;
        std::uint64_t sections_offset;
        std::uint32_t flags;
        std::uint16_t header_bytes;
        std::uint16_t segment_bytes;
        std::uint16_t segments;
        std::uint16_t section_bytes;
        std::uint16_t sections;
        std::uint16_t names_section;
    };
    if (binary.starts_with("\177ELF")) {
        const auto elf = header_of<ElfHeader>(binary);
        return outside(0, sizeof(elf)) ||
               outside(elf.sections_offset, std::uint64_t{elf.sections} * elf.section_bytes) ||
               outside(elf.segments_offset, std::uint64_t{elf.segments} * elf.segment_bytes);
    }
    struct FatbinHeader {
        std::uint32_t magic;
        std::uint16_t version;
        std::uint16_t header_bytes;
        std::uint64_t payload_bytes;
    };
    const auto fatbin = header_of<FatbinHeader>(binary);
    return fatbin.magic == 0xba55ed50 &&
           (outside(0, sizeof(fatbin)) || outside(fatbin.header_bytes, fatbin.payload_bytes));
}

/// A kernel's name as its source spells it, such as `blur<3>`.
std::string source_name(const std::string& symbol) {
    const std::string demangled = symbol.starts_with("_Z") ? demangle(symbol) : symbol;
    if (demangled == symbol) {
        return symbol;
    }
    std::string_view name = demangled;
    for (int depth = 0; !name.empty();) {
        depth += static_cast<int>(name.back() == ')') - static_cast<int>(name.back() == '(');
        name.remove_suffix(1);
        if (depth == 0) {
            break;
        }
    }
    return std::string(name.substr(name.starts_with("void ") ? 5 : 0));
}

class CudaModule final : public Module {
public:
    CudaModule(ContextHandle context, std::string binary, std::size_t most_shared_memory,
               std::string ptx)
        : context_(context),
          binary_(std::move(binary)),
          ptx_(std::move(ptx)),
          most_shared_memory_(most_shared_memory) {
        if (is_truncated(binary_)) {
            fail<CompileError>("CUDA can't load the binary: it is cut short at {} bytes",
                               binary_.size());
        }
        std::string log(16 << 10, '\0');
        std::array options{JitOption::error_log, JitOption::error_log_bytes};
        std::array values{static_cast<void*>(log.data()), reinterpret_cast<void*>(log.size())};
        ModuleHandle module = nullptr;
        const CurrentContext current(context_);
        const Result result = driver().cuModuleLoadDataEx(&module, binary_.c_str(), options.size(),
                                                          options.data(), values.data());
        // From 200 to 399 are the faults of a binary; the others are the device's.
        if (const int code = static_cast<int>(result); code >= 200 && code < 400) {
            fail<CompileError>("CUDA can't load the binary: {}\n{}", describe(result), trim(log));
        }
        check(result, "loading a module");
        module_ = {module, {context_}};
    }

    std::vector<std::string> kernel_names() const override {
        std::vector<std::string> names;
        const std::vector<std::string> all = symbols();
        for (const std::string& symbol : all) {
            // Overloads keep their mangled names, which alone tell them apart.
            const std::string name = source_name(symbol);
            names.push_back(std::ranges::count(all, name, source_name) == 1 ? name : symbol);
        }
        return names;
    }

    KernelSignature signature(const std::string& name) const override {
        const CurrentContext current(context_);
        FunctionHandle function = find(name);
        const auto attribute = [&](FunctionAttribute which) {
            int value = 0;
            check(driver().cuFuncGetAttribute(&value, which, function), "inspecting a kernel");
            return static_cast<std::size_t>(value);
        };
        KernelSignature signature{
            .max_tile_size = attribute(FunctionAttribute::max_block_size),
            .max_tile_memory =
                most_shared_memory_ - attribute(FunctionAttribute::static_shared_memory)};
        allow_shared_memory(function, signature.max_tile_memory);
        const std::vector<NumberKind> numbers = number_kinds(function);
        while (true) {
            const std::size_t index = signature.parameters.size();
            std::size_t offset = 0;
            std::size_t size = 0;
            const Result result = driver().cuFuncGetParamInfo(function, index, &offset, &size);
            // Nothing else tells how many there are.
            if (result == Result::invalid_value) {
                return signature;
            }
            check(result, "inspecting a kernel");
            signature.parameters.push_back(
                {.number = index < numbers.size() ? numbers[index] : NumberKind::other,
                 .offset = static_cast<std::uint32_t>(offset),
                 .size = static_cast<std::uint32_t>(size)});
        }
    }

    std::unique_ptr<DeviceKernel> kernel(const std::string& name,
                                         const TileExtents& /*tile*/) const override {
        const CurrentContext current(context_);
        return std::make_unique<CudaKernel>(shared_from_this(), find(name));
    }

    std::string binary() const override { return binary_; }

private:
    std::vector<NumberKind> number_kinds(FunctionHandle function) const {
        if (ptx_.empty()) {
            return {};
        }
        const char* symbol = nullptr;
        check(driver().cuFuncGetName(&symbol, function), "inspecting a kernel");
        return parameter_kinds(ptx_, symbol);
    }

    std::vector<std::string> symbols() const {
        if (driver().cuModuleEnumerateFunctions == nullptr) {
            fail<DeviceError>("raw CUDA programs need a driver for CUDA 12.4 or later");
        }
        const CurrentContext current(context_);
        unsigned count = 0;
        check(driver().cuModuleGetFunctionCount(&count, module_.get()), "listing kernels");
        std::vector<FunctionHandle> functions(count);
        if (count != 0) {
            check(driver().cuModuleEnumerateFunctions(functions.data(), count, module_.get()),
                  "listing kernels");
        }
        std::vector<std::string> symbols;
        for (FunctionHandle function : functions) {
            const char* symbol = nullptr;
            check(driver().cuFuncGetName(&symbol, function), "listing kernels");
            symbols.emplace_back(symbol);
        }
        return symbols;
    }

    FunctionHandle find(const std::string& name) const {
        FunctionHandle function = nullptr;
        Result result = driver().cuModuleGetFunction(&function, module_.get(), name.c_str());
        if (result == Result::not_found) {
            const std::vector<std::string> all = symbols();
            if (const auto symbol = std::ranges::find(all, name, source_name);
                symbol != all.end()) {
                result = driver().cuModuleGetFunction(&function, module_.get(), symbol->c_str());
            }
        }
        check(result, "finding a kernel");
        return function;
    }

    ContextHandle context_;
    std::string binary_;
    std::string ptx_;
    std::size_t most_shared_memory_;
    Owned<ModuleHandle, &Driver::cuModuleUnload> module_;
};

}  // namespace

void allow_shared_memory(FunctionHandle function, std::size_t bytes) {
    check(driver().cuFuncSetAttribute(function, FunctionAttribute::max_dynamic_shared_memory,
                                      static_cast<int>(bytes)),
          "allowing a kernel its shared memory");
}

std::shared_ptr<Module> load_module(ContextHandle context, std::string binary,
                                    std::size_t most_shared_memory, std::string ptx) {
    return std::make_shared<CudaModule>(context, std::move(binary), most_shared_memory,
                                        std::move(ptx));
}

}  // namespace weft::detail::cuda
