// Libraries, their functions, and the pipelines and archives that are made of those.
#include <algorithm>
#include <array>
#include <fstream>
#include <ranges>

#include "resources.hpp"
#include "tokens.hpp"

namespace stand_in {
namespace {

struct CompileOptions final : Object {
    const Methods& methods() const override {
        using Self = CompileOptions;
        static const Methods& all =
            table({on("setLanguageVersion:",
                      [](Self&, UInt version) {
                          require(version == (3 << 16 | 2), "it has only Metal 3.2");
                      }),
                   on("setMathMode:", [](Self& self, Int mode) { self.is_fast = mode != 0; }),
                   on("setMathFloatingPointFunctions:", [](Self&, Int) {})});
        return all;
    }

    /// As on a Mac.
    bool is_fast = true;
};

struct Function final : Object {
    const Methods& methods() const override {
        static const Methods& all = table(
            {on("functionType", [](Function&) -> UInt { return 3; }),
             on("functionConstantsDictionary", [](Function&) { return autorelease(new List); })});
        return all;
    }

    CompiledKernel kernel;
    /// It tells functions apart in an archive.
    std::size_t hash = 0;
};

struct Library final : Object {
    const Methods& methods() const override {
        static const Methods& all =
            table({on("functionNames",
                      [](Library& self) {
                          auto* const names = new List;
                          for (const auto& [name, kernel] : self.kernels) {
                              names->items.push_back(Ref<Object>::adopt(new Text(name)));
                          }
                          return autorelease(names);
                      }),
                   on("newFunctionWithName:", [](Library& self, Object* name) -> Object* {
                       auto* const function = new Function;
                       function->kernel = self.kernels.at(as<Text>(name).text);
                       function->hash = self.hash ^ std::hash<std::string>{}(as<Text>(name).text);
                       return function;
                   })});
        return all;
    }

    std::map<std::string, CompiledKernel> kernels;
    std::size_t hash = 0;
};

struct PipelineDescriptor final : Object {
    const Methods& methods() const override {
        using Self = PipelineDescriptor;
        static const Methods& all =
            table({on("setComputeFunction:",
                      [](Self& self, Object* given) { self.function = Ref<Function>(given); }),
                   on("setBinaryArchives:",
                      [](Self& self, Object* given) { self.archives = Ref<List>(given); })});
        return all;
    }

    Ref<Function> function;
    Ref<List> archives;
};

struct ArchiveDescriptor final : Object {
    const Methods& methods() const override {
        static const Methods& all =
            table({on("setUrl:", [](ArchiveDescriptor& self, Object* given) {
                self.url = Ref<Text>(given);
            })});
        return all;
    }

    Ref<Text> url;
};

struct Archive final : Object {
    const Methods& methods() const override {
        static const Methods& all =
            table({on("addComputePipelineFunctionsWithDescriptor:error:",
                      [](Archive& self, Object* descriptor, Object**) {
                          self.functions.insert(as<PipelineDescriptor>(descriptor).function->hash);
                          return true;
                      }),
                   on("serializeToURL:error:", [](Archive& self, Object* url, Object**) {
                       std::ofstream file(as<Text>(url).text);
                       for (const std::size_t function : self.functions) {
                           file << function << '\n';
                       }
                       return file.good();
                   })});
        return all;
    }

    std::set<std::size_t> functions;
};

struct Binding final : Object {
    explicit Binding(const BindingFacts& given) : facts(given) {}

    const Methods& methods() const override {
        static const Methods& all = table(
            {on("type", [](Binding& self) -> Int { return self.facts.is_tile_memory ? 1 : 0; }),
             on("index", [](Binding& self) -> UInt { return self.facts.index; }),
             on("access", [](Binding& self) -> UInt { return self.facts.is_read_only ? 0 : 1; }),
             on("bufferDataSize", [](Binding& self) -> UInt { return self.type().size; }),
             on("bufferDataType", [](Binding& self) -> UInt { return self.type().data_type; }),
             on("bufferAlignment", [](Binding& self) -> UInt { return self.type().alignment; })});
        return all;
    }

    const TypeFacts& type() const {
        require(!facts.is_tile_memory, "a binding of tile memory is taken for a buffer's");
        return facts.type;
    }

    BindingFacts facts;
};

struct Reflection final : Object {
    const Methods& methods() const override {
        static const Methods& all = table(
            {on("bindings", [](Reflection& self) -> Object* { return self.bindings.get(); })});
        return all;
    }

    Ref<List> bindings = Ref<List>::adopt(new List);
};

[[maybe_unused]] const std::array pipeline_classes{
    allocating_class<CompileOptions>("MTLCompileOptions"),
    allocating_class<PipelineDescriptor>("MTLComputePipelineDescriptor"),
    allocating_class<ArchiveDescriptor>("MTLBinaryArchiveDescriptor")};

}  // namespace

const Methods& Pipeline::methods() const {
    static const Methods& all =
        table({on("maxTotalThreadsPerThreadgroup",
                  [](Pipeline& self) -> UInt { return self.kernel.max_threads; }),
               on("threadExecutionWidth", [](Pipeline&) -> UInt { return 32; }),
               on("staticThreadgroupMemoryLength",
                  [](Pipeline& self) -> UInt { return self.kernel.static_tile_memory; })});
    return all;
}

Object* new_library(const std::string& source, Object* options, Object** error) try {
    auto kernels = compile(source, options == nullptr || as<CompileOptions>(options).is_fast);
    auto* const library = new Library;
    library->kernels = std::move(kernels);
    library->hash = std::hash<std::string>{}(source);
    return library;
} catch (const LanguageError& refusal) {
    return report(error, refusal.what());
}

Object* new_pipeline(Object* descriptor, UInt options, Object** reflection, Object** error) {
    const auto& wanted = as<PipelineDescriptor>(descriptor);
    const Function& function = as<Function>(wanted.function.get());
    if (function.kernel.static_tile_memory > max_tile_memory) {
        return report(error, "Threadgroup memory size exceeds the maximum allowed (32768)");
    }
    if (wanted.archives.get() != nullptr) {
        counter("archive hits") +=
            std::ranges::count_if(wanted.archives->items, [&](const auto& item) {
                return as<Archive>(item.get()).functions.contains(function.hash);
            });
    }
    if (reflection != nullptr && (options & 1) != 0) {
        auto* const found = new Reflection;
        // Apple promises no order.
        for (const auto& binding : std::views::reverse(function.kernel.bindings)) {
            found->bindings->items.push_back(Ref<Object>::adopt(new Binding(binding)));
        }
        *reflection = autorelease(found);
    }
    return new Pipeline(function.kernel);
}

Object* new_archive(Object* descriptor, Object** error) {
    std::set<std::size_t> functions;
    if (const Text* const url = as<ArchiveDescriptor>(descriptor).url.get()) {
        std::ifstream file(url->text);
        for (std::size_t function = 0; file >> function;) {
            functions.insert(function);
        }
        if (functions.empty()) {
            return report(error, "the file is no archive");
        }
    }
    auto* const archive = new Archive;
    archive->functions = std::move(functions);
    return archive;
}

}  // namespace stand_in
