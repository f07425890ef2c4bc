#include "core/formats/mindspore/joining.h"

#include <fmt/format.h>

#include <set>

#include "core/base/path.h"
#include "core/formats/mindspore/file_names.h"
#include "core/formats/mindspore/strategy.h"
#include "core/formats/mindspore/tensors.h"
#include "core/formats/rank_join.h"

namespace ckptscope::mindspore {
namespace {

/// One rank's share of a variable.
struct Share {
    std::uint64_t rank = 0;
    const Variable* local = nullptr;
    const Tensor* tensor = nullptr;

    const SourcePtr& source() const { return local->pieces[0].source; }
    bool is_sound() const { return !source()->extents().empty() && source()->is_present(); }
};

class Joiner {
public:
    Joiner(const Storage& storage, const RankFiles& ranks, Checkpoint& checkpoint, JobContext& job)
        : storage_(&storage),
          checkpoint_(&checkpoint),
          job_(&job),
          folder_(parent_path(checkpoint.path)),
          ranks_(&ranks),
          strategy_(Strategy::find(storage, folder_, ranks.ranks.back() + 1, job)) {}

    StrategyKnowledge join() && {
        read_ranks();
        const auto stored = std::make_shared<StoredEntries>();
        stored->is_joined = true;
        std::unordered_map<std::string, std::vector<Share>> shares;
        std::vector<std::string> tags;
        for (const auto& [rank, contents] : contents_) {
            stored->has_trailer = stored->has_trailer || contents.entries.trailer;
            for (std::size_t index = 0; index < contents.variables.size(); ++index) {
                const Variable& local = contents.variables[index];
                if (!shares.contains(local.name)) {
                    tags.push_back(local.name);
                }
                shares[local.name].push_back({rank, &local, &contents.entries.tensors[index]});
            }
        }
        for (const std::string& tag : tags) {
            job_->throw_if_cancelled();
            std::vector<Share>& held = shares[tag];
            std::ranges::stable_partition(held, &Share::is_sound);
            const Variable& variable = checkpoint_->variables.emplace_back(assemble(held));
            const bool is_whole =
                variable.pieces.size() == 1 && variable.pieces[0].source == held[0].source();
            stored->by_tag[tag] = {stored->by_tag.size(),
                                   is_whole ? held[0].tensor->bodies : std::vector<Extent>()};
        }
        checkpoint_->origin = stored;
        return describe_strategy();
    }

private:
    void read_ranks() {
        const RankFiles::OfSave& files = ranks_->saves.at(checkpoint_->name);
        std::set<std::uint64_t> expected(ranks_->ranks.begin(), ranks_->ranks.end());
        const std::uint64_t in_all = (strategy_.stage_of(ranks_->ranks.back()) + 1) * strategy_.stage_size;
        for (std::uint64_t rank = 0; rank < std::max(in_all, strategy_.rank_count()); ++rank) {
            expected.insert(rank);
        }
        job_->expect(expected.size());
        for (const std::uint64_t rank : expected) {
            const std::string folder = join_path(folder_, rank_folder(rank));
            const auto file = files.find(rank);
            JobContext part(*job_, 1);
            shards_[rank] = file != files.end()
                                ? read_rank(rank, storage_->file(join_path(folder, file->second.name)), part)
                                : missing_rank_file(folder, "this rank is missing from the save");
            checkpoint_->ranks[shards_[rank]->path()] = position_of(rank);
            checkpoint_->shards.push_back(shards_[rank]);
        }
    }

    /// The strategy gives each tensor a grid of its own, so a rank has no one role within its stage.
    RankPosition position_of(std::uint64_t rank) const {
        return strategy_.rank_count() > strategy_.stage_size
                   ? RankPosition{.pipeline = strategy_.stage_of(rank)}
                   : RankPosition();
    }

    FilePtr read_rank(std::uint64_t rank, const FilePtr& file, JobContext& job) {
        try {
            const FileContents& contents = contents_[rank] = FileContents::read(file, job);
            for (Finding finding : contents.findings) {
                // Whether the variable is affected depends on the other ranks.
                finding.cause =
                    fmt::format("on {}, {}{}", rank_folder(rank),
                                finding.variable.empty() ? "" : finding.variable + ": ", finding.cause);
                finding.variable.clear();
                checkpoint_->findings.push_back(std::move(finding));
            }
            if (const std::optional<Checksum> file_checksum = contents.file_checksum()) {
                checkpoint_->file_checksums.push_back(*file_checksum);
            }
            return file;
        } catch (const Error& error) {
            if (error.kind() == Error::Kind::Unsupported) {
                throw;
            }
            Problem problem = error.problem();
            problem.cause = fmt::format("on {}, {}", rank_folder(rank), problem.cause);
            return unavailable_file(std::move(problem));
        }
    }

    /// Nothing for a layout that does not fit the tensor, and then `obstacle` says why.
    std::optional<Layout::SlicePosition> place_of(const Share& share, std::string& obstacle) const {
        const Shape& local = share.local->shape;
        Layout::SlicePosition whole{.index = Index(local.size()), .count = Shape(local.size(), 1)};
        const Layout* layout = strategy_.layout_of(share.rank, share.local->name);
        // With `integrated_save`, a rank holds the whole of a tensor that the job has partitioned.
        if (layout == nullptr || layout->whole == local) {
            return whole;
        }
        if (!layout->obstacle.empty()) {
            obstacle = layout->obstacle;
            return std::nullopt;
        }
        Layout::SlicePosition place = layout->place_of(share.rank);
        if (std::ranges::all_of(place.count, [](std::uint64_t count) { return count == 1; })) {
            return whole;
        }
        if (place.count.size() != local.size() || !is_possible(whole_shape(local, place)) ||
            layout->whole.value_or(whole_shape(local, place)) != whole_shape(local, place)) {
            obstacle =
                fmt::format("its shape on {}, {}, does not fit the strategy, which may be another job's",
                            rank_folder(share.rank), shape_text(local));
            return std::nullopt;
        }
        return place;
    }

    static Shape whole_shape(Shape local, const Layout::SlicePosition& place) {
        std::ranges::transform(local, place.count, local.begin(),
                               [](std::uint64_t length, std::uint64_t count) {
                                   return checked_product(length, count).value_or(UINT64_MAX);
                               });
        return local;
    }

    static Box box_of(const Shape& local, const Layout::SlicePosition& place) {
        Box box{.start = place.index, .shape = local};
        std::ranges::transform(box.start, local, box.start.begin(), std::multiplies());
        return box;
    }

    /// The first share decides the stage and the shape.
    Variable assemble(const std::vector<Share>& shares) {
        const Share& first = shares[0];
        std::string obstacle;
        const std::optional<Layout::SlicePosition> first_place = place_of(first, obstacle);
        RankJoin join(
            {.name = first.local->name,
             .dtype = first.local->dtype,
             .shape = first_place ? whole_shape(first.local->shape, *first_place) : first.local->shape});
        for (const Share& share : shares) {
            const bool is_its_stage = strategy_.stage_of(share.rank) == strategy_.stage_of(first.rank);
            const bool is_alike =
                share.local->shape == first.local->shape && share.local->dtype == first.local->dtype;
            std::string ignored;
            const std::optional<Layout::SlicePosition> place =
                place_of(share, is_its_stage ? obstacle : ignored);
            if (is_its_stage && !is_alike && share.is_sound()) {
                obstacle = fmt::format("{} and {} disagree about its shape or its type",
                                       rank_folder(first.rank), rank_folder(share.rank));
            } else if (place && is_alike && whole_shape(share.local->shape, *place) == join.whole().shape) {
                join.add(box_of(share.local->shape, *place), share.source());
            }
        }
        if (!obstacle.empty()) {
            join.reject(Finding::error({.file = checkpoint_->path,
                                        .cause = obstacle,
                                        .hint = "You can still open one rank's file by itself."}));
        } else if (first.source()->extents().empty()) {
            add_variable_error(checkpoint_->findings, checkpoint_->path, first.local->name,
                               "no rank holds a sound copy of it");
        }
        add_lost_pieces(join, first);
        return std::move(join).finish(checkpoint_->findings);
    }

    /// A piece that only a missing rank held is shown at the location of another rank's piece in that stage.
    void add_lost_pieces(RankJoin& join, const Share& first) const {
        const std::uint64_t stage = strategy_.stage_of(first.rank);
        for (std::uint64_t rank = stage * strategy_.stage_size; rank < (stage + 1) * strategy_.stage_size;
             ++rank) {
            std::string ignored;
            const std::optional<Layout::SlicePosition> place =
                contents_.contains(rank) ? std::nullopt
                                         : place_of({rank, first.local, first.tensor}, ignored);
            if (place) {
                std::vector<Extent> runs = first.tensor->runs;
                std::ranges::for_each(runs, [&](Extent& run) { run.file = shards_.at(rank); });
                join.add(box_of(first.local->shape, *place), runs_source(runs));
            }
        }
    }

    StrategyKnowledge describe_strategy() {
        Findings& findings = checkpoint_->findings;
        std::ranges::copy(strategy_.findings, std::back_inserter(findings));
        std::set<std::uint64_t> unknown;
        for (const auto& [rank, contents] : contents_) {
            if (!strategy_.stages.contains(strategy_.stage_of(rank))) {
                unknown.insert(strategy_.stage_of(rank));
            }
        }
        if (!unknown.empty() && shards_.size() > 1) {
            checkpoint_->facts.push_back(
                {.name = "No strategy file",
                 .value = fmt::format("{}tensors are taken to be whole if the ranks agree on them",
                                      strategy_.stages.empty()
                                          ? ""
                                          : fmt::format("in stage {}, ", fmt::join(unknown, ", ")))});
        }
        checkpoint_->facts.push_back({.name = "Ranks", .value = grouped(shards_.size())});
        if (!strategy_.files.empty()) {
            checkpoint_->facts.push_back({.name = "Pipeline stages",
                                          .value = grouped(strategy_.stage_of(shards_.rbegin()->first) + 1)});
            checkpoint_->facts.push_back({.name = "Strategy", .value = listed(strategy_.files)});
        }
        if (!unknown.empty()) {
            return StrategyKnowledge::Missing;
        }
        const bool has_shapes = std::ranges::all_of(strategy_.stages, [](const auto& stage) {
            return std::ranges::all_of(stage.second,
                                       [](const auto& entry) { return entry.second.whole.has_value(); });
        });
        return has_shapes ? StrategyKnowledge::CutsAndShapes : StrategyKnowledge::Cuts;
    }

    const Storage* storage_;
    Checkpoint* checkpoint_;
    JobContext* job_;
    std::string folder_;
    const RankFiles* ranks_;
    Strategy strategy_;
    /// By rank. Every rank of the job has a shard, and those that could be read have contents.
    std::map<std::uint64_t, FilePtr> shards_;
    std::map<std::uint64_t, FileContents> contents_;
};

}  // namespace

StrategyKnowledge join_ranks(const Storage& storage, const RankFiles& ranks, Checkpoint& checkpoint,
                             JobContext& job) {
    return Joiner(storage, ranks, checkpoint, job).join();
}

}  // namespace ckptscope::mindspore
