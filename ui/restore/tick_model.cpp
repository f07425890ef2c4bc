#include "ui/restore/tick_model.h"

#include "ui/style/text.h"

namespace ckptscope::ui {

Qt::CheckState TickModel::Tally::state() const {
    if (ticked == 0) {
        return Qt::Unchecked;
    }
    return ticked == shown ? Qt::Checked : Qt::PartiallyChecked;
}

TickModel::TickModel(const RestoreChoices& choices, QObject* parent)
    : CellModel({{.title = "Variable"}}, parent), choices_(&choices) {}

void TickModel::show_only(std::vector<bool> is_shown) {
    beginResetModel();
    is_shown_ = std::move(is_shown);
    recount();
    const std::vector<Restorables::Node>& nodes = choices_->variables()->nodes();
    children_.assign(nodes.size(), {});
    rows_.assign(nodes.size(), 0);
    for (std::size_t number = 1; number < nodes.size(); ++number) {
        if (const Restorables::Node& each = nodes[number];
            before_[each.end].shown > before_[each.first].shown) {
            rows_[number] = static_cast<int>(children_[each.parent].size());
            children_[each.parent].push_back(number);
        }
    }
    endResetModel();
}

void TickModel::recount() {
    before_.assign(is_shown_.size() + 1, {});
    for (Restorables::Item item = 0; item < is_shown_.size(); ++item) {
        Tally& tally = before_[item + 1] = before_[item];
        if (is_shown_[item]) {
            ++tally.shown;
            tally.ticked += choices_->is_ticked(item) ? 1U : 0U;
            tally.not_finite += choices_->has_not_finite(item) ? 1U : 0U;
        }
    }
}

const Restorables::Node& TickModel::node(const QModelIndex& index) const {
    return choices_->variables()->nodes().at(index.internalId());
}

TickModel::Tally TickModel::tally(const QModelIndex& index) const {
    if (children_.empty()) {
        return {};
    }
    const Tally& first = before_[node(index).first];
    const Tally& end = before_[node(index).end];
    return {end.shown - first.shown, end.ticked - first.ticked, end.not_finite - first.not_finite};
}

Items TickModel::shown_in(const QModelIndex& index) const {
    Items items;
    for (Restorables::Item item = node(index).first; item < node(index).end; ++item) {
        if (is_shown_[item]) {
            items.push_back(item);
        }
    }
    return items;
}

QModelIndex TickModel::index_of(Restorables::Item item) const {
    const std::vector<Restorables::Node>& nodes = choices_->variables()->nodes();
    const auto after = std::ranges::upper_bound(nodes, item, {}, &Restorables::Node::first);
    return is_shown_.at(item) ? index_of_node(static_cast<std::size_t>(after - nodes.begin()) - 1)
                              : QModelIndex();
}

QModelIndex TickModel::index_of_node(std::size_t node) const {
    return node == 0 ? QModelIndex() : createIndex(rows_[node], 0, node);
}

Cell TickModel::cell(const QModelIndex& index) const {
    const Restorables::Node& row = node(index);
    const Tally count = tally(index);
    Cell cell{.text = qstr(row.label), .tick = count.state() == Qt::Checked};
    cell.icon = count.not_finite > 0 ? Icon::NotFinite : Icon::None;
    if (row.is_scope()) {
        cell.note = qformat("%1 of %2", count.ticked, count.shown);
        cell.strong = row.parent == 0;
    } else {
        cell.note = count.not_finite > 0 ? "NaN" : "";
        cell.exact = qstr(choices_->variables()->variable(row.first).display_name());
    }
    return cell;
}

QVariant TickModel::data(const QModelIndex& index, int role) const {
    return index.isValid() && role == Qt::CheckStateRole ? QVariant(tally(index).state())
                                                         : CellModel::data(index, role);
}

QModelIndex TickModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent)
               ? createIndex(row, column, children_[parent.internalId()][static_cast<std::size_t>(row)])
               : QModelIndex();
}

QModelIndex TickModel::parent(const QModelIndex& child) const {
    return child.isValid() ? index_of_node(node(child).parent) : QModelIndex();
}

int TickModel::rowCount(const QModelIndex& parent) const {
    return children_.empty() ? 0 : static_cast<int>(children_[parent.internalId()].size());
}

}  // namespace ckptscope::ui
