#include "core/formats/pytorch/megatron/rank_folders.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/path.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/megatron/arguments.h"
#include "core/formats/pytorch/megatron/layer_numbers.h"
#include "core/formats/pytorch/megatron/rank_contents.h"
#include "core/formats/pytorch/ranks/flat_source.h"

namespace ckptscope::pytorch::megatron {

namespace {

constexpr std::string_view kRankFileName = "model_optim_rng.pt";
constexpr std::string_view kDistributedOptimizerName = "distrib_optim.pt";

bool is_a_rank_folder(const Entry& entry) {
    static const RE2 named_so(R"(mp_rank_\d+(?:_\d+){0,2})", RE2::Latin1);
    return entry.is_folder() && entry.name.starts_with("mp_rank_") && RE2::FullMatch(entry.name, named_so);
}

/// The job, as the first sound file of a save describes it.
struct Job {
    FilePtr lead;
    Arguments arguments;
    bool has_optimizer = false;
    /// Before version 2, the rows of query, key and value were in another order.
    bool has_old_attention = false;

    static Job of(const Storage& storage, const std::string& folder, JobContext& job) {
        std::optional<Error> first;
        for (const std::shared_ptr<const Listing> listing = storage.list(folder);
             const Entry& entry : *listing) {
            try {
                if (is_a_rank_folder(entry)) {
                    return in(storage.file(join_path(join_path(folder, entry.name), kRankFileName)), job);
                }
            } catch (const Error& error) {
                Problem problem = error.problem();
                problem.cause = fmt::format("in {}, {}", entry.name, problem.cause);
                first = first.value_or(Error(error.kind(), std::move(problem)));
            }
        }
        throw first.value_or(damaged(folder, "it has no folder of a rank"));
    }

    static Job in(const FilePtr& file, JobContext& job) {
        const RankFile state(file, job);
        const std::optional<Arguments> arguments = Arguments::in(state, state.pickle().root);
        if (!arguments) {
            throw unsupported(file->path(), "it has no args, so it is unknown how the model is cut",
                              "The file still opens by itself.");
        }
        const auto* version = state.pickle().as<double>(state.at({"checkpoint_version"}));
        const Id optimizer = state.at({"optimizer"});
        return {.lead = file,
                .arguments = *arguments,
                .has_optimizer = !state.entries(optimizer).empty() || !state.items(optimizer).empty(),
                .has_old_attention = version != nullptr && *version < 2};
    }

    bool has_distributed_optimizer() const { return has_optimizer && arguments.has_distributed_optimizer; }

    /// Stage after stage.
    std::vector<RankSave::Wanted> files_named(std::string_view name, const std::string& folder) const {
        if (arguments.expert_ranks > 1) {
            throw unsupported(
                folder, "it was saved with expert parallelism, whose rank files ckptscope does not join",
                "Each file opens by itself.");
        }
        std::vector<RankSave::Wanted> files;
        for (std::uint64_t stage = 0; stage < arguments.stages; ++stage) {
            for (std::uint64_t rank = 0; rank < arguments.tensor_ranks; ++rank) {
                files.push_back(
                    {.path = join_path(
                         folder, fmt::format("mp_rank_{:02}{}/{}", rank,
                                             arguments.stages > 1 ? fmt::format("_{:03}", stage) : "", name)),
                     .position = {.tensor = rank,
                                  .pipeline = arguments.stages > 1 ? std::optional(stage) : std::nullopt,
                                  .contents = name == kRankFileName ? "" : "optimizer states"}});
            }
        }
        return files;
    }
};

/// How the tensor ranks cut a weight. Nothing records it, so it goes by the name.
enum class Cut : std::uint8_t { Rows, GatedRows, Columns, Replicas, Unknown };

Cut cut_of(const Variable& weight, const Arguments& arguments) {
    static const RE2 of_the_mlp(R"((?:linear_fc1|dense_h_to_4h)\.(?:weight|bias)$)", RE2::Latin1);
    static const RE2 by_rows(
        R"((?:word_embeddings(?:_for_head)?|output_layer)\.weight$|(?:linear_qkv|query_key_value)\.(?:weight|bias)$)",
        RE2::Latin1);
    static const RE2 by_columns(
        R"((?:linear_proj|linear_fc2|attention\.dense|dense_4h_to_h)\.(?:weight|bias)$)", RE2::Latin1);
    static const RE2 whole(R"(norm[._](?:weight|bias)$|position_embeddings\.weight$)", RE2::Latin1);
    if (arguments.tensor_ranks == 1 || weight.shape.empty()) {
        return Cut::Replicas;
    }
    if (RE2::PartialMatch(weight.name, of_the_mlp)) {
        return arguments.is_gated && weight.shape[0] % 2 == 0 ? Cut::GatedRows : Cut::Rows;
    }
    if (RE2::PartialMatch(weight.name, by_columns)) {
        return weight.shape.size() > 1 ? Cut::Columns : Cut::Replicas;
    }
    if (RE2::PartialMatch(weight.name, by_rows)) {
        return Cut::Rows;
    }
    return RE2::PartialMatch(weight.name, whole) ? Cut::Replicas : Cut::Unknown;
}

class FolderJoiner {
public:
    FolderJoiner(const Job& job, RankSave& save, std::vector<RankSave::Read<RankContents>> ranks)
        : job_(&job),
          save_(&save),
          ranks_(std::move(ranks)),
          layers_(first_of_each_stage(), job.arguments.layers) {}

    void join() && {
        for (std::uint64_t stage = 0; stage < job_->arguments.stages; ++stage) {
            const RankContents* first = first_of(stage);
            for (std::uint64_t rank = 0; first != nullptr && rank < width(); ++rank) {
                add_rank(stage, rank, *first);
            }
        }
        reject_guesses();
        tie_embeddings();
    }

private:
    std::uint64_t width() const { return job_->arguments.tensor_ranks; }

    const RankContents* first_of(std::uint64_t stage) const {
        const std::span own = std::span(ranks_).subspan(stage * width(), width());
        const auto found =
            std::ranges::find_if(own, [](const auto& rank) { return rank.contents.has_value(); });
        return found != own.end() ? &*found->contents : nullptr;
    }

    std::vector<const RankContents*> first_of_each_stage() const {
        std::vector<const RankContents*> stages(job_->arguments.stages);
        for (std::size_t stage = 0; stage < stages.size(); ++stage) {
            stages[stage] = first_of(stage);
        }
        return stages;
    }

    /// A lost rank's pieces are placed like those of `first`.
    void add_rank(std::uint64_t stage, std::uint64_t rank, const RankContents& first) {
        const auto& [file, contents] = ranks_[(stage * width()) + rank];
        const auto local = [&, is_lost = !contents, &lost = file](const Variable& tensor) {
            return is_lost ? lost_tensor(lost, tensor, tensor.shape) : tensor;
        };
        for (const RankContents::Weight& weight : (contents ? *contents : first).weights) {
            const std::string name = layers_.global_name(weight, stage).value_or("");
            if (name.empty()) {
                continue;
            }
            const Cut cut = cut_of(weight.tensor, job_->arguments);
            RankJoin& join = add_share(name, local(weight.tensor), cut, rank);
            std::vector<RankJoin*>* guessed = cut == Cut::Unknown ? &guesses_[name] : nullptr;
            if (guessed != nullptr) {
                guessed->push_back(&join);
            }
            if (job_->has_old_attention && cut == Cut::Rows &&
                name.find("query_key_value") != std::string::npos) {
                join.reject(Finding::unread(
                    {.file = job_->lead->path(),
                     .cause =
                         "before checkpoint_version 2, its rows had an order that ckptscope does not join"}));
            }
            for (Variable slot : weight.slots) {
                slot.is_master = slot.name == kMasterSlot;
                RankJoin& of_slot = add_share(slot_name(name, slot.name), local(slot), cut, rank);
                if (guessed != nullptr) {
                    guessed->push_back(&of_slot);
                }
            }
        }
        for (Variable tensor : contents ? contents->unmatched : std::vector<Variable>()) {
            tensor.name = fmt::format("{}.{}", base_name(parent_path(file->path())), tensor.name);
            tensor.role = Role::OptimizerState;
            save_->add(tensor);
        }
    }

    RankJoin& add_share(const std::string& name, const Variable& local, Cut cut, std::uint64_t rank) {
        Shape whole = local.shape;
        Box box = Box::whole(local.shape);
        if (cut == Cut::Replicas || cut == Cut::Unknown) {
            return save_->add(name, whole, local, box);
        }
        const std::size_t axis = cut == Cut::Columns ? 1 : 0;
        whole[axis] = checked_product(whole[axis], width()).value_or(UINT64_MAX);
        if (cut != Cut::GatedRows || !is_numeric(local.dtype)) {
            box.start[axis] = rank * box.shape[axis];
            return save_->add(name, whole, local, box);
        }
        // The whole has every rank's gate rows, and then every rank's up rows.
        box.shape[0] /= 2;
        const auto add_half = [&](std::uint64_t half) -> RankJoin& {
            box.start[0] = ((half * width()) + rank) * box.shape[0];
            Variable part = local;
            part.pieces[0].source = range_of(local.dtype, local.pieces[0], half * box.count(), box.count());
            return save_->add(name, whole, part, box);
        };
        add_half(0);
        return add_half(1);
    }

    /// A weight of an unknown kind was taken for a replica, which holds only if the ranks agree on it.
    void reject_guesses() {
        ReadContext context(save_->job());
        for (const auto& [name, joins] : guesses_) {
            for (RankJoin* join : joins[0]->do_replicas_differ(context) ? joins : std::vector<RankJoin*>()) {
                join->reject(Finding::unread({.file = save_->checkpoint().path,
                                              .cause = "the tensor ranks hold different values of it, and it "
                                                       "is unknown along which axis it is cut",
                                              .hint = "Each rank's file opens by itself."}));
            }
        }
    }

    /// The last stage has a copy of the embedding, with a master and moments of its own.
    void tie_embeddings() {
        save_->finish_joins();
        std::vector<Variable>& variables = save_->checkpoint().variables;
        const auto weight_named = [&variables](std::initializer_list<std::string_view> endings) {
            return std::ranges::find_if(
                variables, [endings](const Variable& each) { return ends_with_any(each.name, endings); });
        };
        const auto embedding = weight_named({"word_embeddings.weight"});
        const auto head = weight_named({"output_layer.weight", "word_embeddings_for_head.weight"});
        if (job_->arguments.ties_embeddings && embedding != variables.end() && head != variables.end() &&
            embedding->shape == head->shape) {
            save_->checkpoint().tied_apart.push_back({embedding->name, head->name});
        }
    }

    const Job* job_;
    RankSave* save_;
    std::vector<RankSave::Read<RankContents>> ranks_;
    LayerNumbers layers_;
    /// By the weight's name: its join, and those of its slots.
    std::map<std::string, std::vector<RankJoin*>> guesses_;
};

}  // namespace

bool has_rank_folders(const Storage& storage, const std::string& folder) {
    return std::ranges::any_of(*storage.list(folder), [&](const Entry& entry) {
        return is_a_rank_folder(entry) &&
               (storage.is_file(join_path(join_path(folder, entry.name), kRankFileName)) ||
                base_name(folder).starts_with("iter_"));
    });
}

void examine_rank_folders(const Storage& storage, Save& save, JobContext& job) {
    const std::string& folder = save.path;
    const Job saved = Job::of(storage, folder, job);
    std::vector<std::string> names;
    for (const std::string_view name : {kRankFileName, kDistributedOptimizerName}) {
        for (const RankSave::Wanted& file : name == kRankFileName || saved.has_distributed_optimizer()
                                                ? saved.files_named(name, folder)
                                                : std::vector<RankSave::Wanted>()) {
            names.push_back(file.path.substr(join_path(folder, {}).size()));
        }
    }
    save.is_weights_only = !saved.has_optimizer;
    if (std::optional<std::string> flaw = flaw_in_rank_files(storage, folder, names)) {
        save.mark_incomplete(*std::move(flaw));
    }
}

void read_rank_folders(RankSave& save) {
    Checkpoint& checkpoint = save.checkpoint();
    const Job job = Job::of(save.storage(), checkpoint.path, save.job());
    const std::vector<RankSave::Wanted> files = job.files_named(kRankFileName, checkpoint.path);
    auto ranks =
        save.read(files, [](std::size_t /*index*/, RankFile& file) { return RankContents::in(file); });
    save.keep_majority(ranks, &RankContents::origin);
    FolderJoiner(job, save, std::move(ranks)).join();
    const auto origin = std::make_shared<RankOrigin>();
    std::ranges::transform(files, std::inserter(origin->counting_files, origin->counting_files.end()),
                           &RankSave::Wanted::path);
    if (job.has_distributed_optimizer()) {
        const std::vector<RankSave::Wanted> flat =
            job.files_named(kDistributedOptimizerName, checkpoint.path);
        save.add_companions(flat);
        std::ranges::transform(flat, std::inserter(origin->optimizer_files, origin->optimizer_files.end()),
                               &RankSave::Wanted::path);
        checkpoint.unplaced_masters.emplace_back(kDistributedOptimizerName);
    }
    job.arguments.describe(checkpoint);
    const Counters counters = save.describe(Extent::whole(job.lead), {"model", "rng_state"});
    if (const auto iteration = counters.find("iteration"); iteration != counters.end()) {
        checkpoint.plain_counter = {.name = iteration->first, .value = iteration->second};
    }
    save.finish(origin);
}

}  // namespace ckptscope::pytorch::megatron
