#pragma once

#include <QComboBox>
#include <QRadioButton>

#include "core/backend/backend.h"
#include "ui/widgets/controls.h"

namespace ckptscope::ui {

class Session;

/// Where a draft is written: as a run's next save, elsewhere, or in place.
class DestinationPane : public QWidget {
    Q_OBJECT

public:
    /// `base` names the checkpoint that the draft starts from.
    DestinationPane(Session& session, const CheckpointName& base, Destination::Kind preferred);

    Destination destination() const;

Q_SIGNALS:
    void changed();

private:
    QWidget* make_into_choices();
    void follow_choices();

    Session* session_;
    std::string base_path_;
    /// The open runs, as they were when the dialog opened.
    std::vector<Run> runs_;
    QRadioButton* into_ = new QRadioButton("Next save of the run");
    QRadioButton* out_ = new QRadioButton("New checkpoint elsewhere");
    QRadioButton* in_place_ = new QRadioButton("Replace it in place");
    QComboBox* run_;
    NumberField* step_ = new NumberField("Step", {});
    NumberField* keep_last_ = new NumberField("Keep last", "all", 48);
    QCheckBox* keeps_counter_ = check_box("Leave the stored step counter as it is");
    QLineEdit* path_ = new TextField("Path");
    QWidget* into_choices_ = nullptr;
    QWidget* out_choices_ = nullptr;

    /// A framework-specific option, shown as either a check box or a number field.
    struct Control {
        RunOption option;
        QWidget* row;
        QCheckBox* flag = nullptr;
        NumberField* number = nullptr;
    };
    std::vector<Control> controls_;
};

}  // namespace ckptscope::ui
