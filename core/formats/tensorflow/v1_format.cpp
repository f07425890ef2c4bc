#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/formats/structure.h"
#include "core/formats/tensorflow/file_names.h"
#include "core/formats/tensorflow/formats.h"
#include "core/formats/tensorflow/roles.h"
#include "core/formats/tensorflow/v1_table.h"

namespace ckptscope::tensorflow {
namespace {

using Kind = SaveFileName::Kind;

/// Nothing inside a file gives the number of shards: only the names do.
std::set<std::uint64_t> shard_counts_of(const Storage& storage, const std::string& prefix) {
    std::set<std::uint64_t> counts;
    for (const SaveFileName& name : files_of_prefix(storage, prefix)) {
        if (name.kind == Kind::V1Shard) {
            counts.insert(name.shard_count);
        }
    }
    return counts;
}

std::vector<std::string> table_paths(const std::string& path) {
    const SaveFileName name = SaveFileName::parse(path);
    if (name.kind != Kind::V1Filespec) {
        return {path};
    }
    std::vector<std::string> paths;
    paths.reserve(name.shard_count);
    for (std::uint64_t shard = 0; shard < name.shard_count; ++shard) {
        paths.push_back(v1_shard_path(name.prefix, shard, name.shard_count));
    }
    return paths;
}

void unite(V1Table table, const File& file, std::map<std::string, Variable>& variables, Slicings& slicings,
           Checkpoint& checkpoint) {
    for (auto& [name, slicing] : table.slicings.by_name) {
        std::ranges::move(slicing.slices, std::back_inserter(slicings.by_name[name].slices));
    }
    std::ranges::move(table.findings, std::back_inserter(checkpoint.findings));
    std::ranges::move(table.checksums, std::back_inserter(checkpoint.checksums));
    for (Variable& part : table.variables) {
        const auto known = variables.find(part.name);
        if (known == variables.end()) {
            variables.emplace(part.name, part);
        } else if (known->second.dtype == part.dtype && known->second.shape == part.shape) {
            std::ranges::move(part.pieces, std::back_inserter(known->second.pieces));
        } else {
            add_variable_error(checkpoint.findings, file.path(), part.name,
                               fmt::format("it is {} {} here, and {} {} in another shard",
                                           name_of(part.dtype), shape_text(part.shape),
                                           name_of(known->second.dtype), shape_text(known->second.shape)));
        }
    }
}

}  // namespace

std::optional<std::string> V1Format::locate(const Storage& storage, const std::string& path) const {
    const SaveFileName name = SaveFileName::parse(path);
    const bool is_file = storage.is_file(path);
    if (name.kind == Kind::V1Shard || name.kind == Kind::V1Filespec) {
        const bool found = shard_counts_of(storage, name.prefix).contains(name.shard_count);
        return found ? std::optional(v1_filespec(name.prefix, name.shard_count)) : std::nullopt;
    }
    if (name.kind == Kind::Graph && is_file) {
        return locate(storage, name.prefix);
    }
    if (is_file) {
        return is_v1_table(storage.file(path)) ? std::optional(path) : std::nullopt;
    }
    const std::set<std::uint64_t> counts =
        storage.is_folder(path) ? std::set<std::uint64_t>() : shard_counts_of(storage, path);
    if (counts.size() > 1) {
        throw bad_request_for(
            path, fmt::format("saves of {} shards have this prefix", fmt::join(counts, " and of ")),
            "Name one of the files instead.");
    }
    return counts.empty() ? std::nullopt : std::optional(v1_filespec(path, *counts.begin()));
}

Checkpoint V1Format::open(const Storage& storage, const std::string& path, JobContext& job) const {
    const SaveFileName name = SaveFileName::parse(base_name(path));
    Checkpoint checkpoint{.format = info(),
                          .path = path,
                          .name = name.kind == Kind::V1Filespec ? name.prefix : std::string(base_name(path))};
    const auto slicings = std::make_shared<Slicings>();
    checkpoint.origin = slicings;
    std::map<std::string, Variable> variables;
    for (const std::string& table_path : table_paths(path)) {
        FilePtr file = storage.file(table_path);
        try {
            if (!is_v1_table(file)) {
                throw Error(Error::Kind::Damaged, describe_unrecognised(file));
            }
            unite(read_v1_table(file, job), *file, variables, *slicings, checkpoint);
        } catch (const Error& error) {
            Problem problem = error.problem();
            if (name.kind == Kind::V1Filespec) {
                problem.cause += ", and variables that were only in this shard cannot even be named";
            }
            file = unavailable_file(std::move(problem));
        }
        checkpoint.shards.push_back(std::move(file));
    }
    if (std::ranges::all_of(checkpoint.shards,
                            [](const FilePtr& shard) { return shard->fault() != nullptr; })) {
        throw Error(Error::Kind::Damaged, *checkpoint.shards.front()->fault());
    }
    for (auto& [stored_name, variable] : variables) {
        checkpoint.variables.push_back(std::move(variable));
    }
    settle_structure(checkpoint);
    assign_roles(checkpoint, job);
    return checkpoint;
}

}  // namespace ckptscope::tensorflow
