#include "core/analysis/scan/batches.h"

#include "core/base/limits.h"

namespace ckptscope {
namespace {

/// For each item, the last one that is the next to share a large checksum with it, or else itself.
std::vector<std::size_t> sharers_of(const std::vector<ScanItem>& items) {
    std::vector<std::size_t> sharers(items.size());
    std::map<std::pair<const File*, std::uint64_t>, std::size_t> latest_user;
    for (std::size_t item = 0; item < items.size(); ++item) {
        sharers[item] = item;
        for (const Extent& extent : large_checksums_over(items[item])) {
            std::size_t& user =
                latest_user.try_emplace({extent.file.get(), extent.offset}, item).first->second;
            sharers[std::exchange(user, item)] = item;
        }
    }
    return sharers;
}

}  // namespace

std::vector<Extent> large_checksums_over(const ScanItem& item) {
    std::vector<Extent> extents;
    for (const Variable* version : item.versions()) {
        for (const Piece& piece : version->pieces) {
            for (Checksum& checksum : piece.source->checksums()) {
                if (checksum.extent.length > limits::kMiB && !checksum.has_passed()) {
                    extents.push_back(std::move(checksum.extent));
                }
            }
        }
    }
    return extents;
}

void in_batches(const std::vector<ScanItem>& items, JobContext& job,
                const std::function<void(std::size_t, std::size_t, JobContext&)>& work) {
    constexpr std::uint64_t kBatchBytes = 256 * limits::kMiB;
    /// Even an empty variable costs about this much reading.
    constexpr std::uint64_t kOverheadBytes = std::uint64_t{32} * 1024;
    const auto cost = [&items](std::size_t item) {
        return (items[item].variable->bytes() + kOverheadBytes) * (1 + items[item].later.size());
    };
    for (std::size_t item = 0; item < items.size(); ++item) {
        job.expect(cost(item));
    }
    const KeptOpen open = job.keep_files_open();
    const std::vector<std::size_t> sharers = sharers_of(items);
    for (std::size_t first = 0; first < items.size();) {
        std::size_t end = first;
        std::uint64_t bytes = 0;
        for (std::size_t last = first;
             end <= last || (end < items.size() && bytes + cost(end) <= kBatchBytes); ++end) {
            bytes += cost(end);
            last = std::max(last, sharers[end]);
        }
        JobContext part(job, bytes);
        work(std::exchange(first, end), end, part);
    }
}

}  // namespace ckptscope
