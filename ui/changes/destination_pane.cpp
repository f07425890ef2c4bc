#include "ui/changes/destination_pane.h"

#include <QDir>

#include "core/base/path.h"
#include "ui/session/session.h"
#include "ui/style/text.h"
#include "ui/widgets/path_dialog.h"

namespace ckptscope::ui {
namespace {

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
    : session_(&session),
      base_path_(base.path),
      suggestion_(suggested_path(session, base)),
      folder_(folder_button(path_)) {
    QWidget* row = titled_row(heading("Save as"), {place_, unit_, step_, remark_, path_, folder_});
    auto* line = qobject_cast<QBoxLayout*>(row->layout());
    line->setStretchFactor(remark_, 1);
    line->setStretchFactor(path_, 1);
    set_content(this, row);
    suggest(suggestion_);
    list_places(preferred);
    follow_place();
    connect(place_, &QComboBox::currentIndexChanged, this, &DestinationPane::follow_place);
    connect(step_, &QLineEdit::textChanged, this, &DestinationPane::changed);
    connect(path_, &QLineEdit::textChanged, this, &DestinationPane::changed);
}

void DestinationPane::list_places(Destination::Kind preferred) {
    const auto add = [this](const QString& title, Place place, bool is_chosen) {
        places_.push_back(std::move(place));
        place_->addItem(title);
        place_->setCurrentIndex(is_chosen ? place_->count() - 1 : place_->currentIndex());
    };
    const bool can_be_changed = session_->location_of(base_path_).can_be_changed();
    bool goes_into_the_run = false;
    for (const std::unique_ptr<OpenItem>& item : session_->items()) {
        if (item->run && session_->location_of(item->path).can_be_changed()) {
            const bool is_own = item.get() == session_->item();
            // A running trainer may overwrite a save that is added to its run.
            const bool is_chosen =
                is_own && preferred == Destination::Kind::Into && !item->listener && can_be_changed;
            add(is_own ? "Next save of the run" : qformat("Next save of %1", item->title),
                {Destination::Kind::Into, item->run}, is_chosen);
            goes_into_the_run = goes_into_the_run || is_chosen;
        }
    }
    add("New checkpoint elsewhere", {Destination::Kind::Out}, !goes_into_the_run);
    if (can_be_changed) {
        add("Replace it in place", {Destination::Kind::InPlace}, false);
    }
}

void DestinationPane::add_run_options(OptionRows& rows) {
    const auto is_into = [this] { return kind() == Destination::Kind::Into; };
    rows.add_row({.title = "The run",
                  .topic = "step counter, older saves",
                  .remedies = {Remedy::KeepCounter},
                  .applies = is_into},
                 {caption("Keep the last"), keep_last_, caption("saves    "), keeps_counter_, kStretch});
    const auto follow_run = [this] {
        keeps_counter_->setVisible(has_a_counter() || keeps_counter_->isChecked());
    };
    follow_run();
    connect(place_, &QComboBox::currentIndexChanged, this, follow_run);
    connect(keeps_counter_, &QCheckBox::toggled, this, &DestinationPane::changed);
    connect(keep_last_, &QLineEdit::textChanged, this, &DestinationPane::changed);
    for (const RunOption& option : session_->backend()->run_options({})) {
        Control& control = controls_.emplace_back(Control{.option = option});
        const OptionRows::Option row{.applies = [this, option] { return offers(option); }};
        if (option.placeholder.empty()) {
            control.flag = check_box(qstr(option.label), qstr(option.help));
            rows.add_row(row, {control.flag, kStretch});
            connect(control.flag, &QCheckBox::toggled, this, &DestinationPane::changed);
        } else {
            control.number = new NumberField(qstr(option.label), {});
            control.number->setToolTip(plain_tooltip(qstr(option.help)));
            rows.add_row(row, {caption(qstr(option.label)), control.number, kStretch});
            connect(control.number, &QLineEdit::textChanged, this, &DestinationPane::changed);
        }
    }
}

bool DestinationPane::has_a_counter() const {
    return chosen().run && std::ranges::any_of(chosen().run->saves,
                                               [](const Save& save) { return save.stored_step.has_value(); });
}

bool DestinationPane::offers(const RunOption& option) const {
    return chosen().run && std::ranges::count(session_->backend()->run_options(chosen().run->framework),
                                              option.name, &RunOption::name) > 0;
}

void DestinationPane::suggest(const std::string& path) {
    if (path_->text() == suggested_) {
        suggested_ = QFile::decodeName(path.c_str());
        path_->setText(suggested_);
    }
}

void DestinationPane::write_elsewhere() {
    place_->setCurrentIndex(
        static_cast<int>(std::ranges::find(places_, Destination::Kind::Out, &Place::kind) - places_.begin()));
}

void DestinationPane::offer_only_a_new_checkpoint(const std::string& path) {
    write_elsewhere();
    place_->setEnabled(false);
    suggest(path);
}

void DestinationPane::follow_place() {
    const std::optional<Run>& run = chosen().run;
    unit_->setVisible(run.has_value());
    step_->setVisible(run.has_value());
    remark_->setVisible(kind() != Destination::Kind::Out);
    path_->setVisible(kind() == Destination::Kind::Out);
    folder_->setVisible(kind() == Destination::Kind::Out);
    remark_->set_text(run ? qstr(run->folder) : "The replaced files go to the trash");
    if (run) {
        unit_->set_text(run->unit.empty() ? "Step" : capitalised(qstr(run->unit)));
        step_->setPlaceholderText(qstr(next_step(*run, base_path_).value_or(0)));
    }
    Q_EMIT changed();
}

void DestinationPane::show_preview(const Preview& preview) {
    if (chosen().run) {
        const PlanSummary* plan = preview.plans.empty() ? nullptr : preview.plans.data();
        remark_->set_text(qstr(plan != nullptr ? plan->written : chosen().run->folder));
        if (plan != nullptr && plan->written_step && step_->text().isEmpty()) {
            step_->setPlaceholderText(qstr(*plan->written_step));
        }
    }
    // The folder beside a read-only run is often read-only too.
    const bool is_read_only = preview.refusal && preview.refusal->kind() == Error::Kind::Forbidden &&
                              preview.refusal->problem().hint.offers(Remedy::Out);
    const std::string beside = path_from(suggested_);
    const std::string home =
        is_on_a_host(beside) ? join_path(host_root_of(beside), "~") : path_from(QDir::homePath());
    if (is_read_only && kind() == Destination::Kind::Out && !is_within(beside, home)) {
        suggest(join_path(join_path(home, base_name(parent_path(beside))), base_name(beside)));
    }
}

std::uint64_t DestinationPane::Control::value() const {
    return flag != nullptr ? static_cast<std::uint64_t>(flag->isChecked()) : number->number().value_or(0);
}

Destination DestinationPane::destination() const {
    const std::optional<Run>& run = chosen().run;
    if (!run) {
        return {.kind = kind(), .path = path_from(path_->text())};
    }
    Destination into{.kind = Destination::Kind::Into,
                     .path = run->folder,
                     .step = step_->number(),
                     .keep_last = keep_last_->number(),
                     .keeps_counter = keeps_counter_->isChecked()};
    for (const Control& control : controls_) {
        if (control.value() > 0 && offers(control.option)) {
            into.options.emplace(control.option.name, control.value());
        }
    }
    return into;
}

}  // namespace ckptscope::ui
