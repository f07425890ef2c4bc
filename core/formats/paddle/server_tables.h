#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "core/formats/paddle/parameter_file.h"
#include "core/model/checkpoint/checkpoint.h"

// Embedding tables that parameter servers saved. Row r of a table goes to server |r + hash(name)| mod S, and
// each server's file, `pserver.%04d`, holds its rows of all tables with no names or boundaries.
namespace ckptscope::paddle {

/// The number in a server file's name.
std::optional<std::uint64_t> server_number(std::string_view file_name);

/// `std::hash<std::string>` of 64-bit libstdc++, which the trainer used. Ours may be another library's.
std::int64_t name_hash(std::string_view name);

/// Adds the config's remote tables to `checkpoint`, and the server files as its shards. Returns false and
/// adds nothing if no number of servers explains the sizes of `files`, which are keyed by their numbers.
bool add_server_tables(const Storage& storage, const std::map<std::uint64_t, ParameterFile>& files,
                       const ModelConfig& config, Checkpoint& checkpoint);

/// The files that this many servers would write for `tables`, which are in the config's order.
std::vector<NewFile> server_files(const std::vector<Variable>& tables, std::uint64_t servers);

}  // namespace ckptscope::paddle
