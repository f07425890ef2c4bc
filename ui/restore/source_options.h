#pragma once

#include "ui/changes/option_rows.h"
#include "ui/restore/restore_choices.h"

namespace ckptscope::ui {

/// How values are taken from the sources: optimizer slots, shapes that differ, and other names.
class SourceOptions final : public OptionRows {
public:
    /// `draft` gives the first values. `choices` must outlive it.
    SourceOptions(const Draft& draft, RestoreChoices& choices);

    /// Throws if a rename that is typed for its source is not one.
    void apply_to(Restoration& restoration) const;
    void add_rename(const std::string& source, const Rename& rule);

private:
    /// The renames of one source.
    struct Renames {
        QString text;
        std::vector<Rename> rules;
        std::optional<Error> mistake;
    };

    void follow_choices();
    void take_renames(const QString& text);
    void show_renames();
    std::string shown_source() const;

    const RestoreChoices* choices_;
    std::vector<CheckpointName> sources_;
    /// By the source's path.
    std::map<std::string, Renames> renames_;
    Segments* slots_ = new Segments({"Restore too", "Keep as is", "Set to zero"});
    QCheckBox* overlap_ =
        check_box("Copy the overlap", "Where shapes differ, copy the common part and keep the other values");
    QComboBox* source_ = combo_box("Source to rename in", {}, 160);
    EntryField* rename_ = new EntryField("Rename in the source", "Rename in the source: OLD=NEW, OLD=NEW");
};

}  // namespace ckptscope::ui
