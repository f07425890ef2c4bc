#pragma once

#include <array>

#include "ui/compare/variable_pair.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/table_view.h"

namespace ckptscope::ui {

/// The tokens whose embeddings moved most, whichever variable is selected. Where no vocabulary fits, it
/// offers to attach one. It reads only while it is visible.
class TokenPane : public QWidget {
    Q_OBJECT

public:
    explicit TokenPane(Session& session);

    /// `selected` is a row of `comparison`. Both may be null.
    void show_comparison(std::shared_ptr<const Comparison> comparison, const ComparisonRow* selected);
    bool has_tokens() const { return listed_ != nullptr; }

Q_SIGNALS:
    void has_tokens_changed();

protected:
    void showEvent(QShowEvent* /*event*/) override { measure(); }
    void hideEvent(QHideEvent* /*event*/) override { measuring_.drop(); }

private:
    void find_tables();
    /// Follows the selection and the vocabularies.
    void refresh();
    void offer_to_attach();
    void list_table(const ComparisonRow* row);
    void measure();
    void list();

    Session* session_;
    std::shared_ptr<const Comparison> comparison_;
    const ComparisonRow* selected_ = nullptr;
    /// The embeddings and the output head, where a vocabulary fits them.
    std::array<const ComparisonRow*, 2> tables_{};
    /// The longest embedding table, whether or not a vocabulary fits it.
    const ComparisonRow* longest_ = nullptr;
    const ComparisonRow* listed_ = nullptr;
    std::optional<LineNorms> norms_;
    /// The stored name of the variable that an attached vocabulary would label.
    std::string unlabelled_;

    Label* title_ = named("Tokens heading", heading());
    Segments* sides_ = new Segments({"Embeddings", "Output head"});
    RowsTable* table_;
    QWidget* tokens_;
    Label* attach_note_ = new Label(kLabelStyle);
    QWidget* attach_row_;
    JobSlot measuring_{session_->jobs()};
};

}  // namespace ckptscope::ui
