#include "ui/restore/tick_tree.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QStyledItemDelegate>

#include "ui/session/name_search.h"
#include "ui/style/names.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

/// Paints a box of three states, and the count or the NaN mark at the right edge.
class TickDelegate final : public QStyledItemDelegate {
public:
    explicit TickDelegate(TickModel* model) : QStyledItemDelegate(model), model_(model) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const Cell cell = model_->cell(index);
        QRect room = option.rect.adjusted(px(8), 0, -px(12), 0);
        const QPoint box(room.left() + px(7), room.center().y() + 1);
        draw_tick_box(*painter, box, cell.tick == true);
        if (model_->tally(index).state() == Qt::PartiallyChecked) {
            draw_panel(*painter, QRect(box - QPoint(px(7), px(7)), QSize(px(14), px(14))), theme().accent,
                       theme().accent, px(3));
            painter->fillRect(QRect(box - QPoint(px(4), px(1)), QSize(px(8), px(2))), theme().surface);
        }
        const bool is_scope = model_->node(index).is_scope();
        const TextStyle note =
            is_scope ? kLabelStyle : TextStyle{.type = Type::Small, .tone = Tone::NotFinite, .strong = true};
        room.setRight(room.right() - draw_text(*painter, room, cell.note, note, Qt::AlignRight));
        if (cell.icon != Icon::None) {
            draw_icon(*painter, QPointF(room.right() - px(8), box.y()), cell.icon, Tone::NotFinite);
            room.setRight(room.right() - px(14));
        }
        room.adjust(px(22), 0, -px(4), 0);
        const TextStyle style{.type = Type::Name, .strong = cell.strong};
        const auto name_at = [&](int row) { return qstr(model_->node(index.siblingAtRow(row)).label); };
        draw_text(
            *painter, room,
            fitted_name(name_at, index.row(), model_->rowCount(index.parent()), style.font(), room.width()),
            style);
    }

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return {px(60), px(25)};
    }

private:
    TickModel* model_;
};

class TickView final : public TableView {
public:
    using TableView::TableView;

protected:
    /// Enter ticks, and so does not commit the dialog.
    void keyPressEvent(QKeyEvent* event) override {
        if (event->key() != Qt::Key_Return && event->key() != Qt::Key_Enter) {
            TableView::keyPressEvent(event);
        } else {
            toggle_ticks();
        }
    }
};

}  // namespace

TickTree::TickTree(Session& session, RestoreChoices& choices, const QString& title)
    : choices_(&choices),
      model_(new TickModel(choices, this)),
      tree_(new TickView(session, model_, "Variables to tick")) {
    tree_->setItemDelegate(new TickDelegate(model_));
    tree_->header()->hide();
    tree_->allow_multiple_selection();
    tree_->setIndentation(px(16));
    tree_->set_empty_note("Listing the variables…");
    search_->addAction(icon("search"), QLineEdit::LeadingPosition);
    search_->setToolTip("Part of a name, or a pattern with * and ?. Enter ticks the matches.");
    show_->set_offered(NotFinite, false);
    offer_->hide();
    stack({strip({heading(title)}, 10, 6), strip({search_}, 2, 4),
           strip({show_, kStretch}, QMargins(16, 4, 0, 6)), offer_, tree_},
          tree_, this);
    setFocusProxy(search_);

    connect(search_, &QLineEdit::textChanged, this, [this] {
        is_search_used_ = false;
        filter();
        Q_EMIT filtered();
    });
    connect(show_, &Segments::chosen, this, [this] {
        filter();
        Q_EMIT filtered();
    });
    connect(search_, &QLineEdit::returnPressed, this, &TickTree::tick_matches);
    connect(tick_matches_, &QPushButton::clicked, this, &TickTree::tick_matches);
    connect(tree_, &TableView::ticks_wanted, this, &TickTree::set_ticked);
    connect(&choices, &RestoreChoices::changed, this, &TickTree::follow_choices);
}

bool TickTree::has_unused_search() const {
    return !search().isEmpty() && !is_search_used_ && model_->tally({}).state() != Qt::Checked;
}

QString TickTree::tick_matches_title() const {
    const TickModel::Tally all = model_->tally({});
    if (search().isEmpty() || all.ticked == all.shown) {
        return {};
    }
    return all.shown == 1 ? "Tick the match" : qformat("Tick the %1 matches", all.shown);
}

void TickTree::tick_matches() {
    if (!tick_matches_title().isEmpty()) {
        set_ticked({QModelIndex()}, true);
    }
}

void TickTree::set_ticked(const QModelIndexList& rows, bool on) {
    is_search_used_ = true;
    std::set<Restorables::Item> shown;
    for (const QModelIndex& row : rows) {
        std::ranges::copy(model_->shown_in(row), std::inserter(shown, shown.end()));
    }
    const Items items(shown.begin(), shown.end());
    on ? choices_->tick(items) : choices_->untick(items);
}

void TickTree::filter() {
    const RestorablesPtr& variables = choices_->variables();
    if (!variables) {
        return;
    }
    const std::string text = search().toStdString();
    const NameSearch wanted(text);
    const std::optional<Restorables::Item> named = variables->item_for(text);
    const int show = show_->current();
    std::vector<bool> is_shown(variables->size());
    for (Restorables::Item item = 0; item < is_shown.size(); ++item) {
        const bool is_of_kind =
            show == All || (show == Ticked ? choices_->is_ticked(item) : choices_->has_not_finite(item));
        is_shown[item] =
            is_of_kind && (item == named || wanted.finds_lower_case(variables->search_text(item)));
    }
    model_->show_only(std::move(is_shown));
    tree_->set_empty_note(text.empty()
                              ? "There is none."
                              : no_match_note(text, show == All ? "variable" : "variable of this kind"));
    is_filled_ = true;
    open_scopes();
    follow_choices();
}

/// Opens all of a short list, and otherwise the scopes down to the first ticks.
void TickTree::open_scopes() {
    constexpr std::size_t kShortList = 20;
    constexpr std::size_t kShortResult = 300;
    constexpr std::size_t kMostRevealed = 5;
    const bool is_filtered = !search().isEmpty() || show_->current() != All;
    if (model_->tally({}).shown <= (is_filtered ? kShortResult : kShortList)) {
        tree_->expandAll();
    }
    for (QModelIndex only; model_->rowCount(only) == 1;) {
        only = model_->index(0, 0, only);
        tree_->expand(only);
    }
    Items first = choices_->picked();
    first.resize(std::min(first.size(), kMostRevealed));
    for (const Restorables::Item item : first) {
        for (QModelIndex above = model_->index_of(item).parent(); above.isValid(); above = above.parent()) {
            tree_->expand(above);
        }
    }
    if (!first.empty() && !is_filtered) {
        tree_->scrollTo(model_->index_of(first[0]));
    }
}

void TickTree::follow_choices() {
    if (!choices_->variables()) {
        return;
    }
    if (!is_filled_) {
        filter();
        return;
    }
    std::size_t ticked = 0;
    std::size_t not_finite = 0;
    for (Restorables::Item item = 0; item < choices_->variables()->size(); ++item) {
        ticked += choices_->is_ticked(item) ? 1U : 0U;
        not_finite += choices_->has_not_finite(item) ? 1U : 0U;
    }
    const auto counted = [](const char* title, std::size_t count) {
        constexpr std::size_t kMostExact = 9999;
        return qformat("%1 %2", title, count > kMostExact ? rounded_count(count) : grouped(count));
    };
    show_->set_title(All, counted("All", choices_->variables()->size()));
    show_->set_title(Ticked, counted("Ticked", ticked));
    show_->set_title(NotFinite, counted("With NaN", not_finite));
    show_->set_offered(NotFinite, not_finite > 0);
    model_->recount();
    tree_->viewport()->update();
    const QString offer = tick_matches_title();
    if (offer.isEmpty() && tick_matches_->hasFocus()) {
        search_->setFocus();
    }
    tick_matches_->setText(offer);
    offer_->setVisible(!offer.isEmpty());
}

}  // namespace ckptscope::ui
