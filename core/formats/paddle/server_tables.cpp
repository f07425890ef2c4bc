#include "core/formats/paddle/server_tables.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/codec/sniff.h"
#include "core/formats/view_source.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::paddle {
namespace {

constexpr std::string_view kServerStem = "pserver.";
/// How many server files beyond the last one present may be missing.
constexpr std::uint64_t kMostMissingServers = 1024;

/// How a table's rows are partitioned. Any S consecutive rows reach each server once, so row r is its
/// server's row r / S. (Fails only if r + hash changes sign in the table: one name in about 2^63 / rows.)
struct RowPartition {
    std::int64_t hash = 0;
    std::uint64_t rows = 0;
    std::uint64_t width = 0;
    std::uint64_t servers = 0;

    static RowPartition of(const ParameterConfig& table, std::uint64_t servers) {
        return {.hash = name_hash(table.name),
                .rows = table.dims.at(0),
                .width = table.dims.at(1),
                .servers = servers};
    }

    static RowPartition of(const Variable& table, std::uint64_t servers) {
        return of(ParameterConfig{.name = table.name, .dims = table.shape}, servers);
    }

    std::uint64_t server_of(std::uint64_t row) const {
        const std::uint64_t sum = row + static_cast<std::uint64_t>(hash);
        return (hash < 0 ? -sum : sum) % servers;
    }

    std::uint64_t values_on(std::uint64_t server) const {
        const std::uint64_t ahead = (server + servers - server_of(0)) % servers;
        const std::uint64_t first_row = hash < 0 ? (servers - ahead) % servers : ahead;
        return (rows + servers - 1 - first_row) / servers * width;
    }
};

class PartitionedReader final : public ElementReader {
public:
    PartitionedReader(const RowPartition& partition, const std::vector<Extent>& extents, OpenFiles& files)
        : partition_(partition), extents_(&extents), files_(&files) {}

    /// Fetches each server's share of the range with one read, and puts the rows back in order.
    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        const std::uint64_t end = first + count;
        const std::uint64_t last_row = (end - 1) / partition_.width;
        const auto stored_at = [this](std::uint64_t position) {
            return (position / partition_.width / partition_.servers * partition_.width) +
                   (position % partition_.width);
        };
        Values share(out.dtype());
        for (std::uint64_t row = first / partition_.width;
             row <= last_row && row - (first / partition_.width) < partition_.servers; ++row) {
            const std::uint64_t final_row =
                row + ((last_row - row) / partition_.servers * partition_.servers);
            const std::uint64_t start = stored_at(std::max(first, row * partition_.width));
            share.resize(stored_at(std::min(end, (final_row + 1) * partition_.width) - 1) + 1 - start);
            const Extent& extent = extents_->at(partition_.server_of(row));
            files_->read(extent.file, extent.offset + (start * width_of(out.dtype())),
                         share.bytes(0, share.size()));
            for (std::uint64_t own = row; own <= last_row; own += partition_.servers) {
                const std::uint64_t from = std::max(first, own * partition_.width);
                out.copy(at + (from - first), share, stored_at(from) - start,
                         std::min(end, (own + 1) * partition_.width) - from);
            }
        }
    }

private:
    RowPartition partition_;
    const std::vector<Extent>* extents_;
    OpenFiles* files_;
};

class PartitionedSource final : public Source {
public:
    /// `extents` has one for each server.
    PartitionedSource(RowPartition partition, std::vector<Extent> extents)
        : partition_(partition), extents_(std::move(extents)) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<PartitionedReader>(partition_, extents_, context.files());
    }
    std::vector<Extent> extents() const override { return extents_; }
    std::size_t slice_count() const override { return extents_.size(); }

private:
    RowPartition partition_;
    std::vector<Extent> extents_;
};

/// Paddle does not record the number of servers. Only trying each count can reveal a lost last file.
std::optional<std::uint64_t> infer_server_count(const std::map<std::uint64_t, ParameterFile>& files,
                                                const std::vector<const ParameterConfig*>& tables,
                                                std::uint64_t least) {
    for (std::uint64_t servers = least; servers <= least + kMostMissingServers; ++servers) {
        const auto has_predicted_size = [&](const auto& numbered) {
            std::uint64_t values = 0;
            for (const ParameterConfig* table : tables) {
                values += RowPartition::of(*table, servers).values_on(numbered.first);
            }
            return values == numbered.second.count && numbered.second.dtype == files.begin()->second.dtype;
        };
        if (std::ranges::all_of(files, has_predicted_size)) {
            return servers;
        }
    }
    return std::nullopt;
}

void write_share(const Variable& table, const RowPartition& partition, std::uint64_t server,
                 ReadContext& context, const Sink& sink) {
    const std::size_t width = width_of(table.dtype);
    std::uint64_t position = 0;
    stream_box(table, Box::whole(table.shape), context, [&](const Values& values) {
        for (std::string_view rest = chars_of(values.bytes()); !rest.empty();) {
            const std::string_view in_row =
                rest.substr(0, (partition.width - (position % partition.width)) * width);
            if (partition.server_of(position / partition.width) == server) {
                sink(in_row);
            }
            position += in_row.size() / width;
            rest.remove_prefix(in_row.size());
        }
    });
}

std::string server_file_name(std::uint64_t server) {
    return fmt::format("{}{:04}", kServerStem, server);
}

FilePtr unusable_server_file(const Storage& storage, const std::string& path) {
    const FilePtr file = unless_placeholder(storage.file(path));
    return file->fault() != nullptr
               ? file
               : unavailable_file({.file = path, .cause = "the file has no parameter header"});
}

}  // namespace

std::optional<std::uint64_t> server_number(std::string_view file_name) {
    if (!file_name.starts_with(kServerStem)) {
        return std::nullopt;
    }
    const std::optional<std::uint64_t> number =
        parse_number<std::uint64_t>(file_name.substr(kServerStem.size()));
    const bool as_paddle_writes =
        number && *number < limits::kShards && file_name == server_file_name(*number);
    return as_paddle_writes ? number : std::nullopt;
}

std::int64_t name_hash(std::string_view name) {
    constexpr std::uint64_t kMultiplier = 0xC6A4A7935BD1E995;
    constexpr std::uint64_t kSeed = 0xC70F6907;
    const auto mix = [](std::uint64_t value) { return value ^ (value >> 47U); };
    std::uint64_t hash = kSeed ^ (name.size() * kMultiplier);
    for (; name.size() >= sizeof(hash); name.remove_prefix(sizeof(hash))) {
        hash = (hash ^ (mix(load<std::uint64_t>(bytes_of(name)) * kMultiplier) * kMultiplier)) * kMultiplier;
    }
    if (!name.empty()) {
        std::uint64_t rest = 0;
        std::memcpy(&rest, name.data(), name.size());
        hash = (hash ^ rest) * kMultiplier;
    }
    return static_cast<std::int64_t>(mix(mix(hash) * kMultiplier));
}

bool add_server_tables(const Storage& storage, const std::map<std::uint64_t, ParameterFile>& files,
                       const ModelConfig& config, Checkpoint& checkpoint) {
    std::vector<const ParameterConfig*> tables;
    for (const ParameterConfig& parameter : config.parameters) {
        if (parameter.is_remote && parameter.dims.size() == 2) {
            tables.push_back(&parameter);
        }
    }
    const std::optional<std::uint64_t> servers =
        files.empty() ? std::nullopt : infer_server_count(files, tables, files.rbegin()->first + 1);
    if (!servers) {
        return false;
    }
    const DType dtype = files.begin()->second.dtype;
    std::vector<Extent> extents;
    for (std::uint64_t server = 0; server < *servers; ++server) {
        const std::string path = join_path(checkpoint.path, server_file_name(server));
        const auto found = files.find(server);
        checkpoint.shards.push_back(found != files.end() ? found->second.file
                                                         : unusable_server_file(storage, path));
        extents.push_back({.file = checkpoint.shards.back(), .offset = ParameterFile::kHeaderBytes});
    }
    for (const ParameterConfig* table : tables) {
        const RowPartition partition = RowPartition::of(*table, *servers);
        for (std::uint64_t server = 0; server < *servers; ++server) {
            extents[server] =
                extents[server].part(extents[server].length, partition.values_on(server) * width_of(dtype));
        }
        // A table that also has a file of its own is listed from that.
        if (std::ranges::count(checkpoint.variables, table->name, &Variable::name) == 0) {
            const auto source = std::make_shared<PartitionedSource>(partition, extents);
            checkpoint.variables.emplace_back(variable_over(source, dtype, table->dims)).name = table->name;
        }
    }
    checkpoint.facts.push_back(
        {.name = "Parameter servers",
         .value = fmt::format(
             "{}, inferred from the files' sizes; the order of rows assumes a trainer built with libstdc++",
             *servers)});
    return true;
}

std::vector<NewFile> server_files(const std::vector<Variable>& tables, std::uint64_t servers) {
    std::vector<NewFile> files;
    for (std::uint64_t server = 0; server < servers; ++server) {
        ParameterFile file{.dtype = tables.front().dtype};
        for (const Variable& table : tables) {
            file.count += RowPartition::of(table, servers).values_on(server);
        }
        const auto produce = [tables, servers, server, file](ReadContext& context, const Sink& sink) {
            sink(file.header());
            for (const Variable& table : tables) {
                write_share(table, RowPartition::of(table, servers), server, context, sink);
            }
        };
        files.push_back({.name = server_file_name(server), .bytes = file.values().end(), .produce = produce});
    }
    return files;
}

}  // namespace ckptscope::paddle
