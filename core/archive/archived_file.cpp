#include "core/archive/archived_file.h"

#include "core/archive/chunk_reader.h"
#include "core/base/limits.h"

namespace ckptscope::archive {
namespace {

constexpr std::size_t kCacheBytes = 24 * limits::kMiB;

struct Origin {
    ArchivePtr archive;
    std::shared_ptr<ChunkCache> cache;
    const Member* member;
    JobLink job;
};

class ArchivedReader final : public FileReader {
public:
    ArchivedReader(Origin origin, const JobLink& job)
        : origin_(std::move(origin)), reader_(*origin_.archive, job.or_else(origin_.job)) {}

    void read(std::uint64_t offset, MutableBytes out) override {
        const Index& index = origin_.archive->index();
        while (!out.empty()) {
            const std::uint32_t number = index.chunk_at(*origin_.member, offset);
            const Bytes rest = bytes_of_chunk(number).subspan(offset - index.chunks[number].offset);
            const std::size_t count = std::min(rest.size(), out.size());
            std::ranges::copy(rest.first(count), out.begin());
            out = out.subspan(count);
            offset += count;
        }
    }

private:
    Bytes bytes_of_chunk(std::uint32_t number) {
        if (!held_ || held_number_ != number) {
            held_ = origin_.cache->get(number);
            held_number_ = number;
        }
        if (!held_) {
            std::vector<std::byte> bytes(origin_.archive->index().chunks[number].length);
            ChunkCache::Decoded base;
            reader_.read(number, bytes, [&](std::uint32_t other) {
                base = origin_.cache->get(other);
                return base ? Bytes(*base) : Bytes();
            });
            held_ = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
            origin_.cache->put(number, held_);
        }
        return *held_;
    }

    Origin origin_;
    ChunkReader reader_;
    ChunkCache::Decoded held_;
    std::uint32_t held_number_ = 0;
};

class ArchivedFile final : public File {
public:
    ArchivedFile(std::string path, Origin origin)
        : File(std::move(path), origin.archive->bytes_left(*origin.member)), origin_(std::move(origin)) {}

    std::string identity() const override {
        const std::string outer = origin_.archive->file()->identity();
        return outer.empty() ? outer : outer + " " + origin_.member->name;
    }

    std::unique_ptr<FileReader> open(const JobLink& job) const override {
        return std::make_unique<ArchivedReader>(origin_, job);
    }

private:
    Origin origin_;
};

}  // namespace

ChunkCache::Decoded ChunkCache::get(std::uint32_t number) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_number_.find(number);
    if (found == by_number_.end()) {
        return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
}

void ChunkCache::put(std::uint32_t number, Decoded bytes) {
    const std::scoped_lock lock(mutex_);
    if (by_number_.contains(number)) {
        return;
    }
    bytes_ += bytes->size();
    by_number_[number] = entries_.emplace(entries_.begin(), number, std::move(bytes));
    while (bytes_ > kCacheBytes) {
        bytes_ -= entries_.back().second->size();
        by_number_.erase(entries_.back().first);
        entries_.pop_back();
    }
}

FilePtr archived_file(ArchivePtr archive, std::shared_ptr<ChunkCache> cache, const Member& member,
                      std::string path, JobLink job) {
    return std::make_shared<ArchivedFile>(
        std::move(path), Origin{std::move(archive), std::move(cache), &member, std::move(job)});
}

}  // namespace ckptscope::archive
