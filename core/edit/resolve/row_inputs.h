#pragma once

#include <any>
#include <mutex>

#include "core/model/edit/draft.h"
#include "core/model/edit/word_moves.h"
#include "core/model/tensor/row_set.h"

namespace ckptscope {

/// What one restoration's `RowChoice` refers to, once it has been read.
struct RowInputs {
    std::shared_ptr<const RowSet> listed;
    /// The vocabularies of the source and of the base: those that the user has named, or else those that the
    /// two saves carry, if they differ. Both are null if there are none.
    VocabularyPtr from;
    VocabularyPtr to;
    /// Only for a restore by vocabulary.
    std::shared_ptr<const WordMoves> moves;

    // These are by the names in the base.
    /// The axis that the vocabulary indexes.
    std::map<std::string, std::size_t> axes;
    /// The same, for the variables that it may or may not index.
    std::map<std::string, std::size_t> undecided;
};

/// Keeps what is slow to read for the plans of one dialog, which plans again at each click. Thread-safe.
class RowCache {
public:
    /// `key` must change whenever the result would. With an empty key, nothing is kept.
    template <typename Make, typename T = std::invoke_result_t<Make>>
    std::shared_ptr<const T> get(const std::string& key, const Make& make) {
        std::unique_lock lock(mutex_);
        if (const auto kept = kept_.find(key); kept != kept_.end()) {
            return std::any_cast<std::shared_ptr<const T>>(kept->second);
        }
        lock.unlock();
        auto made = std::make_shared<const T>(make());
        lock.lock();
        if (!key.empty()) {
            kept_.emplace(key, made);
        }
        return made;
    }

    /// A key for something that depends only on these files. Empty if a change to one could go unnoticed.
    static std::string key_for(std::string subject, std::span<const FilePtr> files) {
        for (const FilePtr& file : files) {
            if (file->identity().empty()) {
                return {};
            }
            subject.append(1, '\0').append(file->path()).append(1, '\0').append(file->identity());
        }
        return subject;
    }

private:
    std::mutex mutex_;
    std::map<std::string, std::any> kept_;
};

}  // namespace ckptscope
