#pragma once

#include "ui/restore/tick_model.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The base's variables by scope, to search and to tick.
class TickTree final : public QWidget {
    Q_OBJECT

public:
    /// `choices` must outlive it.
    TickTree(Session& session, RestoreChoices& choices, const QString& title);

    /// Whether a search is typed, and the user has not yet said which of its matches to restore.
    bool has_unused_search() const;
    QString search() const { return search_->text().trimmed(); }
    /// Example: "Tick the 12 matches". Empty if the search shows nothing to tick.
    QString tick_matches_title() const;
    void tick_matches();
    void clear_search() { search_->clear(); }

Q_SIGNALS:
    /// The user has changed the search, or which kind of variables is shown.
    void filtered();

private:
    enum Show : std::uint8_t { All, Ticked, NotFinite };

    void filter();
    void open_scopes();
    void follow_choices();
    void set_ticked(const QModelIndexList& rows, bool on);

    RestoreChoices* choices_;
    TickModel* model_;
    TableView* tree_;
    EntryField* search_ = new EntryField("Search by name or pattern", "Search by name or pattern");
    Segments* show_ = new Segments({"All", "Ticked", "With NaN"});
    QPushButton* tick_matches_ = side_button({});
    QWidget* offer_ = strip({tick_matches_}, 0, 6);
    bool is_filled_ = false;
    bool is_search_used_ = false;
};

}  // namespace ckptscope::ui
