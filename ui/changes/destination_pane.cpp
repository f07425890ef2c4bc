#include "ui/changes/destination_pane.h"

#include <QButtonGroup>
#include <QDir>

#include "core/base/path.h"
#include "ui/session/session.h"
#include "ui/style/text.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {
namespace {

/// A row that is indented to line up with a radio button's label.
QWidget* indented(std::initializer_list<QWidget*> widgets) {
    return strip(widgets, QMargins(16 + 21, 2, 16, 2));
}

std::string suggested_path(const Session& session, const CheckpointName& base) {
    if (const OpenItem* live =
            session.live_item_of(base.path)) {  // A trainer loads only from its own folder.
        return join_path(join_path(live->path, "edited"), base.name);
    }
    const LocationInfo location = session.location_of(base.path);
    if (location.is_remote) {
        return join_path(path_from(QDir::homePath()), base.name);
    }
    if (location.is_archived()) {
        return join_path(location.archive + "-export", base.name);
    }
    if (session.run() != nullptr) {
        return join_path(session.run()->folder + "-export", base.name);
    }
    return join_path(parent_path(base.path), "new-" + base.name);
}

}  // namespace

DestinationPane::DestinationPane(Session& session, const CheckpointName& base, Destination::Kind preferred)
    : session_(&session), base_path_(base.path), run_(combo_box("Run", {}, 130)) {
    for (const std::unique_ptr<OpenItem>& item : session.items()) {
        if (item->run && session.location_of(item->path).can_be_changed()) {
            runs_.push_back(*item->run);
            run_->addItem(qstr(item->title));
            run_->setCurrentIndex(item.get() == session.item() ? run_->count() - 1 : run_->currentIndex());
        }
    }
    into_choices_ = make_into_choices();
    out_choices_ = indented({path_, folder_button(path_)});
    path_->setText(QFile::decodeName(suggested_path(session, base).c_str()));
    stack({strip({heading("Destination")}, 10, 4),
           strip({into_, caption("Training will resume from it"), kStretch}, 4, 2), into_choices_,
           strip({out_, caption("The run stays as it is"), kStretch}, 4, 2), out_choices_,
           strip({in_place_, caption("The old version goes to the trash"), kStretch}, 4, 2)},
          nullptr, this);

    auto* group = new QButtonGroup(this);
    for (QRadioButton* button : {into_, out_, in_place_}) {
        group->addButton(button);
    }
    into_->setEnabled(!runs_.empty());
    in_place_->setEnabled(session.location_of(base.path).can_be_changed());
    // A running trainer may overwrite a save that is added to its run.
    const bool has_idle_run = session.run() != nullptr && !session.item()->listener &&
                              session.location_of(base.path).can_be_changed();
    (preferred == Destination::Kind::Into && has_idle_run ? into_ : out_)->setChecked(true);
    follow_choices();
    connect(group, &QButtonGroup::buttonClicked, this, &DestinationPane::follow_choices);
    connect(run_, &QComboBox::activated, this, &DestinationPane::follow_choices);
    for (QLineEdit* field : findChildren<QLineEdit*>()) {
        connect(field, &QLineEdit::textChanged, this, &DestinationPane::changed);
    }
    for (QCheckBox* box : findChildren<QCheckBox*>()) {
        connect(box, &QCheckBox::toggled, this, &DestinationPane::changed);
    }
}

QWidget* DestinationPane::make_into_choices() {
    QWidget* choices =
        stack({indented({run_, caption("Step"), step_, caption("Keep the last"), keep_last_, kStretch}),
               indented({keeps_counter_})},
              nullptr);
    run_->setVisible(runs_.size() > 1);
    keeps_counter_->setToolTip("For a program that does not number its saves by that counter");
    for (const RunOption& option : session_->backend()->run_options({})) {
        Control& control = controls_.emplace_back(Control{.option = option});
        if (option.placeholder.empty()) {
            control.flag = check_box(qstr(option.label));
            control.row = indented({control.flag});
        } else {
            control.number = new NumberField(qstr(option.label), {});
            control.row = indented({caption(qstr(option.label)), control.number, kStretch});
        }
        control.row->setToolTip(plain_tooltip(qstr(option.help)));
        choices->layout()->addWidget(control.row);
    }
    return choices;
}

void DestinationPane::follow_choices() {
    into_choices_->setVisible(into_->isChecked());
    out_choices_->setVisible(out_->isChecked());
    if (!runs_.empty()) {
        const Run& run = runs_.at(static_cast<std::size_t>(run_->currentIndex()));
        const std::vector<RunOption> own = session_->backend()->run_options(run.framework);
        step_->setPlaceholderText(QString::number(next_step(run, base_path_).value_or(0)));
        for (const Control& control : controls_) {
            control.row->setVisible(std::ranges::count(own, control.option.name, &RunOption::name) > 0);
        }
        keeps_counter_->parentWidget()->setVisible(
            std::ranges::any_of(run.saves, [](const Save& save) { return save.stored_step.has_value(); }));
    }
    Q_EMIT changed();
}

Destination DestinationPane::destination() const {
    if (!into_->isChecked()) {
        return {.kind = out_->isChecked() ? Destination::Kind::Out : Destination::Kind::InPlace,
                .path = path_from(path_->text())};
    }
    Destination into{.kind = Destination::Kind::Into,
                     .path = runs_.at(static_cast<std::size_t>(run_->currentIndex())).folder,
                     .step = step_->number(),
                     .keep_last = keep_last_->number(),
                     .keeps_counter = keeps_counter_->isChecked()};
    for (const Control& control : controls_) {
        const std::uint64_t value = control.flag != nullptr
                                        ? static_cast<std::uint64_t>(control.flag->isChecked())
                                        : control.number->number().value_or(0);
        if (value > 0 && !control.row->isHidden()) {
            into.options.emplace(control.option.name, value);
        }
    }
    return into;
}

}  // namespace ckptscope::ui
