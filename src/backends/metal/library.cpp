// Metal can't save a library that it has compiled from source, but keeps a cache of those itself.
// What it can save is the GPU's own code for each pipeline, in an archive. So a module's binary is
// its source and that archive.
#include "backends/metal/library.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include <nlohmann/json.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"

namespace weft::detail::metal {
namespace {

using ParameterInfo = KernelSignature::ParameterInfo;

constexpr std::string_view metallib_magic = "MTLB";

/// An archive is read and written only by its path.
class ArchiveFile : NonCopyable {
public:
    ArchiveFile() : path_(std::filesystem::temp_directory_path() / "weft-XXXXXX") {
        if (mkdtemp(path_.data()) == nullptr) {
            fail<CompileError>("can't make the folder {}: {}", path_, std::strerror(errno));
        }
    }

    ~ArchiveFile() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    std::string path() const { return path_ + "/archive.metallib"; }
    Id url() const { return mtl().file_url(mtl().NSURL, to_string_object(path())); }

private:
    std::string path_;
};

/// An empty archive if `url` is null.
Owned open_archive(Id device, Id url) {
    const Owned descriptor = make(mtl().MTLBinaryArchiveDescriptor);
    mtl().set_url(descriptor.get(), url);
    Id error = nullptr;
    Owned archive(mtl().new_archive(device, descriptor.get(), &error));
    if (archive == nullptr) {
        fail<CompileError>("Metal can't open an archive: {}", describe_error(error));
    }
    return archive;
}

NumberKind number_kind(UInt type) {
    switch (type) {
    case float_type:
    case half_type: return NumberKind::real;
    case int_type:
    case long_type: return NumberKind::signed_integer;
    case uint_type:
    case ulong_type: return NumberKind::unsigned_integer;
    default: return NumberKind::other;
    }
}

struct Pipeline {
    Owned descriptor;
    Owned state;
    KernelSignature signature;
    std::vector<UInt> indices;
    /// Whether it takes a texture, or anything else that a launch can't give.
    bool has_other_bindings = false;
};

/// A launch gives the buffers and values by their indices, and then the tile memory likewise.
void read_bindings(Id bindings, Pipeline& pipeline) {
    std::map<std::pair<Int, UInt>, Id> sorted;
    for (UInt i = 0; i < mtl().count(bindings); ++i) {
        Id binding = mtl().object_at(bindings, i);
        sorted[{mtl().binding_type(binding), mtl().index(binding)}] = binding;
    }
    KernelSignature& signature = pipeline.signature;
    for (const auto& [key, binding] : sorted) {
        pipeline.indices.push_back(key.second);
        ParameterInfo& parameter = signature.parameters.emplace_back();
        if (key.first == tile_memory_binding) {
            parameter.kind = ParameterInfo::Kind::tile_memory;
        } else if (key.first != buffer_binding) {
            pipeline.has_other_bindings = true;
        } else {
            parameter = {mtl().access(binding) == read_only ? ParameterInfo::Kind::value_or_buffer
                                                            : ParameterInfo::Kind::buffer,
                         number_kind(mtl().data_type(binding)), std::nullopt,
                         static_cast<std::uint32_t>(mtl().data_size(binding))};
            signature.buffer_alignment =
                std::max<std::size_t>(signature.buffer_alignment, mtl().data_alignment(binding));
        }
    }
}

struct Recipe {
    std::string name;
    /// Source, or a `.metallib`.
    std::string code;
    bool is_fast = false;
    bool is_raw = false;
};

class MetalModule final : public Module {
public:
    /// `archive` may be null.
    MetalModule(Id device, Recipe recipe, Id archive)
        : device_(device), recipe_(std::move(recipe)) {
        const Owned library = build();
        Id names = mtl().function_names(library.get());
        for (UInt i = 0; i < mtl().count(names); ++i) {
            Id name = mtl().object_at(names, i);
            const Owned function(mtl().new_function(library.get(), name));
            // A launch has no way to set a function's constants.
            if (mtl().function_type(function.get()) == kernel_function &&
                mtl().count(mtl().function_constants(function.get())) == 0) {
                pipelines_.emplace(to_text(name), make_pipeline(function.get(), archive));
            }
        }
    }

    std::vector<std::string> kernel_names() const override {
        std::vector<std::string> names;
        names.reserve(pipelines_.size());
        for (const auto& [name, pipeline] : pipelines_) {
            names.push_back(name);
        }
        return names;
    }

    KernelSignature signature(const std::string& name) const override {
        return pipelines_.at(name).signature;
    }

    std::unique_ptr<DeviceKernel> kernel(const std::string& name,
                                         const TileExtents& tile) const override {
        const Pipeline& pipeline = pipelines_.at(name);
        if (pipeline.has_other_bindings) {
            fail<InvalidArgument>("launch of {}: it takes a texture or the like, which Weft lacks",
                                  name);
        }
        const UInt width = mtl().simd_width(pipeline.state.get());
        if (!recipe_.is_raw && (width != 32 || tile[0] > pipeline.signature.max_tile_size)) {
            fail<CompileError>(
                "Metal built {} for tiles of up to {} threads, in SIMD groups of {}, where Weft "
                "expected {} and 32",
                recipe_.name, pipeline.signature.max_tile_size, width, tile[0]);
        }
        auto kernel = std::make_unique<MetalKernel>();
        kernel->pipeline = retained(pipeline.state.get());
        if (recipe_.is_raw) {
            kernel->indices = pipeline.indices;
        }
        return kernel;
    }

    std::string binary() const override {
        if (recipe_.code.starts_with(metallib_magic)) {
            return recipe_.code;
        }
        const auto bytes = [](const std::string& text) {
            return nlohmann::json::binary({text.begin(), text.end()});
        };
        std::string packed;
        nlohmann::json::to_cbor({{"name", bytes(recipe_.name)},
                                 {"source", bytes(recipe_.code)},
                                 {"fast", recipe_.is_fast},
                                 {"raw", recipe_.is_raw},
                                 {"archive", bytes(save_archive())}},
                                packed);
        return packed;
    }

private:
    Owned build() const {
        Id error = nullptr;
        Owned library;
        if (recipe_.code.starts_with(metallib_magic)) {
            const Owned data(mtl().dispatch_data_create(recipe_.code.data(), recipe_.code.size(),
                                                        nullptr, nullptr));
            library.reset(mtl().new_library_from_data(device_, data.get(), &error));
        } else {
            const Owned options = make(mtl().MTLCompileOptions);
            mtl().set_language_version(options.get(), language_3_2);
            mtl().set_math_mode(options.get(), recipe_.is_fast ? fast_math : safe_math);
            mtl().set_math_functions(options.get(),
                                     recipe_.is_fast ? fast_functions : precise_functions);
            library.reset(mtl().new_library_from_source(device_, to_string_object(recipe_.code),
                                                        options.get(), &error));
        }
        if (library == nullptr) {
            fail<CompileError>("Metal can't compile {}:\n{}", recipe_.name, describe_error(error));
        }
        return library;
    }

    Pipeline make_pipeline(Id function, Id archive) const {
        Pipeline pipeline{make(mtl().MTLComputePipelineDescriptor)};
        Id descriptor = pipeline.descriptor.get();
        mtl().set_function(descriptor, function);
        if (archive != nullptr) {
            mtl().set_archives(descriptor, mtl().array_of(mtl().NSArray, archive));
        }
        Id reflection = nullptr;
        Id error = nullptr;
        pipeline.state.reset(mtl().new_pipeline(device_, descriptor,
                                                recipe_.is_raw ? with_bindings : 0,
                                                recipe_.is_raw ? &reflection : nullptr, &error));
        mtl().set_archives(descriptor, nullptr);
        if (pipeline.state == nullptr) {
            fail<CompileError>("Metal can't compile {}:\n{}", recipe_.name, describe_error(error));
        }
        pipeline.signature = {.max_tile_size = mtl().max_threads(pipeline.state.get()),
                              .max_tile_memory = mtl().max_tile_memory(device_) -
                                                 mtl().static_tile_memory(pipeline.state.get()),
                              .tile_memory_parameters = true,
                              .buffer_alignment = 4};
        if (recipe_.is_raw) {
            read_bindings(mtl().bindings(reflection), pipeline);
        }
        return pipeline;
    }

    /// Empty if Metal makes none, as under its debugging tools. Loading then only takes longer.
    std::string save_archive() const {
        const AutoreleasePool pool;
        const Owned archive = open_archive(device_, nullptr);
        const ArchiveFile file;
        const auto add = [&](const auto& entry) {
            return mtl().add_pipeline(archive.get(), entry.second.descriptor.get(), nullptr);
        };
        const bool is_saved = !pipelines_.empty() && std::ranges::all_of(pipelines_, add) &&
                              mtl().serialize(archive.get(), file.url(), nullptr);
        return is_saved ? read_file(file.path()) : "";
    }

    Id device_;
    Recipe recipe_;
    std::map<std::string, Pipeline> pipelines_;
};

}  // namespace

std::shared_ptr<Module> compile_library(Id device, const Source& source) {
    Recipe recipe{source.name, source.preamble + source.text,
                  source.float_mode == ir::FloatMode::fast, source.raw};
    for (const std::string& option : source.options) {
        if (option != "-ffast-math") {
            fail<CompileError>("{}: Metal takes only the option -ffast-math, and got {}",
                               source.name, option);
        }
        recipe.is_fast = true;
    }
    const AutoreleasePool pool;
    return std::make_shared<MetalModule>(device, std::move(recipe), nullptr);
}

std::shared_ptr<Module> load_library(Id device, std::string_view binary, bool raw) {
    const AutoreleasePool pool;
    if (binary.starts_with(metallib_magic)) {
        return std::make_shared<MetalModule>(
            device, Recipe{"the library", std::string(binary), false, true}, nullptr);
    }
    Recipe recipe;
    std::string saved;
    try {
        const auto packed = nlohmann::json::from_cbor(binary);
        const auto text = [&](const char* key) {
            const auto& bytes = packed.at(key).get_binary();
            return std::string(bytes.begin(), bytes.end());
        };
        recipe = {text("name"), text("source"), packed.at("fast"), raw || packed.at("raw")};
        saved = text("archive");
    } catch (const nlohmann::json::exception&) {
        fail<CompileError>("the binary, of {} bytes, is not a Metal library", binary.size());
    }
    if (saved.empty()) {
        return std::make_shared<MetalModule>(device, std::move(recipe), nullptr);
    }
    const ArchiveFile file;
    std::ofstream(file.path(), std::ios::binary) << saved;
    return std::make_shared<MetalModule>(device, std::move(recipe),
                                         open_archive(device, file.url()).get());
}

}  // namespace weft::detail::metal
