#include "ui/compare/comparison_model.h"

#include <algorithm>
#include <cmath>

#include "core/base/natural_order.h"
#include "ui/compare/variable_pair.h"
#include "ui/plots/colours.h"
#include "ui/session/name_search.h"
#include "ui/style/text.h"

namespace ckptscope::ui {
namespace {

Cell status_cell(const ComparisonRow& row) {
    if (row.failure) {
        return {.text = "Unreadable",
                .tone = Tone::Warning,
                .strong = true,
                .icon = Icon::Warning,
                .exact = qstr(Finding::error(*row.failure).summary())};
    }
    if (row.has_new_not_finite()) {
        return {.text = "New NaN", .tone = Tone::NotFinite, .strong = true, .icon = Icon::NotFinite};
    }
    return {.text = capitalised(qstr(name_of(row.status))),
            .tone = row.has_statistics() ? Tone::Muted : Tone::Plain,
            .strong = !row.has_statistics()};
}

QString note_on(const Comparison& comparison, const ComparisonRow& row) {
    QStringList notes;
    // A narrow table has no column for these, and the status names only new ones.
    if (row.difference.not_finite_b > 0 && !row.has_new_not_finite()) {
        notes << "NaN in both";
    }
    if (const std::optional<KeyChanges>& keys = row.difference.keys;
        keys && keys->admitted + keys->evicted > 0) {
        notes << qformat("+%1 −%2 keys", rounded_count(keys->admitted), rounded_count(keys->evicted));
    }
    notes << qstr(what_else_changed(*comparison.a, *comparison.b, row.pairing));
    notes.removeAll(QString());
    return notes.join(", ");
}

Cell with_text(Cell cell, const QString& text) {
    cell.text = cell.text.isEmpty() ? cell.text : text;
    return cell;
}

}  // namespace

ComparisonModel::ComparisonModel(QObject* parent)
    : CellModel(
          {{.title = "Variable"},
           {.title = "Shape", .width = 116, .kind = Column::Kind::Figure, .least_table_width = 1200},
           {.title = "Status", .width = 108},
           {.title = "Relative change", .width = 128, .kind = Column::Kind::Figure},
           {.width = 80, .least_table_width = 1080},
           {.title = "Values changed", .width = 122, .kind = Column::Kind::Figure, .least_table_width = 760},
           {.title = "Largest change", .width = 120, .kind = Column::Kind::Figure, .least_table_width = 900},
           {.title = "Cosine", .width = 78, .kind = Column::Kind::Figure, .least_table_width = 980},
           {.title = "NaN, Inf in B", .width = 104, .kind = Column::Kind::Figure, .least_table_width = 620}},
          parent) {}

void ComparisonModel::set_comparison(std::shared_ptr<const Comparison> comparison, const Options& options) {
    beginResetModel();
    comparison_ = std::move(comparison);
    if (comparison_ && std::exchange(ticked_in_, comparison_->b->path) != comparison_->b->path) {
        ticked_.clear();
    }
    rows_.clear();
    counts_ = {};
    most_change_ = 0;
    const NameSearch search(options.search);
    for (const ComparisonRow& row :
         comparison_ ? std::span(comparison_->rows) : std::span<const ComparisonRow>()) {
        const Variable& variable = comparison_->variable_of(row);
        // A slot that has new NaN or Inf, or cannot be compared, is always listed.
        const bool is_quiet_slot =
            variable.role == Role::OptimizerState && row.has_statistics() && !row.has_new_not_finite();
        if ((is_quiet_slot && !options.lists_slots) || !search.finds(variable.display_name())) {
            continue;
        }
        const Show kind = row.status == Status::Same ? Show::Same : Show::Different;
        ++counts_.at(static_cast<std::size_t>(kind));
        ++counts_.back();
        if (options.show == kind || options.show == Show::All) {
            rows_.push_back(&row);
            if (variable.role != Role::Bookkeeping && std::isfinite(row.difference.relative_l2)) {
                most_change_ = std::max(most_change_, row.difference.relative_l2);
            }
        }
    }
    sort_rows(options);
    endResetModel();
}

bool ComparisonModel::can_restore(const ComparisonRow& row) const {
    return row.pairing.a && row.pairing.b && row.pairing.b != comparison_->b->manifest &&
           !computed_side(*comparison_);
}

void ComparisonModel::set_ticked(const QModelIndexList& rows, bool on) {
    for (const QModelIndex& index : rows) {
        if (const std::string& name = row(index).pairing.name; on) {
            ticked_.insert(name);
        } else {
            ticked_.erase(name);
        }
    }
}

void ComparisonModel::toggle_all() {
    const std::size_t before = ticked_.size();
    for (const ComparisonRow* row : rows_) {
        if (can_restore(*row)) {
            ticked_.insert(row->pairing.name);
        }
    }
    if (ticked_.size() == before) {
        ticked_.clear();
    }
}

void ComparisonModel::sort_rows(const Options& options) {
    if (options.sort_by == NameColumn) {
        std::ranges::stable_sort(rows_, natural_less, [this](const ComparisonRow* row) -> std::string_view {
            return comparison_->variable_of(*row).display_name();
        });
        if (options.descending) {
            std::ranges::reverse(rows_);
        }
        return;
    }
    const auto key = [&](const ComparisonRow* row) {
        const Difference& figures = row->difference;
        const Variable& variable = comparison_->variable_of(*row);
        std::pair<int, double> rank;
        switch (options.sort_by) {
            case ShapeColumn: rank.second = static_cast<double>(variable.count()); break;
            case StatusColumn: rank.first = row->sort_key().first; break;
            case CountColumn: rank.second = static_cast<double>(figures.changed); break;
            case LargestColumn: rank.second = std::fmax(figures.max_abs, -1); break;
            case CosineColumn: rank.second = std::fmin(figures.cosine, 2); break;
            case NotFiniteColumn: rank.second = static_cast<double>(figures.not_finite_b); break;
            // A step counter always changes, so do not rank it by its change.
            default:
                rank = variable.role == Role::Bookkeeping && row->has_statistics() ? rank : row->sort_key();
        }
        return options.descending ? std::pair(-rank.first, -rank.second) : rank;
    };
    std::ranges::stable_sort(rows_, {}, key);
}

QModelIndex ComparisonModel::index_of(const ComparisonRow& row) const {
    return index(static_cast<int>(std::ranges::find(rows_, &row) - rows_.begin()), 0);
}

Cell ComparisonModel::cell(const QModelIndex& index) const {
    const ComparisonRow& compared = row(index);
    const Variable& variable = comparison_->variable_of(compared);
    const Difference& figures = compared.difference;
    switch (index.column()) {
        case NameColumn:
            return {.text = qstr(variable.display_name()),
                    .note = note_on(*comparison_, compared),
                    .exact = qstr(variable.name),
                    .tick = can_restore(compared) ? std::optional(ticked_.contains(variable.name))
                                                  : std::nullopt};
        case ShapeColumn: return Cell::of_shape(variable.shape);
        case StatusColumn: return status_cell(compared);
        case RelativeColumn:
            if (std::isnan(figures.relative_l2) && figures.l2 > 0 && std::isfinite(figures.l2)) {
                return Cell::absent("from zero");
            }
            return with_text(Cell::of_figure(figures.relative_l2), qstr(percent_text(figures.relative_l2)));
        case BarColumn:
            return {.bar = Cell::Bar{.solid = figures.relative_l2 > 0 && variable.role != Role::Bookkeeping
                                                  ? std::fmin(1, figures.relative_l2 / most_change_)
                                                  : 0,
                                     .colour = QColor(sequential(0.5))}};
        case CountColumn: return compared.has_statistics() ? Cell::of_count(figures.changed) : Cell();
        case LargestColumn: return Cell::of_figure(figures.max_abs);
        case CosineColumn:
            return with_text(Cell::of_figure(figures.cosine), QString::number(figures.cosine, 'f', 5));
        default: return compared.has_statistics() ? Cell::of_not_finite(figures.not_finite_b) : Cell();
    }
}

}  // namespace ckptscope::ui
