#include "core/edit/resolve/adapter_edits.h"

#include <fmt/format.h>

#include <numeric>

#include "core/analysis/adapters/lora_config.h"
#include "core/analysis/adapters/merging.h"
#include "core/analysis/values/statistics.h"
#include "core/model/checkpoint/lora_names.h"
#include "core/model/checkpoint/parts.h"
#include "core/model/source/computed_sources.h"

namespace ckptscope {

namespace {

void require_finite_adapter(const Checkpoint& adapter, const Cache& cache, JobContext& job) {
    std::vector<std::size_t> all(adapter.variables.size());
    std::iota(all.begin(), all.end(), std::size_t{0});
    measure(adapter, all, 0, cache, job, [&adapter](const std::vector<VariableStatistics>& batch) {
        for (const auto& [index, outcome] : batch) {
            if (value_of(outcome).not_finite() > 0) {
                throw bad_request_for(adapter.path, "it holds NaN or Inf, and so would the merged model",
                                      Hint(Remedy::ShowDrift, "shows which saves are clean"))
                    .in_variable(adapter.variables[index].name);
            }
        }
    });
}

/// A trainer would resume from a weight's float32 master, and lose the merge.
void follow_with_copies(const Checkpoint& base, Merge& merge) {
    for (const Group& group : base.groups) {
        const auto head = merge.variables.find(base.variables[group.head].name);
        for (const Group::Member& member : group.members) {
            if (head == merge.variables.end() || member.kind != Group::Kind::Copy) {
                continue;
            }
            Variable copy = base.variables[member.variable];
            const auto values = std::make_shared<const Blend>(
                Blend{copy.shape == head->second.shape ? head->second : reshaped(head->second, copy.shape)});
            for (Piece& piece : copy.pieces) {
                piece = {.box = piece.box, .source = blend_source(values, piece.box)};
            }
            merge.variables.try_emplace(copy.name, copy);
        }
    }
}

}  // namespace

void merge_adapter(const OpenDraft& draft, bool force, ResolvedEdit& resolved, const Cache& cache,
                   Remarks& remarks, JobContext& job) {
    if (!draft.adapter) {
        return;
    }
    if (!draft.restorations.empty() || !draft.averaged.empty()) {
        throw bad_request("an adapter cannot be merged in the same change as a restore or a mean",
                          "Write one result first, then make the other from it.");
    }
    const Checkpoint& adapter = main_part(**draft.adapter);
    Merge merge = merge_of(main_part(*draft.base), adapter);
    if (merge.obstacle && (!force || merge.obstacle->kind() != Error::Kind::NeedsForce)) {
        merge.obstacle->raise();
    }
    if (!draft.base->unplaced_masters.empty() && !draft.strips_optimizer) {
        throw unsupported(
            draft.base->path,
            fmt::format("a trainer resumes from the float32 master in {}, which would not be merged",
                        draft.base->unplaced_masters[0]),
            Hint(Remedy::StripOptimizer, "writes the weights alone"));
    }
    require_finite_adapter(adapter, cache, job.quiet());
    const std::size_t replaced = merge.variables.size() - std::min(merge.sums, merge.variables.size());
    remarks.notes.push_back(fmt::format(
        "The LoRA adapter {} is merged into {}{}.{}", adapter.name, count_of(merge.sums, "weight"),
        replaced > 0 ? ", and changes " + count_of(replaced, "other variable") : "",
        merge.base_model.empty() ? "" : fmt::format(" It was trained on {}.", merge.base_model)));
    follow_with_copies(*draft.base, merge);
    for (ResolvedEdit::Item& item : resolved.items) {
        if (const auto merged = merge.variables.find(item.variable.name); merged != merge.variables.end()) {
            item.variable.pieces = merged->second.pieces;
            item.stored = nullptr;
        }
    }
}

void refuse_other_scales(const OpenDraft& draft, std::vector<Match>& matches) {
    const std::optional<LoraConfig> own =
        matches.empty() ? std::nullopt : LoraConfig::of(main_part(*draft.base));
    if (!own) {
        return;
    }
    std::vector<std::optional<LoraConfig>> configs;
    std::ranges::transform(draft.restorations, std::back_inserter(configs), [](const OpenRestoration& each) {
        return LoraConfig::of(main_part(*each.source));
    });
    for (Match& match : matches) {
        const std::optional<LoraConfig>& other = configs[match.restoration];
        if (!other || !match.reads_source() || !match.slot.empty()) {
            continue;
        }
        const Checkpoint& source = *draft.restorations[match.restoration].source;
        const auto to = LoraName::parse(without_peft_prefix(draft.base->variables[match.target].name));
        const auto from = LoraName::parse(without_peft_prefix(source.variables[*match.source].name));
        if (to && from && own->scale_of(to->module) != other->scale_of(from->module)) {
            match.refuse(
                Match::Fit::Mismatch,
                fmt::format("its LoRA scale is {:.6g} in {}, and {:.6g} in {}", own->scale_of(to->module),
                            draft.base->name, other->scale_of(from->module), source.name),
                "A and B would have another effect there. Compare r, lora_alpha and use_rslora in the "
                "two adapter_config.json.");
        } else if (to && own->uses_dora != other->uses_dora) {
            match.refuse(Match::Fit::Mismatch,
                         fmt::format("only {} uses DoRA", own->uses_dora ? draft.base->name : source.name));
        }
    }
}

}  // namespace ckptscope
