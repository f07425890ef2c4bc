#pragma once

#include "core/backend/backend.h"
#include "ui/changes/option_rows.h"

namespace ckptscope::ui {

class Session;

/// The line that says where a draft is written: as a run's next save, elsewhere, or in place.
class DestinationPane : public QWidget {
    Q_OBJECT

public:
    /// `base` names the checkpoint that the draft starts from.
    DestinationPane(Session& session, const CheckpointName& base, Destination::Kind preferred);

    Destination destination() const;
    Destination::Kind kind() const { return chosen().kind; }
    /// What the chosen run counts, such as "step".
    QString unit() const { return unit_->text().toLower(); }
    /// Adds the options of a run's next save.
    void add_run_options(OptionRows& rows);

    /// The path that a new checkpoint gets by default.
    std::string suggestion() const { return suggestion_; }
    void write_elsewhere();
    /// For a result that is no save of the base's run. A path that the user has typed stays.
    void offer_only_a_new_checkpoint(const std::string& path);
    void show_preview(const Preview& preview);

Q_SIGNALS:
    void changed();

private:
    struct Place {
        Destination::Kind kind = Destination::Kind::Out;
        /// For `Into`: the run, as it was when the dialog opened.
        std::optional<Run> run;
    };
    /// A framework's own option, shown as either a check box or a number field.
    struct Control {
        RunOption option;
        QCheckBox* flag = nullptr;
        NumberField* number = nullptr;

        std::uint64_t value() const;
    };

    const Place& chosen() const { return places_.at(static_cast<std::size_t>(place_->currentIndex())); }
    void list_places(Destination::Kind preferred);
    void suggest(const std::string& path);
    void follow_place();
    bool has_a_counter() const;
    bool offers(const RunOption& option) const;

    Session* session_;
    std::string base_path_;
    std::vector<Place> places_;
    std::string suggestion_;
    /// What the path field was last filled with.
    QString suggested_;
    QComboBox* place_ = combo_box("Save as", {}, 240);
    Label* unit_ = caption();
    NumberField* step_ = new NumberField("Step", {});
    Label* remark_ = named("Written to", caption());
    QLineEdit* path_ = new EntryField("Path");
    QPushButton* folder_;
    NumberField* keep_last_ = new NumberField("Keep last", "all", 48);
    QCheckBox* keeps_counter_ = check_box("Keep the stored step counter",
                                          "For a program that does not number its saves by that counter");
    std::vector<Control> controls_;
};

}  // namespace ckptscope::ui
