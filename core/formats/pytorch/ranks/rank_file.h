#pragma once

#include "core/formats/pytorch/tensors.h"
#include "core/io/storage.h"

namespace ckptscope::pytorch {

/// One rank's torch file, for a reader that knows its keys. Looking up what is not there gives `kAbsent`, or
/// nothing.
class RankFile {
public:
    using Entry = std::pair<std::string, Id>;

    /// Throws unless torch could load it.
    RankFile(const Extent& zip, JobContext& job);
    RankFile(const FilePtr& file, JobContext& job);
    RankFile(const RankFile&) = delete;
    RankFile& operator=(const RankFile&) = delete;

    const Pickle& pickle() const { return file_.pickle; }
    const std::string& path() const { return path_; }
    std::vector<Checksum> checksums() const;

    /// Follows keys of dicts, or attributes of objects.
    Id at(Id start, std::initializer_list<std::string_view> keys) const;
    Id at(std::initializer_list<std::string_view> keys) const { return at(pickle().root, keys); }
    /// Numbers among the keys become text.
    std::vector<Entry> entries(Id dict) const;
    /// Of a list or a tuple.
    std::span<const Id> items(Id id) const;
    std::optional<std::uint64_t> count(Id id) const { return pickle().count(id); }
    bool is_true(Id id) const;

    /// An unnamed variable. Tied tensors have the same source.
    std::optional<Variable> tensor(Id id);
    /// An optimizer's `step`, which is a number or a tensor, as a phrase: "is from step 4". Empty if it is
    /// neither.
    std::string step_phrase(Id id);
    /// The tensors in a dict and in the dicts inside it, in order, named by their keys with dots between.
    std::vector<Variable> tensors_in(Id dict);

private:
    void add_tensors(Id dict, const std::string& scope, std::unordered_set<Id>& seen,
                     std::vector<Variable>& tensors);

    JobContext* job_;
    std::string path_;
    TorchFile file_;
    TensorReader tensors_;
};

/// Names the first of these files that is missing or cut short, as a phrase for a message. It reads only
/// their ends.
std::optional<std::string> flaw_in_rank_files(const Storage& storage, const std::string& folder,
                                              const std::vector<std::string>& names);

}  // namespace ckptscope::pytorch
