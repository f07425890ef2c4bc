#include "ui/widgets/save_list.h"

#include <algorithm>
#include <map>

#include "core/base/path.h"
#include "ui/session/scan_results.h"
#include "ui/session/session.h"

namespace ckptscope::ui {

namespace {

/// Names and marks the saves of one run.
class RunNaming {
public:
    RunNaming(const Session& session, const OpenItem& item)
        : run_(&item.run.value()), diagnosis_(session.scans().diagnosis(item.path)) {
        for (const Save& save : run_->saves) {
            ++label_counts_[save.label];
        }
    }

    /// "step 8,000", or the save's name if its step would not tell it from the others.
    QString text(const Save& save, bool starts_line) const {
        const auto count = label_counts_.find(save.label);
        const std::optional<std::uint64_t> step = parse_number<std::uint64_t>(save.label);
        if (!step || save.is_increment() || (count != label_counts_.end() && count->second > 1)) {
            return qstr(save.name);
        }
        const QString text = qformat("%1 %2", run_->unit, *step);
        return starts_line ? capitalised(text) : text;
    }

    SaveStatus status(const Save& save) const {
        SaveStatus status = SaveStatus::of(save, diagnosis_.get());
        if (status.tone == Tone::Muted && save.has_not_finite) {
            status = {.word = "NaN", .icon = Icon::NotFinite, .tone = Tone::NotFinite};
        } else if (status.tone == Tone::Muted && save.is_best) {
            status = {.word = "best", .tone = Tone::Plain, .reason = qstr(save.keep_reason)};
        } else if (status.word.isEmpty() && save.is_increment()) {
            status.word = "increment";
        }
        return status;
    }

    /// The diagnosis goes by name, and may mean a newer save of the same name.
    static SaveStatus status(const ShelvedSave& save) {
        const SaveStatus own = SaveStatus::of(save);
        return own.tone == Tone::Warning ? own
                                         : SaveStatus{.word = qstr(name_of(save.shelf)), .icon = Icon::Ring};
    }

private:
    const Run* run_;
    std::shared_ptr<const Diagnosis> diagnosis_;
    std::map<std::string_view, std::size_t> label_counts_;
};

void add_saves_of(const Session& session, const OpenItem& item, std::vector<ListedSave>& list) {
    const RunNaming naming(session, item);
    const auto add = [&](const auto& save) {
        if (save.state == SaveState::Complete) {
            list.push_back(
                {{save.path, save.name}, qstr(item.title), naming.text(save, true), naming.status(save)});
        }
    };
    for (const Save* save : item.saves()) {
        add(*save);
    }
    std::ranges::for_each(item.run.value().shelved, add);
}

}  // namespace

SaveTitle title_of_save(const Session& session, const CheckpointName& save) {
    for (const std::unique_ptr<OpenItem>& item : session.items()) {
        if (!item->run) {
            if (item->path == save.path) {
                return {.text = qstr(item->title)};
            }
            continue;
        }
        const auto title = [&](const auto& found) -> SaveTitle {
            const RunNaming naming(session, *item);
            return {item.get() == session.item() ? naming.text(found, true)
                                                 : qformat("%1, %2", item->title, naming.text(found, false)),
                    naming.status(found).word};
        };
        const Run& run = *item->run;
        if (const auto found = std::ranges::find(run.saves, save.path, &Save::path);
            found != run.saves.end()) {
            return title(*found);
        }
        if (const Save* increment = run.find_increment(save.path)) {
            return title(*increment);
        }
        if (const auto found = std::ranges::find(run.shelved, save.path, &Save::path);
            found != run.shelved.end()) {
            return title(*found);
        }
    }
    return {.text = qstr(save.name)};
}

std::vector<ListedSave> list_saves(const Session& session) {
    std::vector<ListedSave> list;
    if (session.run() != nullptr) {
        add_saves_of(session, *session.item(), list);
    }
    for (const std::unique_ptr<OpenItem>& item : session.items()) {
        if (item->run && item.get() != session.item()) {
            add_saves_of(session, *item, list);
        }
    }
    for (const std::unique_ptr<OpenItem>& item : session.items()) {
        if (!item->run && !item->is_graph) {
            list.push_back(
                {.checkpoint = {item->path, std::string(base_name(item->title))}, .text = qstr(item->title)});
        }
    }
    return list;
}

}  // namespace ckptscope::ui
