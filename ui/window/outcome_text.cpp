#include "ui/window/outcome_text.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/path.h"
#include "core/model/run/titles.h"
#include "ui/session/open_folder.h"
#include "ui/session/session.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

/// A plan's title is an order, such as "Delete model-10".
QString in_the_past(const QString& title) {
    static const std::map<QString, QString> past = {
        {"Archive", "Archived"}, {"Delete", "Deleted"}, {"Empty", "Emptied"},    {"Extract", "Extracted"},
        {"Pin", "Pinned"},       {"Prune", "Pruned"},   {"Restore", "Restored"}, {"Resume", "Set to resume"},
        {"Save", "Saved"},       {"Undo:", "Undone:"},  {"Unpin", "Unpinned"}};
    const auto verb = past.find(title.section(' ', 0, 0));
    return verb != past.end() ? verb->second + title.mid(verb->first.size()) : "Done: " + title;
}

/// What plans did to files.
struct ChangeTotals {
    std::uint64_t saves_removed = 0;
    std::uint64_t trashed = 0;
    std::uint64_t set_aside = 0;
    std::uint64_t freed = 0;
    std::uint64_t losses = 0;
    bool is_permanent = false;
    /// Its size is an estimate.
    bool has_archive = false;

    void add(const PlanSummary& plan) {
        std::set<std::string_view> removed;
        for (const PlanSummary::Entry& step : plan.steps) {
            if (!step.save.empty() &&
                (step.action == Step::Action::Trash || step.action == Step::Action::Delete)) {
                removed.insert(step.save);
            }
        }
        saves_removed += removed.size();
        trashed += plan.takes_saves_away ? plan.bytes_of(Step::Action::Trash) : 0;
        set_aside += plan.bytes_of(Step::Action::SetAside);
        freed += plan.is_permanent ? plan.less_its_archive(plan.bytes_freed) : 0;
        has_archive = has_archive || plan.prerequisite;
        losses += plan.losses.size();
        is_permanent = is_permanent || plan.is_permanent;
    }

    /// Each of them names `place`.
    QStringList sentences(const QString& place) const {
        QStringList all;
        if (trashed > 0) {
            all << qformat("Moved %1 from %2 to the trash.", byte_text(trashed), place);
        }
        if (is_permanent) {
            all << qformat(has_archive ? "About %1 is freed in %2." : "%1 is freed in %2.", byte_text(freed),
                           place);
        }
        if (set_aside > 0) {
            all << qformat("%1 of %2 is set aside, and not deleted.", byte_text(set_aside), place);
        }
        return all;
    }

    /// A loss is a warning, so that its toast stays.
    Banner::Notice notice(QString headline, QStringList detail) const {
        if (losses > 0) {
            detail << qformat("The archive has lost all or part of %1.", count_of(losses, "file"));
        }
        return {losses > 0 ? Tone::Warning : Tone::Accent, std::move(headline), detail.join(' ')};
    }
};

QString headline_of(const std::vector<PlanSummary>& plans, const ChangeTotals& totals, const QString& runs) {
    const auto all = [&plans](auto is_so) { return std::ranges::all_of(plans, is_so); };
    if (all([](const PlanSummary& plan) { return plan.undoes.has_value(); })) {
        return "Undid the changes to " + runs;
    }
    if (all([](const PlanSummary& plan) { return plan.kind == PlanSummary::Kind::Purge; })) {
        return "Emptied the trash of " + runs;
    }
    if (all([](const PlanSummary& plan) {
            return plan.prerequisite || plan.title.starts_with("Archive ");
        })) {
        return totals.saves_removed > 0
                   ? qformat("Archived and deleted %1", count_of(totals.saves_removed, "save"))
                   : "Archived " + runs;
    }
    return totals.saves_removed > 0 ? qformat("Deleted %1", count_of(totals.saves_removed, "save"))
                                    : "Changed " + runs;
}

}  // namespace

QString run_title(const Session& session, const std::string& path) {
    const OpenItem* nearest = nullptr;
    for (const std::unique_ptr<OpenItem>& item : session.items()) {
        if ((path == item->path || is_within(path, item->path)) &&
            (nearest == nullptr || item->path.size() > nearest->path.size())) {
            nearest = item.get();
        }
    }
    if (const OpenFolder* folder = session.folder_of(path)) {
        return folder->find(path)->title;
    }
    return qstr(nearest != nullptr ? nearest->title : title_of_path(path));
}

Banner::Notice outcome_of(const PlanSummary& plan, const QString& run) {
    ChangeTotals totals;
    totals.add(plan);
    QString headline = in_the_past(qstr(plan.title));
    QStringList detail = totals.sentences(run);
    if (plan.kind == PlanSummary::Kind::Unrecorded) {
        detail << qformat("Wrote %1.", plan.written);
    } else if (plan.advice_repeats_title) {
        headline = qformat(totals.set_aside > 0 ? "Rolled back %1" : "Set where %1 resumes", run);
    } else if (detail.empty()) {
        headline += " in " + run;
    }
    if (plan.prerequisite) {
        detail << qformat("The archive is %1.", plan.prerequisite->written);
    }
    if (!plan.advice.empty()) {
        detail << qstr(plan.advice);
    }
    return totals.notice(headline, detail);
}

Banner::Notice outcome_of(const std::vector<PlanSummary>& plans) {
    ChangeTotals totals;
    std::set<std::string> archive_folders;
    for (const PlanSummary& plan : plans) {
        totals.add(plan);
        if (plan.prerequisite || plan.kind == PlanSummary::Kind::Unrecorded) {
            archive_folders.emplace(
                parent_path(plan.prerequisite ? plan.prerequisite->written : plan.written));
        }
    }
    const QString runs = qstr(count_of(plans.size(), "run"));
    QStringList detail = totals.sentences(runs);
    if (!archive_folders.empty()) {
        detail << qformat("The new files are in %1.",
                          listed(std::vector(archive_folders.begin(), archive_folders.end()), 2));
    }
    return totals.notice(headline_of(plans, totals, runs), detail);
}

}  // namespace ckptscope::ui
