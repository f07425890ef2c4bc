#include "core/formats/pytorch/fsdp/ranks_format.h"

#include "core/base/path.h"
#include "core/formats/pytorch/fsdp/rank_files.h"
#include "core/model/checkpoint/grouping.h"
#include "core/model/checkpoint/parts.h"

namespace ckptscope::pytorch::fsdp {

namespace {

/// Gives the whole save the groups, pools and ties that each part has by itself.
void adopt_roles(Checkpoint& whole) {
    whole.tied_apart.clear();
    for (const SavePart& part : whole.parts) {
        const auto renumber = [&](std::size_t& index) {
            index = whole.index_of(part.prefix() + part.checkpoint->variables[index].name).value();
        };
        for (Group group : part.checkpoint->groups) {
            renumber(group.head);
            std::ranges::for_each(group.members, renumber, &Group::Member::variable);
            add_to_group(whole, group.head, group.members);
        }
        for (StatePool pool : part.checkpoint->pools) {
            std::ranges::for_each(pool.weights, renumber);
            for (StatePool::State& state : pool.states) {
                std::ranges::for_each(state.slots, renumber, &Group::Member::variable);
            }
            whole.pools.push_back(std::move(pool));
        }
        for (std::vector<std::string> names : part.checkpoint->tied_apart) {
            std::ranges::for_each(names, [&part](std::string& name) { name.insert(0, part.prefix()); });
            whole.tied_apart.push_back(std::move(names));
        }
    }
}

}  // namespace

std::optional<std::string> folder_of_ranks(const Storage& storage, const std::string& save) {
    const std::string actor = join_path(save, kActorName);
    const std::string& folder = storage.is_folder(actor) ? actor : save;
    return has_rank_files(storage, folder) ? std::optional(folder) : std::nullopt;
}

std::optional<std::string> RanksFormat::locate(const Storage& storage, const std::string& path) const {
    if (!storage.is_folder(path) || !folder_of_ranks(storage, path)) {
        return std::nullopt;
    }
    return base_name(path) == kActorName && base_name(parent_path(path)).starts_with("global_step_")
               ? parent_path(path)
               : path;
}

Checkpoint RanksFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    checkpoint.resuming_without_masters =
        "Without its optimizer state, verl resumes only if checkpoint.load_contents leaves the optimizer "
        "out.";
    RankSave save(storage, checkpoint, job);
    if (const std::string loader = join_path(path, "data.pt"); storage.is_file(loader)) {
        save.add_companions({{.path = loader, .position = {.contents = "data loader"}}});
    }
    read_rank_files(folder_of_ranks(storage, path).value_or(path), save);
    return checkpoint;
}

Checkpoint RanksFormat::with_parts(const Storage& storage, Checkpoint main, JobContext& job) const {
    const std::string critic = join_path(main.path, kCriticName);
    if (!storage.is_folder(critic)) {
        return main;
    }
    SavePart part = open_part(std::string(kCriticName), SavePart::Role::Model, critic,
                              [&] { return open(storage, critic, job.quiet()); });
    part.is_named_by_a_trainer = true;
    Checkpoint whole = joined(std::move(main), {std::move(part)});
    adopt_roles(whole);
    return whole;
}

}  // namespace ckptscope::pytorch::fsdp
