#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

#include "core/analysis/scan/cache.h"
#include "core/model/checkpoint/checkpoint.h"

namespace ckptscope {

namespace wire {
class Results;
}

/// The cached results of one query on some checkpoints, with a row for each variable or pair. New rows are
/// stored by the destructor, so a cancelled job keeps what it had finished.
class ResultCache {
public:
    struct Row {
        std::vector<std::uint64_t> counts;
        std::vector<double> figures;
    };

    /// `question` must change whenever the meaning or the layout of its rows does.
    ResultCache(const Cache& cache, std::string question, std::initializer_list<const Checkpoint*> about);
    ResultCache(const ResultCache&) = delete;
    ResultCache& operator=(const ResultCache&) = delete;
    ~ResultCache();

    std::optional<Row> find(std::uint64_t key) const;
    void add(std::uint64_t key, const Row& row);

private:
    const Cache* cache_;
    /// Empty where nothing can be cached.
    std::string key_;
    std::unique_ptr<wire::Results> results_;
    bool is_dirty_ = false;
};

/// Adds the results in another cache's folder to `cache`, row by row.
void absorb_results(const std::string& folder, const Cache& cache);

}  // namespace ckptscope
