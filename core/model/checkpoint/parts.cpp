#include "core/model/checkpoint/parts.h"

#include <fmt/format.h>

#include <array>

#include "core/base/path.h"

namespace ckptscope {
namespace {

void add_variables(Checkpoint& whole, const SavePart& part, std::uint32_t number) {
    const Checkpoint& main = *whole.parts.front().checkpoint;
    for (Variable variable : part.checkpoint->variables) {
        variable.name.insert(0, part.prefix());
        if (main.index_of(variable.name)) {
            whole.findings.push_back(Finding::unread({.file = part.checkpoint->path,
                                                      .variable = variable.name,
                                                      .cause = "a weight has the same name, and hides it"}));
            continue;
        }
        variable.friendly_name.clear();
        variable.part = number;
        variable.counts_as_parameters = variable.counts_as_parameters && part.role == SavePart::Role::Model;
        if (part.role == SavePart::Role::TrainerState) {
            variable.role = Role::Bookkeeping;
        } else if (part.role == SavePart::Role::Optimizer && variable.role == Role::Weight) {
            variable.role = Role::OptimizerState;
        }
        whole.variables.push_back(std::move(variable));
    }
}

void add_files(Checkpoint& whole, const SavePart& part) {
    const Checkpoint& own = *part.checkpoint;
    std::ranges::copy(own.shards, std::back_inserter(whole.shards));
    whole.ranks.insert(own.ranks.begin(), own.ranks.end());
    std::ranges::copy(own.padded, std::back_inserter(whole.padded));
    std::ranges::copy(own.checksums, std::back_inserter(whole.checksums));
    std::ranges::copy(own.file_checksums, std::back_inserter(whole.file_checksums));
    std::ranges::copy(own.unlisted, std::back_inserter(whole.unlisted));
    whole.format.has_checksums = whole.format.has_checksums && own.format.has_checksums;
    for (Finding finding : own.findings) {
        finding.variable.insert(0, finding.variable.empty() ? "" : part.prefix());
        whole.findings.push_back(std::move(finding));
    }
}

}  // namespace

std::string_view name_of(SavePart::Role role) {
    constexpr std::array<std::string_view, 6> kNames = {"weights", "model",     "average",
                                                        "copy",    "optimizer", "trainer_state"};
    return kNames.at(static_cast<std::size_t>(role));
}

SavePart open_part(std::string name, SavePart::Role role, const std::string& path,
                   const std::function<Checkpoint()>& open) {
    Checkpoint checkpoint{.path = path, .name = std::string(base_name(path))};
    try {
        checkpoint = open();
    } catch (const Error& error) {
        checkpoint.findings = {Finding::of(error)};
    }
    return {.name = std::move(name),
            .role = role,
            .checkpoint = std::make_shared<const Checkpoint>(std::move(checkpoint))};
}

Checkpoint joined(Checkpoint main, std::vector<SavePart> others) {
    Checkpoint whole = main;
    whole.groups.clear();
    whole.pools.clear();
    whole.parts = {{.checkpoint = std::make_shared<const Checkpoint>(std::move(main))}};
    for (SavePart& part : others) {
        add_variables(whole, part, static_cast<std::uint32_t>(whole.parts.size()));
        add_files(whole, part);
        whole.parts.push_back(std::move(part));
    }
    std::ranges::sort(whole.variables, {}, &Variable::name);
    for (std::optional<std::size_t>* index : {&whole.step_counter, &whole.save_counter, &whole.manifest}) {
        *index = *index ? whole.index_of(main_part(whole).variables[**index].name) : std::nullopt;
    }
    return whole;
}

const Checkpoint& main_part(const Checkpoint& save) {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): either result lives as long as `save`
    return save.parts.empty() ? save : *save.parts.front().checkpoint;
}

CheckpointPtr main_part(const CheckpointPtr& save) {
    return save->parts.empty() ? save : save->parts.front().checkpoint;
}

SavePart::Role role_of_part(const Checkpoint& save, const Variable& variable) {
    return variable.part == 0 ? SavePart::Role::Weights : save.parts.at(variable.part).role;
}

std::string_view name_in_part(const Checkpoint& save, const Variable& variable) {
    return std::string_view(variable.name)
        .substr(variable.part == 0 ? 0 : save.parts.at(variable.part).name.size() + 1);
}

std::vector<std::string> other_parts_of(const Checkpoint& save) {
    std::vector<std::string> names;
    for (const SavePart& part : save.parts) {
        if (!part.name.empty()) {
            names.push_back(part.file());
        }
    }
    return names;
}

Findings parts_lost_since(const Checkpoint& earlier, const Checkpoint& save) {
    Findings findings;
    for (const SavePart& part : earlier.parts) {
        if (part.role == SavePart::Role::Weights ||
            std::ranges::count(save.parts, part.name, &SavePart::name) > 0) {
            continue;
        }
        // The file may have been renamed, and a save with no optimizer at all may have been stripped on
        // purpose.
        const auto left = std::ranges::count(save.parts, part.role, &SavePart::role);
        const bool is_needed =
            part.is_named_by_a_trainer &&
            left < std::ranges::count(earlier.parts, part.role, &SavePart::role) &&
            (part.role == SavePart::Role::Model || (part.role == SavePart::Role::Optimizer && left > 0));
        Problem problem{.file = save.path,
                        .cause = fmt::format("it has no {}, though {} has", part.name, earlier.name)};
        findings.push_back(is_needed ? Finding::error(std::move(problem))
                                     : Finding::warning(std::move(problem)));
    }
    return findings;
}

}  // namespace ckptscope
