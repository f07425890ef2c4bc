#include "core/formats/pytorch/ranks/rank_format.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/path.h"
#include "core/formats/endings.h"
#include "core/formats/pytorch/companions.h"
#include "core/formats/pytorch/ranks/gathered_weights.h"
#include "core/formats/pytorch/save_parts.h"
#include "core/formats/pytorch/tied_items.h"
#include "core/formats/pytorch/torch_builder.h"
#include "core/formats/pytorch/torch_contents.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/formats/save_files.h"
#include "core/formats/storing.h"

namespace ckptscope::pytorch {

namespace {

const RankOrigin& rank_origin_of(const ResolvedEdit& resolved) {
    return dynamic_cast<const RankOrigin&>(*resolved.base->origin);
}

/// Megatron keeps the optimizer in the same file as the weights.
void erase_optimizer(pickle::Edits& edits) {
    using pickle::operator+;
    const std::optional<pickle::Route> root = edits.root_dict();
    const std::span<const Id> pairs = root ? edits.pickle().children(edits.own(*root)) : std::span<Id>();
    for (std::size_t index = 0; index < pairs.size(); index += 2) {
        if (edits.pickle().text(pairs[index]) == "optimizer") {
            edits.erase(*root + (index + 1));
            return;
        }
    }
}

void require_same_layout(const ResolvedEdit& resolved, const FormatInfo& format, bool may_strip) {
    const Checkpoint& base = *resolved.base;
    if (base.format.id != format.id) {
        throw bad_request_for(
            base.path, fmt::format("only a job's own ranks can make a new {} checkpoint", format.title),
            "Take one as the base, and restore into that.");
    }
    const auto refusal = [&](std::string_view what) {
        return unsupported(base.path, fmt::format("the ranks' files can take new values, but {}", what),
                           Hint(Remedy::Format, "merges them into one model", "safetensors"));
    };
    const std::vector<std::optional<std::string>> names = resolved.new_names();
    for (std::size_t index = 0; index < names.size(); ++index) {
        const Variable& old = base.variables[index];
        const bool is_stripped = may_strip && resolved.strips_optimizer && old.role == Role::OptimizerState;
        if (names[index] != old.name && !is_stripped) {
            throw refusal(names[index] ? "no other names" : "nothing can be left out of them")
                .in_variable(old.name);
        }
    }
    for (const ResolvedEdit::Item& item : resolved.items) {
        if (item.variable.dtype != base.variables[item.origin].dtype) {
            throw refusal("no other dtypes").in_variable(item.variable.name);
        }
    }
    if (resolved.is_resharded || (resolved.strips_optimizer && !may_strip)) {
        throw refusal(resolved.is_resharded ? "their number is the job's"
                                            : "the optimizer's hold the weights too");
    }
    require_unpartitioned(resolved, format);
}

/// Tied names are one tensor in the ranks' files, so not even force can give them different values.
void require_ties_kept(const ResolvedEdit& resolved, JobContext& job) {
    OutputFiles ties;
    tied_items(resolved, true, ties, job);
    if (!ties.hazards.empty() && !resolved.keeps_values()) {
        throw Error(Error::Kind::BadRequest, ties.hazards[0]);
    }
}

/// An export gets only what a framework writes.
std::vector<NewFile> copies_of_save(const Storage& storage, const ResolvedEdit& resolved, Remarks& remarks) {
    const Checkpoint& base = *resolved.base;
    std::map<std::string, FilePtr> shards;
    for (const FilePtr& shard : base.shards) {
        if (const Problem* fault = shard->fault();
            fault != nullptr && !(resolved.strips_optimizer &&
                                  rank_origin_of(resolved).optimizer_files.contains(shard->path()))) {
            Problem problem = *fault;
            problem.hint =
                "A rank's file cannot be made anew. Take a complete save as the base, and restore into that.";
            throw Error(Error::Kind::Damaged, std::move(problem));
        }
        shards.emplace(shard->path(), shard);
    }
    std::vector<NewFile> copies;
    std::vector<std::string> foreign;
    for (const std::string& name : files_below(storage, base.path)) {
        const std::string path = join_path(base.path, name);
        const auto shard = shards.find(path);
        if (resolved.strips_optimizer && rank_origin_of(resolved).optimizer_files.contains(path)) {
            continue;
        }
        if (shard != shards.end() || !resolved.is_export || is_written_by_ranks(name)) {
            copies.push_back(
                NewFile::copy_of(name, shard != shards.end() ? shard->second : storage.file(path)));
        } else {
            foreign.push_back(name);
        }
    }
    note_not_copied(foreign, remarks);
    return copies;
}

}  // namespace

bool is_written_by_ranks(std::string_view name) {
    static const RE2 of_megatron(R"(mp_rank_[\d_]+/\w+\.pt|train_state\.pt|integrity\.json|run_config\.yaml)",
                                 RE2::Latin1);
    static const RE2 of_verl(
        R"(data\.pt|(?:actor/|critic/)?(?:\w+_world_size_\d+_rank_\d+\.pt|fsdp_config\.json))", RE2::Latin1);
    static const RE2 of_a_model(R"((?:actor/|critic/)?(?:(?:huggingface|lora_adapter|tokenizer)/)?([^/]+))",
                                RE2::Latin1);
    std::string own;
    return is_written_by_a_trainer(name) || RE2::FullMatch(name, of_megatron) ||
           RE2::FullMatch(name, of_verl) ||
           (RE2::FullMatch(name, of_a_model, &own) && is_written_by_a_trainer(own));
}

RankEdit::RankEdit(const ResolvedEdit& resolved, Remarks& remarks, JobContext& job)
    : resolved_(&resolved), remarks_(&remarks), job_(&job), patches_(resolved, job) {}

std::uint64_t RankEdit::renumbered(std::uint64_t count) const {
    const std::optional<PlainCounter>& counter = resolved_->base->plain_counter;
    return resolved_->step && counter && rank_origin_of(*resolved_).is_named_by_step
               ? std::max(count + *resolved_->step, counter->value) - counter->value
               : count;
}

/// DeepSpeed's own count may differ from that of a trainer around it.
Counters RankEdit::new_counts(const Counters& counters) {
    Counters set;
    for (const auto& [name, count] : counters) {
        const bool follows = name == "global_steps" ||
                             (!name.ends_with("epoch") &&
                              count == resolved_->base->plain_counter.value_or(PlainCounter()).value);
        if (follows && renumbered(count) != count) {
            set.emplace(name, renumbered(count));
            if (const std::string key = name.substr(name.starts_with("0.") ? 2 : 0);
                key.find('.') == std::string::npos && noted_.insert(key).second) {
                remarks_->notes.push_back(fmt::format("{} is set from {} to {}, to match the name.", key,
                                                      grouped(count), grouped(renumbered(count))));
            }
        }
    }
    return set;
}

std::optional<NewFile> RankEdit::rewritten(const Extent& zip, bool counts) {
    const bool edits_pickle = counts && (resolved_->step || resolved_->strips_optimizer);
    if (!edits_pickle && !patches_.touch(zip)) {
        return std::nullopt;
    }
    if (zip == Extent::whole(zip.file) && is_safetensors_file(zip.file)) {
        return patches_.applied_to({.bytes = zip});
    }
    TorchContents contents = TorchContents::read(zip, *job_);
    if (contents.file.tail) {
        throw unsupported(zip.file->path(),
                          "further bytes follow what torch loads, and a new file would lose them");
    }
    const std::map<std::string, Blob> storages = contents.file.storages;
    TorchBuilder builder(std::move(contents.file), std::move(contents.shared));
    for (const auto& [key, storage] : storages) {
        if (patches_.touch(storage.bytes)) {
            builder.replace_storage(key, patches_.applied_to(storage));
        }
    }
    for (const auto& [name, count] : counts ? new_counts(contents.counters) : Counters()) {
        const Id value = builder.pickle().add(static_cast<std::int64_t>(count));
        builder.edits().slot(contents.counter_routes.at(name)) = value;
    }
    if (counts && resolved_->strips_optimizer) {
        erase_optimizer(builder.edits());
    }
    return std::move(builder).finish();
}

void RankEdit::apply_to(std::span<NewFile> copies) {
    const RankOrigin& origin = rank_origin_of(*resolved_);
    for (NewFile& copy : copies) {
        job_->throw_if_cancelled();
        if (std::optional<NewFile> file =
                copy.original ? rewritten(Extent::whole(copy.original),
                                          origin.counting_files.contains(copy.original->path()))
                              : std::nullopt) {
            file->name = copy.name;
            file->source = copy.original->path();
            copy = *std::move(file);
        }
    }
}

std::string_view RankFormat::format_for(const Edits& edits, const std::string& out) const {
    const bool keeps_layout = edits.dropped.empty() && !edits.selected && !edits.cast &&
                              edits.renames.empty() && !edits.shards &&
                              (!edits.strips_optimizer || can_leave_out_optimizer());
    if (ends_with_any(out, {".pt", ".pth", ".bin"})) {
        return kTorchInfo.id;
    }
    return is_named_safetensors(out) || (!keeps_layout && (!out.empty() || edits.strips_optimizer))
               ? kSafetensorsInfo.id
               : info().id;
}

OutputFiles RankFormat::lay_out(const Storage& storage, const ResolvedEdit& resolved, const std::string& path,
                                JobContext& job) const {
    require_same_layout(resolved, info(), can_leave_out_optimizer());
    require_ties_kept(resolved, job.quiet());
    OutputFiles output;
    output.path = base_name(path);
    output.files = copies_of_save(storage, resolved, output);
    output.keeps_replicas = true;
    require_gathered_known(rank_origin_of(resolved), resolved, output);
    RankEdit edit(resolved, output, job.quiet());
    rewrite(edit, output);
    if (resolved.strips_optimizer && !resolved.base->resuming_without_masters.empty()) {
        output.warnings.push_back(resolved.base->resuming_without_masters);
    }
    put_into(output.path, output.files);
    output.commit_marker = output.files.back().name;
    return output;
}

}  // namespace ckptscope::pytorch
