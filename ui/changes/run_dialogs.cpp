#include <QRegularExpressionValidator>

#include "core/model/run/loss_curve.h"
#include "ui/changes/dialogs.h"
#include "ui/changes/permanence.h"
#include "ui/changes/save_picker.h"
#include "ui/session/changes.h"
#include "ui/session/linked_saves.h"
#include "ui/session/run_status.h"
#include "ui/session/session.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/disclosure.h"

namespace ckptscope::ui {
namespace {

/// The keep rules for pruning. A rule applies once its field has a number.
class RulesPane final : public QWidget {
public:
    RulesPane(const Session& session, PlanDialog* dialog) {
        for (const ScalarSeries& series : session.logged()) {
            metrics_.push_back(series.name);
            metric_->addItem(qstr(series.name));
        }
        hours_->setValidator(
            new QRegularExpressionValidator(QRegularExpression(R"([0-9]{0,9}(\.[0-9]{0,6})?)"), hours_));
        last_->setText("5");
        const std::optional<RunMetric> ranking = RunMetric::of(*session.run(), {.series = session.logged()});
        if (ranking && ranking->ranks_saves()) {  // The save that the sidebar marks as the best.
            best_->setText("1");
            metric_->setCurrentText(qstr(ranking->name));
            mode_->set_current(ranking->is_highest ? 1 : 0);
        } else if (const ScalarSeries* loss = find_loss(session.logged())) {
            metric_->setCurrentText(qstr(loss->name));
        }
        QWidget* by_metric =
            strip({caption("and the best"), best_, caption("by"), metric_, mode_}, QMargins());
        set_content(this,
                    strip({heading("Keep"), caption("the newest"), last_, by_metric, kStretch}, 10, 10));
        by_metric->setVisible(!metrics_.empty());
        rarer_ = strip({caption(qformat("Also keep each %1 divisible by", session.run()->unit)), every_,
                        caption("and the saves within"), hours_, caption("hours of the newest"), kStretch},
                       2, 2);
        for (QLineEdit* field : {last_, every_, hours_, best_}) {
            connect(field, &QLineEdit::textChanged, dialog, &PlanDialog::replan);
        }
        connect(metric_, &QComboBox::currentIndexChanged, dialog, &PlanDialog::replan);
        connect(mode_, &Segments::chosen, dialog, &PlanDialog::replan);
    }

    /// The rules that belong under "Advanced". The caller lays them out.
    QWidget* rarer_rules() const { return rarer_; }

    RetentionRules rules() const {
        RetentionRules rules{.last = last_->number(),
                             .every = every_->number(),
                             .hours = parse_number<double>(hours_->text().toStdString())};
        if (best_->number() && !metrics_.empty()) {
            rules.best = {.count = *best_->number(),
                          .metric = metrics_.at(static_cast<std::size_t>(metric_->currentIndex())),
                          .is_highest = mode_->current() == 1};
        }
        return rules;
    }

private:
    NumberField* last_ = new NumberField("Keep last", "–", 52);
    NumberField* every_ = new NumberField("Keep every", "–");
    NumberField* hours_ = new NumberField("Keep hours", "–", 52);
    NumberField* best_ = new NumberField("Keep best", "–", 52);
    QComboBox* metric_ = combo_box("Metric to keep by", {}, 160);
    Segments* mode_ = new Segments({"Lowest", "Highest"});
    QWidget* rarer_;
    std::vector<std::string> metrics_;
};

PlanDialog* deletion_dialog(Session& session, const KnownRun& known, const QString& title, QWidget* parent) {
    auto* dialog = new PlanDialog(session, title, "Move to trash", parent);
    dialog->set_describer([&session, path = known.path, run = *known.run](const Preview& preview) {
        const PlanSummary& plan = preview.plans.front();
        const Save* resumed = run.find(plan.resumed_after.value_or(""));
        QString name = qstr(plan.resumed_after.value_or(""));
        if (resumed != nullptr) {
            if (std::ranges::count(run.saves, resumed->label, &Save::label) == 1 &&
                parse_number<std::uint64_t>(resumed->label)) {
                name = save_in_words(run, *resumed);
            }
            const SaveStatus status =
                SaveStatus::of(*resumed, KnownRun::at(session, path).value_or(KnownRun()).diagnosis.get());
            if (status.tone == Tone::Warning || status.tone == Tone::NotFinite) {
                name += qformat(", which is not healthy (%1)", status.word);
            }
        }
        return describe_deletion(plan, run.bytes(), name);
    });
    return dialog;
}

std::vector<Cell> change_row(const PastChange& change) {
    return {{.text = qstr(change.title),
             .note = change.is_undone ? "undone" : "",
             .tone = change.is_undone ? Tone::Muted : Tone::Plain},
            {.text = change.time ? qstr(time_text(*change.time)) : "", .tone = Tone::Muted},
            {.text = qstr(listed(change.trashed, 6))},
            change.trash_bytes > 0 ? Cell::of_bytes(change.trash_bytes) : Cell()};
}

}  // namespace

PlanDialog* review_removal(Session& session, const KnownRun& known, const std::vector<std::string>& saves,
                           QWidget* parent) {
    PlanDialog* dialog = deletion_dialog(session, known, "Delete " + known.name_saves(saves), parent);
    dialog->set_summary("Only the ticked saves are deleted. To tick several, select them and press Space.");
    auto* picker =
        new SavePicker(session, known, SavePicker::Purpose::Delete, saves, "Saves to delete", dialog);
    auto* archive = new ArchiveFirst(known.path, dialog);
    Segments* permanence = permanence_for(dialog);
    dialog->present(stack({picker, strip({heading("Delete"), permanence, kStretch}, 10, 2),
                           new Disclosure("Advanced", "Archive the saves first", archive)},
                          picker),
                    nullptr, [=] {
                        dialog->set_title("Delete " + picker->name_ticked());
                        return request::Remove{
                            picker->require_ticked(),
                            {.is_permanent = permanence->current() == 1, .force = dialog->is_forced()},
                            archive->path()};
                    });
    return dialog;
}

PlanDialog* review_pruning(Session& session, QWidget* parent) {
    const KnownRun known = KnownRun::at(session, session.item()->path).value();
    PlanDialog* dialog = deletion_dialog(session, known, "Prune " + known.title, parent);
    dialog->set_summary("Delete the saves that no rule keeps.");
    auto* rules = new RulesPane(session, dialog);
    Segments* permanence = permanence_for(dialog);
    auto* verdicts = new SavePicker(session, known, SavePicker::Purpose::Prune, {}, "Verdicts", dialog);
    auto* archive = new ArchiveFirst(known.path, dialog);
    auto* advanced =
        new Disclosure("Advanced", "Keep saves at intervals or by age, and archive the rest first",
                       stack({rules->rarer_rules(), archive}, nullptr));
    dialog->present(
        stack({rules, verdicts, strip({heading("Delete the rest"), permanence, kStretch}, 10, 2), advanced},
              verdicts),
        nullptr, [=, &session, run = *session.run()] {
            RetentionRules chosen = rules->rules();
            chosen.named = linked_saves(searches_around(session, {run.folder}), run);
            return request::Prune{run.folder,
                                  {.rules = std::move(chosen), .is_permanent = permanence->current() == 1},
                                  archive->path()};
        });
    return dialog;
}

QString roll_back_summary(const Run& run) {
    const QString effect =
        run.resuming == Resuming::ByName
            ? "Makes this whole save the newest, for you to load at the next start of training."
            : "Makes the next start of training load this whole save.";
    return effect + " It does not touch a job that is running.";
}

PlanDialog* review_resume(Session& session, const std::string& path, QWidget* parent) {
    const std::optional<KnownRun> known = KnownRun::holding(session, path);
    const bool is_repair = known && known->path == path;
    auto* dialog =
        new PlanDialog(session, (is_repair ? "Repair " : "Roll back to ") + name_with_run(session, path),
                       is_repair ? "Repair" : "Roll back", parent);
    if (is_repair) {
        dialog->set_summary("Makes the next start of training find a save of this run.");
    } else if (known && known->run != nullptr) {
        dialog->set_summary(roll_back_summary(*known->run));
    }
    dialog->present(nullptr, nullptr, [=] { return request::ResumeFrom{path, dialog->is_forced()}; });
    return dialog;
}

PlanDialog* review_pin(Session& session, const std::string& path, bool on, QWidget* parent) {
    auto* dialog = new PlanDialog(session, (on ? "Pin " : "Unpin ") + name_with_run(session, path),
                                  on ? "Pin" : "Unpin", parent);
    QCheckBox* copy = on ? check_box("Also keep a copy that the trainer will not delete") : nullptr;
    if (on) {
        QObject::connect(copy, &QCheckBox::toggled, dialog, &PlanDialog::replan);
    }
    dialog->present(on ? strip({copy}, 12, 0) : nullptr, nullptr, [=] {
        return on ? ChangeRequest(request::Pin{path, copy->isChecked()}) : request::Unpin{path};
    });
    return dialog;
}

PlanDialog* review_undo(Session& session, const std::string& folder, std::optional<std::uint64_t> change,
                        QWidget* parent) {
    auto* dialog =
        new PlanDialog(session, "Undo a change to " + name_with_run(session, folder), "Undo it", parent);
    dialog->present(nullptr, nullptr,
                    [=] { return request::Undo{folder, {.change = change, .force = dialog->is_forced()}}; });
    return dialog;
}

PlanDialog* review_trash(Session& session, QWidget* parent) {
    auto* dialog = new PlanDialog(session, "Trash of " + name_with_run(session, session.item()->path),
                                  "Empty the trash", parent);
    Trash trash = session.changes().trash().value_or(Trash{.folder = session.item()->path});
    std::ranges::reverse(trash.changes);
    auto* table = new RowsTable(session, "Changes",
                                {{.title = "Change"},
                                 {.title = "Time", .width = 146},
                                 {.title = "In the trash", .width = 170, .kind = Column::Kind::Sentence},
                                 {.title = "Size", .width = 92, .kind = Column::Kind::Quantity}});
    table->set_rows(trash.changes.size(),
                    [changes = trash.changes](std::size_t row) { return change_row(changes[row]); });
    table->set_empty_note("Nothing has been changed here.");
    QPushButton* undo = side_button("Undo this change…");
    undo->setEnabled(false);
    QObject::connect(table, &RowsTable::row_chosen, undo,
                     [undo, trash](std::size_t row) { undo->setEnabled(!trash.changes.at(row).is_undone); });
    table->setCurrentIndex(table->model()->index(0, 0));
    QObject::connect(undo, &QPushButton::clicked, dialog, [&session, dialog, table, trash] {
        const std::uint64_t number =
            trash.changes.at(static_cast<std::size_t>(table->currentIndex().row())).number;
        dialog->reject();
        Q_EMIT session.changes().undo_wanted({{trash.folder, number}});
    });
    dialog->set_summary(qformat("It holds %1. Emptying it never touches saves that are set aside or pinned.",
                                byte_text(trash.bytes())));
    dialog->present(stack({strip({heading("Changes"), kStretch, undo}, 8, 6), table, rule()}, table), nullptr,
                    [folder = trash.folder] { return request::EmptyTrash{folder}; });
    dialog->resize(dialog->size().boundedTo({dialog->width(), px(500)}));
    return dialog;
}

}  // namespace ckptscope::ui
