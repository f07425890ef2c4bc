#include "core/analysis/scan/result_cache.h"

#include <unordered_map>

#include "core/analysis/scan/results.pb.h"
#include "core/codec/message.h"
#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope {
namespace {

/// Hashes each shard's identity and all that the index says about it, so indexes and configs need no identity
/// of their own. Empty if a shard has no identity.
std::string fingerprint_of(const Checkpoint& checkpoint) {
    std::string text = checkpoint.computed_with;
    const auto add = [&text](std::uint64_t number) { text += chars_of(bytes_of(number)); };
    const auto add_all = [&add](const std::vector<std::uint64_t>& numbers) {
        add(numbers.size());
        std::ranges::for_each(numbers, add);
    };
    std::unordered_map<const File*, std::uint64_t> number_of;
    for (const FilePtr& file : checkpoint.shards) {
        if (file->identity().empty()) {
            return {};
        }
        text.append(file->path()).append(1, '\0').append(file->identity()).append(1, '\0');
        number_of.emplace(file.get(), number_of.size());
    }
    for (const Variable& variable : checkpoint.variables) {
        add(variable.name.size());
        text += variable.name;
        add(static_cast<std::uint64_t>(variable.dtype));
        add_all(variable.shape);
        if (const StoredEncoding* encoding = variable.encoding()) {
            text.append(encoding->name).append(encoding->parameters);
        }
        // The same values under other keys are another table.
        for (const Piece& piece :
             variable.table ? variable.table->admitted.keys.pieces : std::vector<Piece>()) {
            add(piece.source->checksum().value_or(Checksum()).expected);
        }
        for (const Piece& piece : variable.pieces) {
            add_all(piece.box.start);
            add_all(piece.box.shape);
            add(piece.source->checksum().value_or(Checksum()).expected);
            for (const Extent& extent : piece.source->extents()) {
                add_all({number_of[extent.file.get()], extent.offset, extent.length});
            }
        }
    }
    return digest_of(text);
}

}  // namespace

ResultCache::ResultCache(const Cache& cache, std::string question,
                         std::initializer_list<const Checkpoint*> about)
    : cache_(&cache), results_(std::make_unique<wire::Results>()) {
    for (const Checkpoint* checkpoint : about) {
        const std::string fingerprint = cache.is_on() ? fingerprint_of(*checkpoint) : "";
        if (fingerprint.empty()) {
            return;
        }
        question += " " + fingerprint;
    }
    key_ = std::move(question);
    if (!parse_binary(cache.get(key_).value_or(""), *results_)) {
        results_->Clear();
    }
}

ResultCache::~ResultCache() {
    if (is_dirty_) {
        cache_->put(key_, results_->SerializeAsString());
    }
}

std::optional<ResultCache::Row> ResultCache::find(std::uint64_t key) const {
    const auto found = results_->rows().find(key);
    wire::Row row;
    if (found == results_->rows().end() || !parse_binary(found->second, row)) {
        return std::nullopt;
    }
    return Row{.counts = {row.counts().begin(), row.counts().end()},
               .figures = {row.figures().begin(), row.figures().end()}};
}

void ResultCache::add(std::uint64_t key, const Row& row) {
    if (!key_.empty()) {
        wire::Row packed;
        packed.mutable_counts()->Add(row.counts.begin(), row.counts.end());
        packed.mutable_figures()->Add(row.figures.begin(), row.figures.end());
        (*results_->mutable_rows())[key] = packed.SerializeAsString();
        is_dirty_ = true;
    }
}

void absorb_results(const std::string& folder, const Cache& cache) {
    cache.absorb(folder, [](const std::string& own, const std::string& other) {
        wire::Results results;  // Parsing two messages as one merges their rows.
        return own != other && parse_binary(own + other, results) ? results.SerializeAsString() : other;
    });
}

}  // namespace ckptscope
