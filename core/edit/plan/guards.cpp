#include "core/edit/plan/guards.h"

#include <fmt/format.h>

#include <thread>

#include "core/base/path.h"
#include "core/edit/live/listeners.h"

namespace ckptscope {
namespace {

using Survey = std::map<std::string, FileStamp>;
using namespace std::chrono_literals;

/// What a trainer writes to: its newest and its unfinished saves, and the run's own files down to
/// `runs/NAME/`.
Survey survey(const EditTarget& target) {
    constexpr std::ptrdiff_t kNewest = 3;
    const Folder& folder = target.folder();
    Survey found;
    std::set<std::string> of_saves;
    const auto add = [&](const std::string& name) {
        found.emplace(name, folder.stamp(name).value_or(FileStamp()));
    };
    const std::function<void(const std::string&, int)> add_logs_in = [&](const std::string& name, int depth) {
        constexpr std::size_t kMostEntries = 200;
        try {
            const std::vector<std::string> names = folder.names_in(name);
            for (const std::string& inner : names) {
                if (target.layout->is_run_file(inner)) {
                    add(join_path(name, inner));
                } else if (depth > 1 && names.size() <= kMostEntries) {
                    add_logs_in(join_path(name, inner), depth - 1);
                }
            }
        } catch (const Error&) {
            return;  // Somebody else's folder.
        }
    };
    for (const Save& save : target.run.saves) {
        of_saves.insert(save.files.begin(), save.files.end());
        if (save.state != SaveState::Complete || is_recent(save.time.value_or(Time())) ||
            &target.run.saves.back() - &save < kNewest) {
            std::ranges::for_each(save.files, add);
        }
    }
    for (const std::string& name :
         target.layout != nullptr ? folder.names_in({}) : std::vector<std::string>()) {
        if (of_saves.contains(name) || is_in_a_ledger(name)) {
            continue;
        }
        found.try_emplace(name);  // A new name may be the next save.
        if (target.layout->is_run_file(name)) {
            found[name] = folder.stamp(name).value_or(FileStamp());
        }
        add_logs_in(name, 2);
    }
    return found;
}

/// The entry that was written last, leaving out what ckptscope wrote.
std::optional<Survey::value_type> last_foreign_write(const EditTarget& target, Survey found) {
    std::vector<std::uint64_t> numbers = target.ledger.recorded();
    std::ranges::reverse(numbers);
    for (const std::uint64_t number : numbers) {
        JournalRecord change;
        try {
            change = target.ledger.read(number);
        } catch (const Error&) {
            continue;
        }
        if (!is_recent(change.time)) {
            break;
        }
        for (const Step& step : change.steps) {
            const auto entry = found.find(step.name);
            if (entry != found.end() &&
                (step.action == Step::Action::Point ? target.folder().read_text(step.name) == step.after
                                                    : step.arrives() && entry->second == step.stamp)) {
                found.erase(entry);
            } else if (const auto save = found.find(std::string(step.enclosing_save()));
                       save != found.end() && step.arrives() &&
                       save->second.modified == step.stamp.modified) {
                found.erase(save);
            }
        }
    }
    const auto last =
        std::ranges::max_element(found, {}, [](const auto& entry) { return entry.second.modified; });
    return last != found.end() && is_recent(last->second.modified) ? std::optional(*last) : std::nullopt;
}

std::optional<std::string> heartbeat_in(const EditTarget& target, const JobContext& job) {
    const std::vector<Listener> alive = Listeners(target.folder().storage(), target.run.folder).find(job);
    return alive.empty() ? std::nullopt : std::optional(alive.front().title + " is listening");
}

std::optional<std::string> program_writing(const EditTarget& target) {
    const std::string above =
        target.layout != nullptr ? target.layout->log_folder(target.run) : target.run.folder;
    for (const BusyFile& file : target.folder().writer().busy_files(above)) {
        const std::string& folder = is_within(file.path, target.run.folder) ? target.run.folder : above;
        const std::string_view name =
            std::string_view(file.path).substr(std::min(file.path.size(), folder.size() + 1));
        const auto holds_it = [name](const Save& save) {
            return std::ranges::any_of(save.files,
                                       [name](const std::string& entry) { return is_within(name, entry); });
        };
        if (!is_in_a_ledger(name) &&
            ((target.layout != nullptr && target.layout->is_run_file(base_name(name))) ||
             std::ranges::any_of(target.run.saves, holds_it))) {
            return fmt::format("{} has {} open for writing", file.program, name);
        }
    }
    return std::nullopt;
}

/// Until a little more than a second has passed since the last write.
std::optional<std::string> change_while_watching(const EditTarget& target, const JobContext& job) {
    const Survey before = survey(target);
    const std::optional<Survey::value_type> last = last_foreign_write(target, before);
    const Time end =
        std::min(last ? last->second.modified : Time(), std::chrono::system_clock::now()) + 1200ms;
    while (std::chrono::system_clock::now() < end) {
        job.throw_if_cancelled();
        std::this_thread::sleep_for(100ms);
        for (const auto& [name, stamp] : survey(target)) {
            if (const auto known = before.find(name); known == before.end() || known->second != stamp) {
                return name + " is being written";
            }
        }
    }
    return std::nullopt;
}

/// A save's folders and ranks open as runs too, and have pins of their own.
bool is_pinned_below(const EditTarget& target, const Save& save) {
    const Folder& folder = target.folder();
    const auto pins_in = [&folder](std::string_view name) {
        return Ledger(Folder(folder.storage(), folder / name)).pins();
    };
    return std::ranges::any_of(save.files, [&](const std::string& file) {
        return (folder.storage().is_folder(folder / file) && !pins_in(file).empty()) ||
               (!folder_of(file).empty() && pins_in(folder_of(file)).contains(std::string(base_name(file))));
    });
}

/// The pinned save of the folder above that this one is a part of, as a rank's file is.
std::optional<std::string> pinned_above(const EditTarget& target, const Save& save) {
    const Folder& folder = target.folder();
    const std::string above = parent_path(folder.storage().canonical(folder.path()));
    try {
        const std::set<std::string> pins = Ledger(Folder(folder.storage(), above)).pins();
        const Run run = pins.empty() || target.layout == nullptr || save.files.empty()
                            ? Run()
                            : target.layout->list(folder.storage(), above, *target.quiet_job).value_or(Run());
        for (const Save& whole : run.saves) {
            const std::string part =
                join_path(base_name(folder.storage().canonical(folder.path())), save.files[0]);
            if (pins.contains(whole.name) && std::ranges::count(whole.files, part) > 0) {
                return whole.path;
            }
        }
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Forbidden) {
            throw;
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<Problem> protection_of(const EditTarget& target, const Save& save) {
    if (save.is_pinned) {
        return Problem{.file = save.path, .cause = "it is pinned", .hint = "Unpin it first."};
    }
    if (is_pinned_below(target, save)) {
        return Problem{.file = save.path, .cause = "one of its files is pinned", .hint = "Unpin that first."};
    }
    if (const std::optional<std::string> whole = pinned_above(target, save)) {
        return Problem{.file = save.path,
                       .cause = fmt::format("it is a part of {}, which is pinned", *whole),
                       .hint = "Unpin that first."};
    }
    const auto is_fresh = [&target](const std::string& name) {
        return is_recent(target.folder().stamp(name).value_or(FileStamp()).modified);
    };
    if (save.state == SaveState::Incomplete && std::ranges::any_of(save.files, is_fresh)) {
        return Problem{.file = save.path,
                       .cause = "it is incomplete, and was written to in the last ten minutes",
                       .hint = "A trainer may be saving it now."};
    }
    return std::nullopt;
}

void warn_of_recent_writes(const EditTarget& target, Remarks& remarks) {
    if (const std::optional<Survey::value_type> last = last_foreign_write(target, survey(target))) {
        remarks.warnings.push_back(fmt::format(
            "{} was written in the last ten minutes, so a trainer may still be running.", last->first));
    }
}

void require_no_trainer(const EditTarget& target, bool force, Remarks& remarks, const JobContext& job) {
    std::optional<std::string> sign = heartbeat_in(target, job);
    sign = sign ? sign : program_writing(target);
    sign = sign || force ? sign : change_while_watching(target, job);
    if (!sign) {
        warn_of_recent_writes(target, remarks);
    } else if (force) {
        remarks.warnings.push_back(fmt::format(
            "A trainer is at work here: {}. It may overwrite or delete what this change leaves.", *sign));
    } else {
        throw needs_force(
            target.run.folder,
            fmt::format("a trainer is at work here ({}), and may overwrite or delete what this change leaves",
                        *sign),
            "Stop it first." + Hint(Remedy::Out, "writes the result elsewhere") +
                Hint(Remedy::Force, "goes ahead"));
    }
}

}  // namespace ckptscope
