#include "ui/overview/runs_reviews.h"

#include <QDateTime>
#include <QFile>

#include <algorithm>

#include "core/base/path.h"
#include "core/model/run/titles.h"
#include "ui/changes/permanence.h"
#include "ui/session/linked_saves.h"
#include "ui/session/run_status.h"
#include "ui/session/scan_results.h"
#include "ui/style/text.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {

namespace {

using PlanList = std::vector<const PlanSummary*>;

QString caution_for(const RunStatus& status) {
    return status.rank <= RunStatus::Rank::Unreadable ? status.text : QString();
}

RunToChange run_to_change(const Session& session, const std::string& path) {
    if (const OpenFolder* folder = session.folder_of(path)) {
        FolderRun run = *folder->find(path);
        run.is_checking = false;
        const QString linked =
            run.found.link_target.empty() ? QString() : qformat("it is a link to %1", run.found.link_target);
        return {.found = run.found,
                .title = run.title,
                .caution = run.needs_attention() ? caution_for(RunStatus::of(run)) : linked};
    }
    const OpenItem* item = session.find_item(path);
    if (item != nullptr && item->run) {
        return {
            .found = FoundRun::of(*item->run),
            .title = qstr(item->title),
            .caution = caution_for(RunStatus::of(*item->run, session.scans().diagnosis(path).get(), false))};
    }
    return {.found = {.path = path, .is_model = item != nullptr}, .title = qstr(title_of_path(path))};
}

/// With `is_for_all`, none starts unticked.
std::vector<RunToChange> runs_to_change(const Session& session, const std::vector<std::string>& paths,
                                        bool is_for_all) {
    std::vector<RunToChange> runs;
    for (const std::string& path : paths) {
        RunToChange& run = runs.emplace_back(run_to_change(session, path));
        run.caution = is_for_all ? QString() : run.caution;
    }
    return runs;
}

QString runs_in_title(const std::vector<RunToChange>& runs) {
    return runs.size() == 1 ? runs.front().title : qstr(count_of(runs.size(), "run"));
}

std::uint64_t sum_over(const PlanList& plans, const auto& amount_of) {
    std::uint64_t sum = 0;
    for (const PlanSummary* plan : plans) {
        sum += amount_of(*plan);
    }
    return sum;
}

/// Each plan has checked only that its own archive fits.
QString warning_of_room(const PlanList& plans) {
    const auto archive_of = [](const PlanSummary& plan) {
        return plan.prerequisite ? plan.prerequisite.get() : &plan;
    };
    const Space space = archive_of(*plans.front())->space;
    return space.holds(
               sum_over(plans, [&](const PlanSummary& plan) { return archive_of(plan)->bytes_needed; }))
               ? QString()
               : qformat(" Only %1 is free, so the last runs may be refused.", byte_text(space.free));
}

QString describe_pruning(const PlanList& plans) {
    const bool is_permanent = plans.front()->is_permanent;
    const std::uint64_t saves = sum_over(plans, [](const PlanSummary& plan) {
        return static_cast<std::uint64_t>(std::ranges::count(plan.verdicts, false, &Verdict::stays));
    });
    const std::uint64_t bytes = sum_over(plans, [](const PlanSummary& plan) {
        return plan.less_its_archive(plan.is_permanent ? plan.bytes_freed
                                                       : plan.bytes_of(Step::Action::Trash));
    });
    return qformat(is_permanent ? "Deletes %1 of %2 for good and frees %3. This cannot be undone."
                                : "Deletes %1 of %2, and frees %3 once the trash is emptied. You can undo.",
                   count_of(saves, "save"), count_of(plans.size(), "run"),
                   (plans.front()->prerequisite ? "about " : "") + byte_text(bytes)) +
           warning_of_room(plans);
}

/// Reads the values of a run that has not been checked, which its plan would mostly read anyway.
QString caution_for_pruning(const RunToChange& run, const Backend& backend, JobContext& job) {
    const RunSummary summary = backend.summarise(run.found, job);
    if (summary.is_training || summary.may_be_data) {
        return summary.is_training ? "it is training" : "its files may be data, and not saves";
    }
    const Diagnosis diagnosis = summary.diagnosis.is_complete
                                    ? summary.diagnosis
                                    : backend.check(run.found.path, job.quiet()).diagnosis;
    return caution_for(RunStatus::of(summary.run, &diagnosis, false));
}

/// Where the archives of many runs go: each beside its run, or all into one folder.
class ArchivePlace final : public QWidget {
public:
    /// Names a run's archive. It may be called on any thread.
    using Naming = std::function<std::string(const RunToChange&)>;

    explicit ArchivePlace(RunsDialog* dialog) {
        QPushButton* browse = side_button("Folder…");
        set_content(this, strip({folder_, browse}, QMargins()));
        connect(folder_, &QLineEdit::textChanged, dialog, &RunsDialog::replan);
        connect(browse, &QPushButton::clicked, this, [this] {
            choose_path(this, "Choose the folder for the archives", folder_->text(), QFileDialog::Directory,
                        [this](const QString& path) { folder_->setText(path); });
        });
    }

    Naming naming(const std::string& ending) const {
        return [folder = folder_->text().trimmed().isEmpty() ? "" : path_from(folder_->text()),
                ending = ending + std::string(kArchiveExtension)](const RunToChange& run) {
            return (folder.empty() ? run.found.path
                                   : join_path(folder, QString(run.title).replace('/', '-').toStdString())) +
                   ending;
        };
    }

private:
    TextField* folder_ = new TextField("Folder for the archives", "Beside each run");
};

}  // namespace

void review_pruning_of_runs(Session& session, const std::vector<std::string>& paths, KeepRule rule,
                            QWidget* parent) {
    std::vector<RunToChange> runs = runs_to_change(session, paths, false);
    std::erase_if(runs, [](const RunToChange& run) { return run.found.is_model; });
    if (runs.empty()) {
        session.report(bad_request("a model that is in no run has no saves to prune"));
        return;
    }
    const RunsDialog::Words words{.title = "Prune " + runs_in_title(runs),
                                  .summary =
                                      "Each run also keeps its pinned saves, the save that training resumes "
                                      "from, and its last good save.",
                                  .verb = "Move to trash"};
    auto* dialog = new RunsDialog(session, words, std::move(runs), parent);
    auto* last = new NumberField("Keep last", "–", 52);
    last->setText(QString::number(rule.last));
    QCheckBox* best =
        check_box("and the best save", "By the metric that the Overview shows for each run, if it logs one");
    best->setChecked(rule.keeps_best);
    Segments* permanence = permanence_for(dialog);
    QCheckBox* archives =
        check_box("Archive first", "Nothing is deleted until a run's archive is on disk and verified");
    auto* place = new ArchivePlace(dialog);
    place->setEnabled(false);
    QObject::connect(last, &QLineEdit::textChanged, dialog, &RunsDialog::replan);
    QObject::connect(best, &QCheckBox::toggled, dialog, &RunsDialog::replan);
    QObject::connect(archives, &QCheckBox::toggled, dialog, &RunsDialog::replan);
    QObject::connect(archives, &QCheckBox::toggled, place, &QWidget::setEnabled);
    const std::string today = QDateTime::currentDateTime().toString("-yyyyMMdd-HHmmss").toStdString();
    const auto make_requests = [=, &session]() -> RunsDialog::RequestFor {
        if (last->number().value_or(0) == 0) {
            throw bad_request("each run must keep 1 save or more");
        }
        return [chosen = KeepRule{.last = last->number().value_or(1), .keeps_best = best->isChecked()},
                is_permanent = permanence->current() == 1,
                archive_for = archives->isChecked() ? place->naming(today) : nullptr,
                searches = searches_around(session, paths)](const RunToChange& run, const Backend& backend,
                                                            JobContext& job) {
            const RunSummary summary = backend.summarise(run.found, job);
            RetentionRules rules = chosen.for_run(summary);
            rules.named = linked_saves(searches, summary.run);
            return request::Prune{run.found.path,
                                  {.rules = std::move(rules), .is_permanent = is_permanent},
                                  archive_for ? std::optional(archive_for(run)) : std::nullopt};
        };
    };
    QWidget* choices =
        strip({heading("Keep"), caption("the newest"), last, best,
               strip({heading("Delete the rest")}, QMargins(16, 0, 0, 0)), permanence, archives, place},
              10, 10);
    qobject_cast<QBoxLayout*>(choices->layout())->setStretchFactor(place, 1);
    dialog->set_screening(caution_for_pruning);
    QObject::connect(dialog, &QDialog::finished, &session, [&session, paths] {
        for (const std::string& path : paths) {  // They may have been checked meanwhile.
            if (OpenFolder* folder = session.folder_of(path);
                folder != nullptr && !folder->find(path)->is_checked()) {
                folder->refresh(path);
            }
        }
    });
    dialog->present(choices, make_requests, describe_pruning);
}

void review_archiving_of_runs(Session& session, const std::vector<std::string>& paths, QWidget* parent) {
    std::vector<RunToChange> runs = runs_to_change(session, paths, true);
    for (RunToChange& run : runs) {
        run.caution = run.found.is_archive() ? "it is an archive" : "";
    }
    const RunsDialog::Words words{.title = "Archive " + runs_in_title(runs),
                                  .summary =
                                      "Each run gets an archive of every file in its folder, which opens "
                                      "like the run. The originals stay.",
                                  .verb = "Write the archives"};
    auto* dialog = new RunsDialog(session, words, std::move(runs), parent);
    auto* place = new ArchivePlace(dialog);
    dialog->present(
        strip({heading("Write to"), place}, 10, 10),
        [place]() -> RunsDialog::RequestFor {
            return [archive_for = place->naming("")](const RunToChange& run, const Backend& /*backend*/,
                                                     JobContext& /*job*/) {
                return request::Pack{{run.found.path}, archive_for(run)};
            };
        },
        [](const PlanList& plans) {
            return qformat("Packs %1 into %2 of about %3. Nothing is replaced.",
                           byte_text(sum_over(
                               plans, [](const PlanSummary& plan) { return plan.bytes_packed.value_or(0); })),
                           count_of(plans.size(), "archive"),
                           byte_text(sum_over(plans, std::mem_fn(&PlanSummary::bytes_needed)))) +
                   warning_of_room(plans);
        });
}

void review_emptying_of_runs(Session& session, const std::vector<std::string>& paths, QWidget* parent) {
    std::vector<RunToChange> runs = runs_to_change(session, paths, true);
    const RunsDialog::Words words{.title = "Empty the trash of " + runs_in_title(runs),
                                  .summary = "Saves that are set aside or pinned are never touched.",
                                  .verb = "Empty the trash"};
    (new RunsDialog(session, words, std::move(runs), parent))
        ->present(
            nullptr,
            []() -> RunsDialog::RequestFor {
                return [](const RunToChange& run, const Backend& /*backend*/, JobContext& /*job*/) {
                    return request::EmptyTrash{run.found.path};
                };
            },
            [](const PlanList& plans) {
                return qformat("Frees %1. This cannot be undone.",
                               byte_text(sum_over(plans, std::mem_fn(&PlanSummary::bytes_freed))));
            });
}

void review_undo_in_runs(Session& session, const std::vector<ChangeName>& changes, QWidget* parent) {
    std::vector<RunToChange> runs;
    for (const auto& [folder, number] : changes) {
        runs.emplace_back(runs_to_change(session, {folder}, true).front()).change = number;
    }
    const RunsDialog::Words words{.title = "Undo the change in " + runs_in_title(runs),
                                  .summary = "Untick the runs that should stay as they are now.",
                                  .verb = "Undo it"};
    (new RunsDialog(session, words, std::move(runs), parent))
        ->present(
            nullptr,
            []() -> RunsDialog::RequestFor {
                return [](const RunToChange& run, const Backend& /*backend*/, JobContext& /*job*/) {
                    return request::Undo{run.found.path, {.change = run.change}};
                };
            },
            [](const PlanList& plans) {
                return qformat(
                    "Puts back %1 in %2.",
                    byte_text(sum_over(
                        plans, [](const PlanSummary& plan) { return plan.bytes_of(Step::Action::Return); })),
                    count_of(plans.size(), "run"));
            });
}

}  // namespace ckptscope::ui
