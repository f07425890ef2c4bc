#pragma once

#include <set>

#include "core/formats/pytorch/plain_counters.h"
#include "core/formats/pytorch/ranks/rank_file.h"
#include "core/formats/rank_join.h"

namespace ckptscope::pytorch {

/// What writing needs to know of a save that ranks wrote.
struct RankOrigin : Origin {
    /// The paths of the torch files that store the step.
    std::set<std::string> counting_files;
    /// The paths of the files that hold nothing but optimizer state.
    std::set<std::string> optimizer_files;
    /// The folder with the model's config and tokenizer, if it has any.
    std::string model_folder;
    /// The path of the gathered weights in that folder, if it has any.
    std::string gathered;
    /// Some of those belong to no known variable.
    bool has_unknown_gathered = false;
    bool has_trainer_state = false;
    /// False if the save's name counts something else than its steps, such as saves or epochs.
    bool is_named_by_step = true;
    /// The job trains a PEFT adapter.
    bool holds_an_adapter = false;
};

/// Example: "optimizer.state.lm_head.weight.exp_avg"
std::string slot_name(std::string_view weight, std::string_view slot);

/// Builds the index of a save from the files of its ranks.
class RankSave {
public:
    struct Wanted {
        std::string path;
        RankPosition position;
    };

    template <typename Contents>
    struct Read {
        FilePtr file;
        /// Nothing if the file is missing or damaged. `file` then has the reason.
        std::optional<Contents> contents;
    };

    /// All three must outlive it.
    RankSave(const Storage& storage, Checkpoint& checkpoint, JobContext& job)
        : storage_(&storage), checkpoint_(&checkpoint), job_(&job) {}

    const Storage& storage() const { return *storage_; }
    Checkpoint& checkpoint() const { return *checkpoint_; }
    JobContext& job() const { return job_->quiet(); }

    /// Makes the files the checkpoint's shards, and calls `take(index, file)` for each, on all cores. An
    /// error in it counts as damage to that file, unless it is of the kind `Unsupported`.
    template <typename Take, typename Contents = std::invoke_result_t<Take, std::size_t, RankFile&>>
    std::vector<Read<Contents>> read(const std::vector<Wanted>& wanted, const Take& take) {
        std::vector<Read<Contents>> all(wanted.size());
        const std::vector<FilePtr> files = read_each(
            wanted, [&](std::size_t index, RankFile& file) { all[index].contents = take(index, file); });
        for (std::size_t index = 0; index < all.size(); ++index) {
            all[index].file = files[index];
        }
        return all;
    }
    /// Treats a file that was read as lost, since it does not belong with the others.
    template <typename Contents>
    void reject(Read<Contents>& rank, std::string cause) {
        rank = {.file = replace_shard(rank.file, std::move(cause))};
    }
    /// Rejects the files for which `describe` gives another phrase than for most, such as "is from step 4". A
    /// save over an older one may have been interrupted. An empty phrase says nothing.
    template <typename Contents>
    void keep_majority(std::vector<Read<Contents>>& ranks, const auto& describe) {
        std::vector<std::string> phrases(ranks.size());
        std::ranges::transform(ranks, phrases.begin(), [&describe](const Read<Contents>& rank) {
            return rank.contents ? std::invoke(describe, *rank.contents) : std::string();
        });
        const std::string usual = most_frequent(phrases);
        for (std::size_t index = 0; index < ranks.size(); ++index) {
            if (!phrases[index].empty() && phrases[index] != usual) {
                reject(ranks[index], "it " + phrases[index] + ", and another rank's file " + usual);
            }
        }
    }
    /// For files whose tensors are not listed, and are only checked.
    void add_companions(const std::vector<Wanted>& wanted);

    /// Adds a rank's share to the join of this name, which is rejected if the ranks disagree about the dtype
    /// or the shape.
    RankJoin& add(const std::string& name, const Shape& shape, const Variable& local, const Box& box);
    /// Adds a whole copy.
    void add(const Variable& whole) { add(whole.name, whole.shape, whole, Box::whole(whole.shape)); }
    bool has(const std::string& name) const { return joins_.contains(name); }
    /// Lists state whose layout is unknown as one flat variable, rank after rank.
    void add_end_to_end(const std::string& name, const std::vector<Variable>& ranks);
    /// Makes the joins the checkpoint's variables, in the order in which they were begun.
    void finish_joins();

    /// Shows the plain values of a file, except those under the given keys, and returns its counters.
    Counters describe(const Extent& zip, std::initializer_list<std::string_view> left_out);
    /// Sorts, checks and groups the variables. Of tied weights, the one that was listed first is the
    /// parameter.
    void finish(std::shared_ptr<const Origin> origin);

private:
    static std::string most_frequent(const std::vector<std::string>& phrases);
    FilePtr replace_shard(const FilePtr& file, std::string cause);
    /// A new one takes its dtype and role from `like`.
    RankJoin& join(const std::string& name, const Variable& like, const Shape& shape);
    std::vector<FilePtr> read_each(const std::vector<Wanted>& wanted,
                                   const std::function<void(std::size_t, RankFile&)>& take);

    const Storage* storage_;
    Checkpoint* checkpoint_;
    JobContext* job_;
    std::map<std::string, RankJoin> joins_;
    std::vector<std::string> order_;
};

/// Stands for a rank's tensor in a lost file. It lies where `like` does in another rank's.
Variable lost_tensor(const FilePtr& file, const Variable& like, const Shape& shape);

}  // namespace ckptscope::pytorch
