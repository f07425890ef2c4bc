#include "core/model/edit/plan.h"

#include <fmt/format.h>

#include <map>

namespace ckptscope {
namespace {

using Action = Step::Action;

std::string_view verb_of(const Step& step) {
    switch (step.action) {
        case Action::Write:
            return step.files.size() == 1 && step.files[0].name == step.name && step.files[0].original
                       ? "Copy"
                       : "Write";
        case Action::Return: return "Put back";
        case Action::Spare: return "Copy";
        case Action::Point: return step.after ? "Update" : "Remove";
        case Action::Trash: return "Trash";
        case Action::SetAside: return "Set aside";
        case Action::Delete: return "Delete";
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

}  // namespace

void Remarks::add(const Remarks& more) {
    std::ranges::copy(more.notes, std::back_inserter(notes));
    std::ranges::copy(more.warnings, std::back_inserter(warnings));
}

std::string_view name_of(Step::Action action) {
    constexpr std::array<std::string_view, 7> kNames = {"write", "return",    "spare", "point",
                                                        "trash", "set_aside", "delete"};
    return kNames.at(static_cast<std::size_t>(action));
}

std::uint64_t Plan::bytes_of(Step::Action action) const {
    std::uint64_t total = 0;
    for (const Step& step : steps) {
        total += step.action == action ? step.bytes : 0;
    }
    return total;
}

std::uint64_t Plan::bytes_freed() const {
    std::uint64_t total = 0;
    for (const Step& step : steps) {
        total += step.action == Action::Delete ? step.bytes - std::min(step.bytes_linked, step.bytes) : 0;
    }
    return total;
}

bool Plan::is_permanent() const {
    return std::ranges::find(steps, Action::Delete, &Step::action) != steps.end();
}

bool Plan::takes_saves_away() const {
    return is_permanent() ||
           std::ranges::any_of(steps, [](const Step& step) { return step.leaves() && !step.save.empty(); });
}

std::string Plan::space_text() const {
    std::vector<std::string> sentences;
    if (bytes_needed() > 0) {
        const std::string needed = (bytes_packed ? "about " : "") + byte_text(bytes_needed());
        sentences.push_back(space.total == 0
                                ? fmt::format("Needs {}.", needed)
                                : fmt::format("Needs {} of {} free.", needed, byte_text(space.free)));
    }
    if (is_permanent()) {
        sentences.push_back(fmt::format("Frees {} at once, and cannot be undone.", byte_text(bytes_freed())));
    }
    if (const std::uint64_t linked = bytes_of(Action::Delete) - bytes_freed(); linked > 0) {
        sentences.push_back(
            fmt::format("{} stays on the disk, since it has other hard links.", byte_text(linked)));
    }
    if (takes_saves_away() && bytes_of(Action::Trash) > 0) {
        sentences.push_back(fmt::format("{} goes to the trash, and is freed only when that is emptied.",
                                        byte_text(bytes_of(Action::Trash))));
    }
    if (bytes_of(Action::SetAside) > 0) {
        sentences.push_back(fmt::format("{} is set aside, where emptying the trash never touches it.",
                                        byte_text(bytes_of(Action::SetAside))));
    }
    return fmt::to_string(fmt::join(sentences, " "));
}

std::vector<StepLine> lines_of(const Plan& plan) {
    std::vector<StepLine> lines;
    std::vector<std::uint64_t> file_counts;
    std::map<std::pair<Action, std::string>, std::size_t> places;
    for (const Step& step : plan.steps) {
        std::string pattern = without_shard_number(step.name);
        const auto [place, is_new] = places.try_emplace({step.action, pattern}, lines.size());
        if (is_new || step.action == Action::Point) {
            place->second = lines.size();
            lines.push_back({.verb = verb_of(step), .name = step.name, .remark = step.reason});
            file_counts.push_back(0);
        } else {
            lines[place->second].name = std::move(pattern);
        }
        lines[place->second].bytes += step.bytes;
        file_counts[place->second] += std::max<std::uint64_t>({1, files_written(step), step.stamp.files});
    }
    for (std::size_t index = 0; index < lines.size(); ++index) {
        std::string& remark = lines[index].remark;
        if (file_counts[index] > 1) {
            remark = fmt::format("{}{}{}", count_of(file_counts[index], "file"), remark.empty() ? "" : ", ",
                                 remark);
        }
    }
    return lines;
}

}  // namespace ckptscope
