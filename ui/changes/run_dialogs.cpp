#include <QRegularExpressionValidator>

#include "core/model/run/loss_curve.h"
#include "ui/changes/dialogs.h"
#include "ui/changes/save_picker.h"
#include "ui/session/changes.h"
#include "ui/session/session.h"
#include "ui/style/text.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {
namespace {

/// The choice between the trash and permanent deletion. It also updates the dialog's commit button.
Segments* permanence_for(PlanDialog* dialog) {
    auto* choice = new Segments({"To the trash", "For good"});
    choice->setToolTip(
        "The trash frees no space until it is emptied. Permanent deletion works on a full disk.");
    QObject::connect(choice, &Segments::chosen, dialog, [dialog](int index) {
        dialog->set_verb(index == 1 ? "Delete for good" : "Move to trash");
        dialog->replan();
    });
    return choice;
}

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
        if (const ScalarSeries* loss = find_loss(session.logged())) {
            metric_->setCurrentText(qstr(loss->name));
        }
        QWidget* by_metric =
            strip({caption("The best"), best_, caption("by"), metric_, mode_, kStretch}, 2, 6);
        by_metric->setEnabled(!metrics_.empty());
        stack({strip({heading("Keep")}, 10, 4),
               strip({caption("The newest"), last_,
                      caption(qformat("   Each %1 divisible by", session.run()->unit)), every_, kStretch},
                     2, 2),
               strip({caption("Saves within"), hours_, caption("hours of the newest"), kStretch}, 2, 2),
               by_metric},
              nullptr, this);
        for (QLineEdit* field : findChildren<QLineEdit*>()) {
            connect(field, &QLineEdit::textChanged, dialog, &PlanDialog::replan);
        }
        connect(metric_, &QComboBox::currentIndexChanged, dialog, &PlanDialog::replan);
        connect(mode_, &Segments::chosen, dialog, &PlanDialog::replan);
    }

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
    std::vector<std::string> metrics_;
};

TableView* verdict_table(Session& session, PlanDialog* dialog) {
    auto* table = new RowsTable(session, "Verdicts",
                                {{.title = "Save", .width = 144},
                                 {.title = "Verdict", .width = 76},
                                 {.title = "Why", .kind = Column::Kind::Sentence}});
    QObject::connect(dialog, &PlanDialog::previewed, table, [table](const Preview& preview) {
        std::vector<std::vector<Cell>> cells;
        for (const Verdict& verdict :
             preview.plans.empty() ? std::vector<Verdict>() : preview.plans[0].verdicts) {
            cells.push_back({{.text = qstr(verdict.save)},
                             {.text = verdict.stays ? "Stays" : "Goes",
                              .tone = verdict.stays ? Tone::Plain : Tone::Warning,
                              .strong = !verdict.stays,
                              .icon = verdict.stays ? Icon::Check : Icon::Ring},
                             {.text = capitalised(qstr(verdict.reason)), .tone = Tone::Muted}});
        }
        table->set_rows(std::move(cells));
    });
    table->set_empty_note("Give at least one rule.");
    table->wrap_sentences();
    return table;
}

/// Shows what share of the run's size is deleted, for a user who needs to free a certain amount.
Label* share_label(const Run& run, PlanDialog* dialog) {
    auto* label = named("Share", new Label({.strong = true}));
    QObject::connect(
        dialog, &PlanDialog::previewed, label, [label, whole = run.bytes()](const Preview& preview) {
            std::uint64_t going = 0;
            for (const PlanSummary& plan : preview.plans) {
                going += plan.bytes_of(Step::Action::Trash) + plan.bytes_of(Step::Action::Delete);
            }
            label->set_text(
                going > 0 && going <= whole
                    ? QString("%1% of %2")
                          .arg(100.0 * static_cast<double>(going) / static_cast<double>(whole), 0, 'f', 0)
                          .arg(qstr(byte_text(whole)))
                    : QString());
        });
    return label;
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

PlanDialog* review_removal(Session& session, const std::string& path, QWidget* parent) {
    auto* dialog = new PlanDialog(session, "Delete saves", "Move to trash", parent);
    auto* picker = new SavePicker(session, path, "Saves to delete", dialog);
    auto* archive = new ArchiveFirst(session, dialog);
    Segments* permanence = permanence_for(dialog);
    dialog->present(
        nullptr, stack({strip({heading("Saves"), kStretch, permanence}, 6, 4), picker, archive}, picker),
        [=] {
            return request::Remove{picker->require_ticked(),
                                   {.is_permanent = permanence->current() == 1, .force = dialog->is_forced()},
                                   archive->path()};
        });
    return dialog;
}

PlanDialog* review_pruning(Session& session, QWidget* parent) {
    auto* dialog = new PlanDialog(session, "Prune the run", "Move to trash", parent);
    auto* rules = new RulesPane(session, dialog);
    Segments* permanence = permanence_for(dialog);
    TableView* verdicts = verdict_table(session, dialog);
    auto* archive = new ArchiveFirst(session, dialog);
    const std::string folder = session.run()->folder;
    dialog->present(
        nullptr,
        stack({rules,
               strip({caption("Delete the rest"), permanence, kStretch, share_label(*session.run(), dialog)},
                     0, 8),
               verdicts, archive},
              verdicts),
        [=] {
            return request::Prune{folder,
                                  {.rules = rules->rules(), .is_permanent = permanence->current() == 1},
                                  archive->path()};
        });
    return dialog;
}

PlanDialog* review_resume(Session& session, const std::string& path, QWidget* parent) {
    auto* dialog = new PlanDialog(session, "Resume from this save", "Resume from it", parent);
    dialog->present(nullptr, nullptr, [=] { return request::ResumeFrom{path, dialog->is_forced()}; });
    return dialog;
}

PlanDialog* review_pin(Session& session, const std::string& path, bool on, QWidget* parent) {
    auto* dialog =
        new PlanDialog(session, on ? "Pin this save" : "Unpin this save", on ? "Pin" : "Unpin", parent);
    QCheckBox* copy = on ? check_box("Also keep a copy that the trainer will not delete") : nullptr;
    if (on) {
        QObject::connect(copy, &QCheckBox::toggled, dialog, &PlanDialog::replan);
    }
    dialog->present(on ? strip({copy}, 0, 10) : nullptr, nullptr, [=] {
        return on ? ChangeRequest(request::Pin{path, copy->isChecked()}) : request::Unpin{path};
    });
    return dialog;
}

PlanDialog* review_undo(Session& session, const std::string& folder, std::optional<std::uint64_t> change,
                        QWidget* parent) {
    auto* dialog = new PlanDialog(session, "Undo a change", "Undo it", parent);
    dialog->present(nullptr, nullptr,
                    [=] { return request::Undo{folder, {.change = change, .force = dialog->is_forced()}}; });
    return dialog;
}

PlanDialog* review_trash(Session& session, QWidget* parent) {
    auto* dialog = new PlanDialog(session, "Trash", "Empty the trash", parent);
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
        Q_EMIT session.changes().undo_wanted(trash.folder, number);
    });
    QObject::connect(dialog, &PlanDialog::previewed, dialog, [dialog, bytes = trash.bytes()] {
        dialog->set_summary(qformat(
            "It holds %1. Emptying it never touches saves that are set aside or pinned.", byte_text(bytes)));
    });
    dialog->present(stack({strip({heading("Changes"), kStretch, undo}, 0, 6), table}, table), nullptr,
                    [folder = trash.folder] { return request::EmptyTrash{folder}; });
    return dialog;
}

}  // namespace ckptscope::ui
