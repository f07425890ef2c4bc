#include "core/formats/paddle/tar_writer.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/codec/gzip.h"
#include "core/codec/message.h"
#include "core/formats/paddle/archive.h"
#include "core/formats/paddle/config.pb.h"
#include "core/formats/paddle/parameter_file.h"
#include "core/formats/storing.h"
#include "core/model/variable_reader.h"

namespace ckptscope::paddle {
namespace {

void require_storable(const Variable& variable) {
    if (variable.dtype != DType::Float32 && variable.dtype != DType::Float64) {
        throw cannot_store_dtype(variable, kTarInfo);
    }
    const std::string& name = variable.name;
    const std::vector<std::string_view> parts = split(name, '/');
    // Whoever unpacks the archive must not be led out of their folder.
    if (name.find(kConfigSuffix) != std::string::npos || base_name(name).starts_with("._") ||
        std::ranges::any_of(parts, [](std::string_view part) { return !is_plain_name(part); })) {
        throw cannot_store(variable, "no member of a v2 tar can have this name",
                           "--rename-regex gives it another.");
    }
}

/// Paddle takes every member for float32, whatever its header says.
NewFile rounded_parameter_file(const Variable& variable) {
    const auto produce = [variable](ReadContext& context, const Sink& sink) {
        sink(ParameterFile{.count = variable.count()}.header());
        std::vector<float> rounded;
        stream_box(variable, Box::whole(variable.shape), context, [&](const Values& values) {
            rounded.resize(values.size());
            for (std::size_t index = 0; index < rounded.size(); ++index) {
                rounded[index] = static_cast<float>(load<double>(values.bytes(), index * sizeof(double)));
            }
            sink(chars_of(std::as_bytes(std::span(rounded))));
        });
    };
    return {.name = variable.name,
            .bytes = ParameterFile::kHeaderBytes + (variable.count() * sizeof(float)),
            .produce = produce};
}

std::string config_for(const Variable& variable, const std::string& stored) {
    wire::ParameterConfig config;
    if (stored.empty() || !parse_binary(stored, config)) {
        config.set_size(variable.count());
        if (variable.shape_is_known) {
            config.mutable_dims()->Add(variable.shape.begin(), variable.shape.end());
        }
    } else if (config.name() == variable.name) {
        return stored;
    }
    config.set_name(variable.name);
    return config.SerializeAsString();
}

std::vector<NewFile> members_of(const Revision& revision, const TarOrigin* origin, Writing& writing) {
    std::vector<const Revision::Item*> items;
    std::ranges::transform(revision.items, std::back_inserter(items), [](const auto& item) { return &item; });
    std::ranges::stable_sort(items, {}, [](const Revision::Item* item) {
        return item->places.empty() ? 0 : item->places.front().order;
    });
    std::vector<NewFile> members;
    std::vector<std::string> rounded;
    for (const Revision::Item* item : items) {
        const Variable& variable = item->variable;
        require_storable(variable);
        if (variable.dtype == DType::Float64) {
            rounded.push_back(variable.name);
            writing.converted.emplace(variable.name, DType::Float32);
        }
        members.push_back(variable.dtype == DType::Float64
                              ? rounded_parameter_file(variable)
                              : dense_parameter_file(variable.name, variable, 0));
        const std::string stored =
            origin != nullptr ? origin->configs.at(revision.base->variables[item->origin].name) : "";
        members.push_back(
            NewFile::with_text(variable.name + std::string(kConfigSuffix), config_for(variable, stored)));
    }
    for (const TarMember& other : origin != nullptr ? origin->others : std::vector<TarMember>()) {
        if (std::ranges::count(members, other.name, &NewFile::name) > 0) {
            throw bad_request(
                fmt::format("a parameter cannot be named {}, as another member of the tar is", other.name));
        }
        members.push_back(copy_of_extent(other.name, other.data));
    }
    if (!rounded.empty()) {
        writing.warnings.push_back(
            fmt::format("A v2 tar holds only float32, so these doubles are rounded: {}.", listed(rounded)));
    }
    return members;
}

NewFile archive_of(std::string name, std::vector<NewFile> members, bool is_gzipped) {
    constexpr std::size_t kClosingBytes = 2 * kTarBlockBytes;
    std::uint64_t bytes = kClosingBytes;
    for (const NewFile& member : members) {
        bytes +=
            tar_header(member.name, member.bytes).size() + member.bytes + tar_padding(member.bytes).size();
    }
    const auto produce = [is_gzipped, members = std::make_shared<const std::vector<NewFile>>(
                                          std::move(members))](ReadContext& context, const Sink& sink) {
        const auto produce_tar = [&](const Sink& tar) {
            for (const NewFile& member : *members) {
                tar(tar_header(member.name, member.bytes));
                member.produce(context, tar);
                tar(tar_padding(member.bytes));
            }
            tar(std::string(kClosingBytes, '\0'));
        };
        is_gzipped ? gzip(produce_tar, sink) : produce_tar(sink);
    };
    return {.name = std::move(name), .bytes = bytes, .produce = produce};
}

}  // namespace

Writing TarWriter::lay_out(const Storage& /*storage*/, const Revision& revision, const std::string& path,
                           Progress& /*progress*/) const {
    require_unsharded(revision, kTarInfo);
    const Checkpoint& base = *revision.base;
    const auto* origin = dynamic_cast<const TarOrigin*>(base.origin.get());
    const bool was_gzipped = origin != nullptr && origin->stored != base.shards.front();
    const bool is_gzipped = path == base.path ? was_gzipped : path.ends_with(".gz") || path.ends_with(".tgz");
    Writing writing;
    writing.mark = writing.path = base_name(path);
    if (changes_nothing(revision, kTarInfo) && is_gzipped == was_gzipped) {
        writing.files.push_back(NewFile::copy_of(writing.path, origin->stored));
    } else {
        writing.files.push_back(archive_of(writing.path, members_of(revision, origin, writing), is_gzipped));
    }
    return writing;
}

}  // namespace ckptscope::paddle
