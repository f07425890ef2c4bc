#include "core/formats/pytorch/ranks/gathered_weights.h"

#include "core/base/path.h"
#include "core/formats/pytorch/weights_format.h"
#include "core/model/checkpoint/lora_names.h"

namespace ckptscope::pytorch {

namespace {

void attach_gathered(const Checkpoint& gathered, Checkpoint& save, RankOrigin& origin) {
    std::map<std::string, Variable*> by_name;
    for (Variable& variable : save.variables) {
        const std::optional<std::string> as_saved = base_name(origin.gathered).starts_with("adapter_model")
                                                        ? without_adapter_name().apply(variable.name)
                                                        : std::nullopt;
        by_name.emplace(as_saved.value_or(variable.name), &variable);
    }
    for (const Variable& copy : gathered.variables) {
        const auto weight = by_name.find(copy.name);
        const bool is_known =
            copy.count() == 0 || (weight != by_name.end() && add_working_copy(*weight->second, copy));
        origin.has_unknown_gathered = origin.has_unknown_gathered || !is_known;
    }
}

}  // namespace

bool add_working_copy(Variable& weight, const Variable& copy) {
    const bool are_floats =
        kind_of(weight.dtype) == DTypeKind::Float && kind_of(copy.dtype) == DTypeKind::Float;
    if (weight.shape != copy.shape || (weight.dtype != copy.dtype && !are_floats) ||
        copy.pieces.size() != 1) {
        return false;
    }
    const auto is_the_same = [&copy](const Variable& known) {
        return known.pieces[0].source == copy.pieces[0].source;
    };
    if (std::ranges::none_of(weight.working_copies, is_the_same)) {
        weight.working_copies.push_back(copy);
    }
    return true;
}

void add_gathered_weights(const Storage& storage, Checkpoint& save, RankOrigin& origin, JobContext& job) {
    const std::optional<std::string> path = weights_in(storage, origin.model_folder);
    const std::optional<Encoding> encoding = path ? encoding_of(storage, *path) : std::nullopt;
    if (!encoding) {
        return;
    }
    origin.gathered = *path;
    try {
        const Checkpoint gathered = WeightsFormat(*encoding).open(storage, *path, job);
        for (const FilePtr& shard : gathered.shards) {
            save.shards.push_back(shard);
            save.ranks.emplace(shard->path(),
                               RankPosition{.contents = "gathered weights", .is_gathered = true});
        }
        std::ranges::copy(gathered.checksums, std::back_inserter(save.checksums));
        if (const auto error = std::ranges::find_if(gathered.findings, &Finding::is_error);
            error != gathered.findings.end()) {
            throw Error(Error::Kind::Damaged, {.file = error->file, .cause = error->cause});
        }
        attach_gathered(gathered, save, origin);
    } catch (const Error& error) {
        save.findings.push_back(Finding::of(error));
        origin.has_unknown_gathered = true;
    }
}

void require_gathered_known(const RankOrigin& origin, const ResolvedEdit& resolved, OutputFiles& output) {
    const auto stays_there = [&](const ResolvedEdit::Item& item) {
        const Variable& old = resolved.base->variables[item.origin];
        return old.role == Role::Weight && !resolved.keeps_values(item) &&
               std::ranges::none_of(old.working_copies, [&origin](const Variable& copy) {
                   return parent_path(copy.pieces[0].source->extents().at(0).file->path()) ==
                          parent_path(origin.gathered);
               });
    };
    if (const auto item = std::ranges::find_if(resolved.items, stays_there);
        origin.has_unknown_gathered && item != resolved.items.end()) {
        output.hazards.push_back(
            {.file = origin.gathered,
             .variable = item->variable.name,
             .cause =
                 "these gathered weights have other names than the ranks', so they might keep the old values",
             .hint = "Resuming ignores the file."});
    }
}

}  // namespace ckptscope::pytorch
