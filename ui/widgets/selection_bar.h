#pragma once

#include "ui/session/variable_actions.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The line under a list of variables that totals the selected ones and offers actions for them. It takes
/// room only while several rows are selected. While its view is in front, it gives the session's highlighted
/// variables.
class SelectionBar final : public QWidget {
public:
    /// Lists the highlighted variables by their names in `Document::model()`. A name may repeat.
    using ListNames = std::function<std::vector<std::string_view>()>;

    /// `fill_menu` adds all of the list's actions to the bar's menu.
    SelectionBar(Session& session, ListNames list_names, const std::function<void(QMenu&)>& fill_menu);
    /// Follows `table`, and makes Del leave out its selected variables.
    SelectionBar(Session& session, ListNames list_names, TableView& table);
    ~SelectionBar() override;

    /// Call this when the selection has changed.
    void show_selection(std::size_t row_count);
    /// Replaces the restoring from the likeliest save. `source` follows "Restore from".
    void restore_with(const QString& source, std::function<void()> restore);
    void offer_restore(bool on);

    /// The highlighted variables that the open checkpoint has.
    VariableNames names() const;
    /// Adds the actions that restore them and that edit the draft.
    void add_actions(QMenu& menu);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void resizeEvent(QResizeEvent* /*event*/) override { fit_buttons(); }

private:
    void show_totals();
    void fit_buttons();

    Session* session_;
    ListNames list_names_;
    std::function<void()> restore_;
    QString source_ = "another save";
    bool offers_restore_ = true;
    bool is_in_front_ = false;
    bool has_open_variables_ = false;
    std::size_t row_count_ = 0;

    Label* totals_ = named("Selected variables", new Label);
    QPushButton* restore_button_ = named("Restore the selected", side_button("Restore…", true));
    QPushButton* leave_out_ = side_button("Leave out", true);
    QPushButton* keep_only_ = side_button("Keep only", true);
    QPushButton* more_ = named("Actions for the selected", side_button("More…", true));
    QWidget* line_ = stack(
        {rule(), strip({totals_, kStretch, restore_button_, leave_out_, keep_only_, more_}, {16, 3, 8, 3})},
        nullptr);
};

}  // namespace ckptscope::ui
