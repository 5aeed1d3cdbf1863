#include "array/files/safetensors.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace weft::detail {
namespace {

using Json = nlohmann::json;

/// The format's own limit.
constexpr std::size_t max_json_bytes = 100'000'000;
constexpr int max_depth = 16;
/// Enough for a million matrices. Parsed, a value can take thirty times the bytes of its text.
constexpr std::size_t max_values = 8'100'000;
constexpr const char* metadata_key = "__metadata__";

/// By `DType`.
constexpr std::array<std::string_view, 13> dtype_names{
    "BOOL", "I8", "I16", "I32", "I64", "U8", "U16", "U32", "U64", "F16", "BF16", "F32", "F64"};

/// The parser's own hook for this takes time quadratic in the number of arrays.
void check_limits(std::string_view text) {
    int depth = 0;
    std::size_t values = 0;
    bool quoted = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        if (c == '\\') {
            ++i;
        } else if (c == '"') {
            quoted = !quoted;
        } else if (quoted) {
            continue;
        } else if (c == ']' || c == '}') {
            --depth;
        } else if ((c == '[' || c == '{') && ++depth > max_depth) {
            fail<IoError>("its header is nested more than {} deep", max_depth);
        } else if ((c == '[' || c == '{' || c == ',') && ++values > max_values) {
            fail<IoError>("its header has more than {} values", max_values);
        }
    }
}

const Json::array_t& numbers(const std::string& name, const Json& entry, const char* key) {
    const auto& list = entry.at(key).get_ref<const Json::array_t&>();
    if (!std::ranges::all_of(list, &Json::is_number_unsigned)) {
        fail<IoError>("the {} of '{:.200}' must be whole numbers from 0 on", key, name);
    }
    return list;
}

Stored read_entry(const std::string& name, const Json& entry, std::string_view data) {
    const auto& code = entry.at("dtype").get_ref<const std::string&>();
    const auto* const found = std::ranges::find(dtype_names, code);
    if (found == dtype_names.end()) {
        fail<IoError>("'{:.200}' has the dtype {}, which Weft lacks", name, code.substr(0, 40));
    }
    Stored array{static_cast<DType>(found - dtype_names.begin())};
    for (const Json& extent : numbers(name, entry, "shape")) {
        array.add_axis(extent.get<std::uint64_t>());
    }
    const Json::array_t& offsets = numbers(name, entry, "data_offsets");
    if (offsets.size() != 2) {
        fail<IoError>("'{:.200}' has {} data_offsets, not 2", name, offsets.size());
    }
    const auto begin = offsets[0].get<std::uint64_t>();
    const auto end = offsets[1].get<std::uint64_t>();
    if (begin > end || end - begin != array.claimed_bytes()) {
        fail<IoError>("'{:.200}' takes {} bytes, but is given those from {} to {}", name,
                      array.claimed_bytes(), begin, end);
    }
    array.bytes = take_front(data, end, "the data").substr(begin);
    return array;
}

/// The arrays must fill the data exactly, so that a small file can't claim its bytes many times.
void sort_and_check(Tensors& tensors, std::string_view data) {
    std::ranges::sort(tensors.arrays, {}, [](const auto& named) {
        return std::pair(named.second.bytes.data(), named.second.bytes.size());
    });
    for (const auto& [name, array] : tensors.arrays) {
        if (array.bytes.data() != data.data()) {
            fail<IoError>("'{:.200}' overlaps another array, or follows a gap", name);
        }
        data.remove_prefix(array.bytes.size());
    }
    if (!data.empty()) {
        fail<IoError>("its last {} bytes belong to no array", data.size());
    }
}

}  // namespace

Tensors parse_safetensors(std::string_view file) {
    const std::string_view text = take_header(file, 8, max_json_bytes);
    check_limits(text);
    Tensors tensors;
    try {
        const Json header = Json::parse(text);
        for (const auto& [name, entry] : header.get_ref<const Json::object_t&>()) {
            if (name != metadata_key) {
                tensors.arrays.emplace_back(name, read_entry(name, entry, file));
            } else if (!entry.is_null()) {
                entry.get_to(tensors.metadata);
            }
        }
    } catch (const Json::exception& error) {
        fail<IoError>("its header is malformed: {}", std::string_view(error.what()).substr(0, 300));
    }
    sort_and_check(tensors, file);
    return tensors;
}

std::string safetensors_header(const Tensors& tensors) {
    Json header = Json::object();
    if (!tensors.metadata.empty()) {
        header[metadata_key] = tensors.metadata;
    }
    std::size_t end = 0;
    for (const auto& [name, array] : tensors.arrays) {
        if (name == metadata_key) {
            fail<InvalidArgument>("save_safetensors: an array can't be named {}", name);
        }
        const std::size_t begin = std::exchange(end, end + array.claimed_bytes());
        Json& entry = header[name];
        entry["dtype"] = dtype_names.at(static_cast<std::size_t>(array.dtype));
        entry["shape"] = std::vector(array.shape.begin(), array.shape.end());
        entry["data_offsets"] = std::vector{begin, end};
    }
    std::string text;
    try {
        text = header.dump();
    } catch (const Json::type_error& error) {
        fail<InvalidArgument>("save_safetensors: names and metadata must be UTF-8: {}",
                              error.what());
    }
    text.append(-text.size() % 8, ' ');
    if (text.size() > max_json_bytes) {
        fail<InvalidArgument>(
            "save_safetensors: the header would have {} bytes, and the limit is {}", text.size(),
            max_json_bytes);
    }
    return with_length(text, 8);
}

}  // namespace weft::detail
