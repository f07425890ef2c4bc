#include "core/model/edit/plan_summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/base/text.h"

namespace ckptscope {

namespace {

std::string_view verb_of(const Step& step) {
    switch (step.action) {
        case Step::Action::Write:
            return step.files.size() == 1 && step.files[0].name == step.name && step.files[0].original
                       ? "Copy"
                       : "Write";
        case Step::Action::Return: return "Put back";
        case Step::Action::Spare: return "Link";
        case Step::Action::Point: return step.after ? "Update" : "Remove";
        case Step::Action::Trash: return "Trash";
        case Step::Action::SetAside: return "Set aside";
        case Step::Action::Delete: return "Delete";
    }
    return {};
}

/// `m.data-00003-of-00008` as `m.data-*-of-00008`.
std::string without_shard_number(std::string name) {
    const std::size_t of = name.rfind("-of-");
    const std::size_t dash =
        of == std::string::npos || of == 0 ? of : name.find_last_not_of("0123456789", of - 1);
    return dash < of ? name.replace(dash + 1, of - dash - 1, "*") : name;
}

std::uint64_t files_written(const Step& step) {
    return static_cast<std::uint64_t>(std::ranges::count_if(
        step.files, [](const NewFile& file) { return !file.former || !file.former->is_folder; }));
}

std::string space_text_of(const Plan& plan) {
    std::vector<std::string> sentences;
    if (plan.bytes_streamed > 0) {
        sentences.push_back(
            fmt::format("Streams about {} over the network.", byte_text(plan.bytes_streamed)));
    }
    if (plan.bytes_needed() > 0) {
        const std::string needed = (plan.bytes_packed ? "about " : "") + byte_text(plan.bytes_needed());
        sentences.push_back(plan.space.total == 0
                                ? fmt::format("Needs {}.", needed)
                                : fmt::format("Needs {} of {} free.", needed, byte_text(plan.space.free)));
    }
    if (plan.is_permanent()) {
        sentences.push_back(
            fmt::format("Frees {} at once, and cannot be undone.", byte_text(plan.bytes_freed())));
    }
    if (const std::uint64_t linked = plan.bytes_of(Step::Action::Delete) - plan.bytes_freed(); linked > 0) {
        sentences.push_back(
            fmt::format("{} stays on the disk, since it has other hard links.", byte_text(linked)));
    }
    if (plan.takes_saves_away() && plan.bytes_of(Step::Action::Trash) > 0) {
        sentences.push_back(fmt::format("{} goes to the trash, and is freed only when that is emptied.",
                                        byte_text(plan.bytes_of(Step::Action::Trash))));
    }
    if (plan.bytes_of(Step::Action::SetAside) > 0) {
        sentences.push_back(fmt::format("{} is set aside. Emptying the trash does not delete it.",
                                        byte_text(plan.bytes_of(Step::Action::SetAside))));
    }
    return fmt::to_string(fmt::join(sentences, " "));
}

std::vector<StepLine> lines_of(const Plan& plan) {
    std::vector<StepLine> lines;
    std::map<std::pair<Step::Action, std::string>, std::size_t> places;
    for (const Step& step : plan.steps) {
        std::string pattern = without_shard_number(step.name);
        const auto [place, is_new] = places.try_emplace({step.action, pattern}, lines.size());
        if (is_new || step.action == Step::Action::Point) {
            place->second = lines.size();
            lines.push_back({.verb = verb_of(step), .name = step.name, .remark = step.reason});
        } else {
            lines[place->second].name = std::move(pattern);
        }
        lines[place->second].bytes += step.bytes;
        const std::uint64_t staying = step.leaves() ? stamp_of_kept(plan.kept, step.name).files : 0;
        lines[place->second].files +=
            std::max<std::uint64_t>({1, files_written(step), step.stamp.files - staying});
    }
    for (StepLine& line : lines) {
        std::string& remark = line.remark;
        if (line.files > 1) {
            remark = fmt::format("{}{}{}", count_of(line.files, "file"), remark.empty() ? "" : ", ", remark);
        }
    }
    return lines;
}

}  // namespace

PlanSummary PlanSummary::of(const Plan& plan) {
    PlanSummary summary{PlanHeader(plan)};
    std::ranges::transform(plan.steps, std::back_inserter(summary.steps), [](const Step& step) {
        return Entry{.action = step.action, .name = step.name, .save = step.save, .bytes = step.bytes};
    });
    summary.lines = lines_of(plan);
    summary.space_text = space_text_of(plan);
    summary.bytes_needed = plan.bytes_needed();
    summary.bytes_freed = plan.bytes_freed();
    summary.is_empty = plan.is_empty();
    summary.is_permanent = plan.is_permanent();
    summary.takes_saves_away = plan.takes_saves_away();
    summary.prerequisite =
        plan.prerequisite ? std::make_shared<const PlanSummary>(of(*plan.prerequisite)) : nullptr;
    return summary;
}

std::uint64_t PlanSummary::bytes_of(Step::Action action) const {
    std::uint64_t bytes = 0;
    for (const Entry& step : steps) {
        bytes += step.action == action ? step.bytes : 0;
    }
    return bytes;
}

}  // namespace ckptscope
