#include "core/formats/pytorch/safetensors_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/json_text.h"
#include "core/codec/sniff.h"
#include "core/formats/pytorch/tensor_types.h"
#include "core/formats/storing.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::pytorch {
namespace {

using nlohmann::json;

constexpr std::uint64_t kLengthBytes = 8;
constexpr std::string_view kMetadataKey = "__metadata__";

std::optional<std::vector<std::uint64_t>> counts_in(const json& list) {
    if (!list.is_array() || !std::ranges::all_of(list, &json::is_number_unsigned)) {
        return std::nullopt;
    }
    return list.get<std::vector<std::uint64_t>>();
}

Variable read_header_entry(const json& entry, const Extent& data) {
    const std::optional<Shape> shape = counts_in(member_of(entry, "shape"));
    const std::vector<std::uint64_t> range = counts_in(member_of(entry, "data_offsets")).value_or(Shape());
    const json& dtype = member_of(entry, "dtype");
    if (!shape || !is_possible(*shape) || !dtype.is_string() || range.size() != 2 || range[0] > range[1] ||
        !std::in_range<std::int64_t>(range[1])) {
        throw damaged(data.file->path(), "its entry in the header makes no sense");
    }
    const Extent values = data.part(range[0], range[1] - range[0]);
    const TensorType* type = TensorType::named(&TensorType::safetensors, dtype.get<std::string>());
    if (type != nullptr &&
        checked_product(element_count(*shape), type->bits) != checked_product(values.length, 8)) {
        throw damaged(data.file->path(), "its shape does not agree with the length of its data");
    }
    Variable variable = type != nullptr ? type->variable(*shape) : Variable{.shape = *shape};
    variable.pieces = {{.box = Box::whole(*shape), .source = std::make_shared<PlainSource>(values)}};
    return variable;
}

/// The library loads a file only if its tensors are contiguous and fill it.
void check_coverage(SafetensorsFile& contents, const Extent& data) {
    std::vector<std::pair<Extent, const Variable*>> placed;
    placed.reserve(contents.variables.size());
    for (const Variable& variable : contents.variables) {
        placed.emplace_back(variable.pieces[0].source->extents()[0], &variable);
    }
    std::ranges::stable_sort(
        placed, {}, [](const auto& each) { return std::pair(each.first.offset, each.first.length); });
    std::uint64_t end = data.offset;
    for (const auto& [extent, variable] : placed) {
        if (extent.offset != end) {
            add_variable_error(contents.findings, data.file->path(), variable->name,
                               extent.offset < end ? "its bytes overlap those of another tensor"
                                                   : "there is a gap before its bytes");
        }
        end = std::max(end, extent.end());
    }
    if (end < data.end()) {
        contents.findings.push_back(Finding::error(
            {.file = data.file->path(),
             .offset = end,
             .cause = fmt::format("the last tensor is followed by {}, so the library refuses the file",
                                  count_of(data.end() - end, "byte"))}));
    }
}

const TensorType& storable_type(const Variable& variable) {
    if (variable.name == kMetadataKey || valid_utf8(variable.name) != variable.name) {
        throw cannot_store_name(variable, "this name is not valid for a tensor in a safetensors file");
    }
    const TensorType* type = TensorType::of(variable);
    if (type == nullptr || type->safetensors.empty()) {
        throw cannot_store_dtype(variable, {.title = "safetensors file"});
    }
    return *type;
}

}  // namespace

SafetensorsFile SafetensorsFile::read(const FilePtr& file) {
    if (!is_safetensors_file(file)) {
        throw Error(Error::Kind::Unrecognised, describe_unrecognised(file));
    }
    const auto length = load<std::uint64_t>(bytes_of(read_head(file, kLengthBytes)));
    if (!fits_within(kLengthBytes, length, file->size())) {
        throw damaged(file->path(), "the file is truncated within its header, before any tensor",
                      "A download or a save was interrupted.");
    }
    if (length > limits::kSafetensorsHeaderBytes) {
        throw damaged(file->path(),
                      fmt::format("its header has {}, and safetensors allows {}", count_of(length, "byte"),
                                  grouped(limits::kSafetensorsHeaderBytes)));
    }
    const json header = parse_json_object(
        read_bytes(Extent::whole(file).part(kLengthBytes, length), limits::kSafetensorsHeaderBytes),
        file->path());
    if (header.is_null()) {
        throw damaged(file->path(), "its header is not valid JSON");
    }
    const Extent data = Extent::whole(file).part(kLengthBytes + length, file->size() - kLengthBytes - length);
    SafetensorsFile contents;
    for (const auto& [name, entry] : header.items()) {
        try {
            if (name != kMetadataKey) {
                contents.variables.emplace_back(read_header_entry(entry, data)).name = name;
            }
        } catch (const Error& error) {
            contents.findings.push_back(Finding::error(error.in_variable(name).problem()));
        }
    }
    for (const auto& [key, value] : member_of(header, std::string(kMetadataKey)).items()) {
        contents.metadata.emplace(key, value.is_string() ? value.get<std::string>() : value.dump());
    }
    if (contents.findings.empty()) {
        check_coverage(contents, data);
    }
    if (contents.metadata.contains("DCP_SHARDING_INFO")) {
        add_warning(contents.findings, file->path(),
                    "this is one rank's part of a Distributed Checkpoint, so its tensors "
                    "are chunks and not whole tensors");
    }
    return contents;
}

bool is_safetensors_file(const FilePtr& file) {
    constexpr std::uint64_t kHeadBytes = 32;
    const std::string head = file->fault() == nullptr ? read_head(file, kHeadBytes) : "";
    if (head.size() <= kLengthBytes) {
        return false;
    }
    const auto length = load<std::uint64_t>(bytes_of(head));
    const std::string_view start = trimmed(std::string_view(head).substr(kLengthBytes));
    return length >= 2 && (length <= limits::kSafetensorsHeaderBytes || length < file->size()) &&
           start.starts_with('{') && trimmed(start.substr(1)).find_first_not_of("\"}") != 0;
}

NewFile safetensors_of(std::vector<Variable> variables, SafetensorsFile::Metadata metadata) {
    // Widest dtype first, which keeps them all aligned.
    std::ranges::stable_sort(variables, std::greater(),
                             [](const Variable& variable) { return storable_type(variable).bits; });
    metadata.emplace("format", "pt");  // Transformers 4 loads nothing without it.
    std::string header = fmt::format("{{\"{}\":{}", kMetadataKey, json(metadata).dump());
    NewFile data;
    for (Variable& variable : variables) {
        header += fmt::format(R"(,{}:{{"dtype":"{}","shape":[{}],)", json(variable.name).dump(),
                              storable_type(variable).safetensors, fmt::join(variable.shape, ","));
        variable = as_copy_dtype(variable);
        header += fmt::format(R"("data_offsets":[{},{}]}})", data.bytes, data.bytes + variable.bytes());
        if (variable.pieces.size() == 1) {
            data.note_copy_of(variable, variable.pieces[0], data.bytes);
        }
        data.bytes += variable.bytes();
    }
    header += '}';
    header.append(-header.size() % kLengthBytes, ' ');
    header.append(data.padding_to_share(kLengthBytes + header.size(), kLengthBytes), ' ');
    if (header.size() > limits::kSafetensorsHeaderBytes) {
        throw bad_request("one safetensors file cannot list so many variables",
                          Hint(Remedy::Shards, "spreads them"));
    }
    header.insert(0, chars_of(bytes_of(header.size())));
    data.produce = [all = std::make_shared<const std::vector<Variable>>(std::move(variables))](
                       ReadContext& context, const Sink& sink) {
        for (const Variable& variable : *all) {
            stream_values(variable, context, sink);
        }
    };
    return concatenated({}, {NewFile::with_text({}, std::move(header)), std::move(data)});
}

}  // namespace ckptscope::pytorch
