#include "tests/support/builders.h"

#include <fmt/format.h>
#include <leveldb/env.h>
#include <leveldb/table_builder.h>

#include "core/codec/crc32c.h"

namespace ckptscope::test {
namespace {

struct StringFile final : leveldb::WritableFile {
    leveldb::Status Append(const leveldb::Slice& data) override {
        bytes.append(data.data(), data.size());
        return {};
    }
    leveldb::Status Close() override { return {}; }
    leveldb::Status Flush() override { return {}; }
    leveldb::Status Sync() override { return {}; }

    std::string bytes;
};

}  // namespace

std::string build_table(const std::map<std::string, std::string>& entries, const TableOptions& options) {
    leveldb::Options settings;
    settings.block_size = options.block_bytes;
    settings.compression = options.snappy ? leveldb::kSnappyCompression : leveldb::kNoCompression;
    StringFile file;
    leveldb::TableBuilder builder(settings, &file);
    for (const auto& [key, value] : entries) {
        builder.Add(key, value);
    }
    builder.Finish();
    return file.bytes;
}

Bundle::Bundle(std::size_t shard_count) : shards(shard_count) {
    header.set_num_shards(static_cast<int>(shard_count));
    header.mutable_version()->set_producer(1);
}

tensorflow::wire::BundleEntry& Bundle::add(const std::string& name, const Shape& shape,
                                           const std::string& bytes, std::size_t shard) {
    tensorflow::wire::BundleEntry& entry = entries[name];
    entry.set_dtype(1);
    for (const std::uint64_t length : shape) {
        entry.mutable_shape()->add_dim()->set_size(static_cast<std::int64_t>(length));
    }
    entry.set_shard_id(static_cast<int>(shard));
    entry.set_offset(std::ssize(shards.at(shard)));
    entry.set_size(std::ssize(bytes));
    entry.set_crc32c(mask_crc(crc32c(bytes_of(bytes))));
    shards[shard] += bytes;
    return entry;
}

void Bundle::add_string(const std::string& name, const std::string& text) {
    std::string length;
    std::size_t rest = text.size();
    for (; rest >= 0x80; rest >>= 7U) {
        length += static_cast<char>(rest | 0x80U);
    }
    length += static_cast<char>(rest);
    const std::uint32_t of_length = crc32c(bytes_of(static_cast<std::uint32_t>(text.size())));
    const std::string body = packed<std::uint32_t>({mask_crc(of_length)}) + text;
    tensorflow::wire::BundleEntry& entry = add(name, {}, length + body);
    entry.set_dtype(7);
    entry.set_crc32c(mask_crc(crc32c(bytes_of(body), of_length)));
}

std::string Bundle::write(const Scratch& folder, const std::string& name, const TableOptions& options) const {
    std::map<std::string, std::string> table = {{"", header.SerializeAsString()}};
    for (const auto& [key, entry] : entries) {
        table[key] = entry.SerializeAsString();
    }
    folder.write(name + ".index", build_table(table, options));
    for (std::size_t shard = 0; shard < shards.size(); ++shard) {
        folder.write(fmt::format("{}.data-{:05}-of-{:05}", name, shard, shards.size()), shards[shard]);
    }
    return folder / name;
}

void write_pass(const Scratch& run, const std::string& name) {
    run.write(name + "/w", parameter_file(counting(6)));
    run.write(name + "/done", "ok\n");
}

}  // namespace ckptscope::test
