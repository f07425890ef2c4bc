#include "ui/restore/source_options.h"

#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

QString typed_form_of(const std::vector<Rename>& rules) {
    QStringList texts;
    for (const Rename& rule : rules) {
        texts << QString::fromStdString(rule.text());
    }
    return texts.join(", ");
}

}  // namespace

SourceOptions::SourceOptions(const Draft& draft, RestoreChoices& choices) : choices_(&choices) {
    for (const Restoration& restoration : draft.restorations) {
        Renames& renames = renames_[restoration.source.path];
        for (const Rename& rule : restoration.renames) {
            if (std::ranges::count(renames.rules, rule.text(), &Rename::text) == 0) {
                renames.rules.push_back(rule);
            }
        }
        renames.text = typed_form_of(renames.rules);
        overlap_->setChecked(overlap_->isChecked() || restoration.overlap);
    }
    slots_->set_current(static_cast<int>(choices.slots()));
    add_row(
        {.title = "Optimizer slots",
         .topic = "optimizer slots",
         .remedies = {Remedy::KeepSlots, Remedy::ZeroSlots},
         .applies =
             [this] { return choices_->variables() && has_optimizer_state(*choices_->variables()->base()); },
         .is_set = [this] { return slots_->current() != 0; }},
        {slots_, kStretch});
    add_row({.title = "Names, shapes",
             .topic = "renames",
             .remedies = {Remedy::Rename, Remedy::Overlap},
             .is_set = [this] { return overlap_->isChecked() || !rename_->text().isEmpty(); }},
            {source_, rename_, overlap_});
    source_->hide();
    connect(slots_, &Segments::chosen, this,
            [&choices](int index) { choices.set_slots(static_cast<Slots>(index)); });
    connect(overlap_, &QCheckBox::toggled, this, &OptionRows::changed);
    connect(rename_, &QLineEdit::textEdited, this, &SourceOptions::take_renames);
    connect(source_, &QComboBox::activated, this, &SourceOptions::show_renames);
    connect(&choices, &RestoreChoices::changed, this, &SourceOptions::follow_choices);
}

void SourceOptions::apply_to(Restoration& restoration) const {
    restoration.overlap = overlap_->isChecked();
    if (const auto found = renames_.find(restoration.source.path); found != renames_.end()) {
        if (found->second.mistake) {
            found->second.mistake->raise();
        }
        restoration.renames = found->second.rules;
    }
}

void SourceOptions::add_rename(const std::string& source, const Rename& rule) {
    Renames& renames = renames_[source];
    renames.rules.push_back(rule);
    renames = {.text = typed_form_of(renames.rules), .rules = renames.rules};
    source_->setCurrentIndex(
        static_cast<int>(std::ranges::find(sources_, source, &CheckpointName::path) - sources_.begin()));
    show_renames();
    Q_EMIT changed();
}

std::string SourceOptions::shown_source() const {
    return source_->currentIndex() < 0 ? ""
                                       : sources_.at(static_cast<std::size_t>(source_->currentIndex())).path;
}

void SourceOptions::follow_choices() {
    std::vector<CheckpointName> sources = choices_->sources();
    if (sources.empty() ||
        std::ranges::equal(sources, sources_, {}, &CheckpointName::path, &CheckpointName::path)) {
        return;
    }
    const std::string before = shown_source();
    const auto is_listed = [](const std::vector<CheckpointName>& list, const std::string& path) {
        return std::ranges::count(list, path, &CheckpointName::path) > 0;
    };
    std::string shown = before;
    // What is typed stays in the field, and applies to the source that has replaced the old one.
    if (!is_listed(sources, before) && !is_listed(sources_, sources.back().path)) {
        shown = sources.back().path;
        if (!renames_[before].text.isEmpty()) {
            renames_[shown] = std::exchange(renames_[before], {});
        }
    }
    sources_ = std::move(sources);
    source_->clear();
    for (const CheckpointName& source : sources_) {
        source_->addItem(qstr(source.name));
        source_->setCurrentIndex(source.path == shown ? source_->count() - 1 : source_->currentIndex());
    }
    source_->setVisible(sources_.size() > 1);
    show_renames();
}

void SourceOptions::take_renames(const QString& text) {
    Renames& renames = renames_[shown_source()];
    const std::vector<Rename> before = std::exchange(renames, {.text = text}).rules;
    try {
        for (const QString& part : text.split(',')) {
            // A rule that came from Compare may be a regular expression, which its text does not show.
            const std::string rule = part.trimmed().toStdString();
            if (const auto known = std::ranges::find(before, rule, &Rename::text); !rule.empty()) {
                renames.rules.push_back(known != before.end() ? *known : Rename::parse_prefix(rule));
            }
        }
    } catch (const Error& error) {
        renames.mistake = error;
    }
    Q_EMIT changed();
}

void SourceOptions::show_renames() {
    rename_->setText(renames_[shown_source()].text);
}

}  // namespace ckptscope::ui
