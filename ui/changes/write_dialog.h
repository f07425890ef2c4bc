#pragma once

#include <QScrollArea>

#include "ui/changes/cast_pane.h"
#include "ui/changes/destination_pane.h"
#include "ui/changes/draft_options.h"
#include "ui/changes/plan_dialog.h"

namespace ckptscope::ui {

class Disclosure;

/// What Restore and Save as share: a draft, its destination, and the options under Advanced.
class WriteDialog : public PlanDialog {
protected:
    WriteDialog(Session& session, Draft draft, const QString& title, const QString& verb,
                Destination::Kind preferred, QWidget* parent);

    /// The draft with all choices. Throws an `Error` if one of them is a mistake.
    virtual Draft chosen_draft() const { return draft_; }
    /// Throws if there is nothing to plan yet.
    virtual void require_ready(const Draft& /*chosen*/) const {}
    /// Called for each preview, before the options follow it.
    virtual void show_preview(const Preview& preview) = 0;
    /// What answers the preview's refusal in one click.
    virtual std::optional<Banner::Step> offer_for(const Preview& preview);

    /// Lays out the dialog and opens it. Each of the three may be null.
    void present_with(QWidget* table, QWidget* side, OptionRows* usual, std::vector<OptionRows*> advanced);
    /// Adds where the result goes, what becomes of other saves, and how training resumes.
    void describe_destination(const PlanSummary& plan, PlanDescription& description) const;
    /// "step 9,000", for the middle of a sentence.
    QString save_in_a_sentence(const CheckpointName& save) const;

    void resizeEvent(QResizeEvent* event) override;

    Draft& draft() { return draft_; }
    const Draft& draft() const { return draft_; }
    /// The draft of the plan that is being made or shown.
    const Draft& planned() const { return planned_; }
    DestinationPane& destination() const { return *destination_; }
    DraftOptions& options() { return options_; }

private:
    QWidget* make_advanced();
    void follow_preview(const Preview& preview);
    void follow_options(const Hint& hint);
    bool can_be_kept(const Draft& chosen) const;

    Draft draft_;
    Draft planned_;
    std::string opened_path_ = draft_.base.path;
    DraftOptions options_{session(), draft_};
    DestinationPane* destination_;
    CastPane* cast_ = new CastPane(session());
    OptionRows* usual_ = nullptr;
    std::vector<OptionRows*> advanced_;
    Disclosure* disclosure_ = nullptr;
    QScrollArea* folded_ = nullptr;
    QPushButton* keep_ = side_button("Keep in draft");
    std::optional<Banner::Step> offer_;
    bool has_set_options_ = false;
};

/// The name of the save that the plan writes, short enough for a button.
QString written_name(const PlanSummary& plan);

PlanDialog* review_restore(Session& session, Draft draft, QWidget* parent);
PlanDialog* review_saving(Session& session, Draft draft, QWidget* parent);

}  // namespace ckptscope::ui
