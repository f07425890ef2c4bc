#include "core/edit/resolve/row_transfers.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/edit/resolve/matching.h"
#include "core/keyed/rebuilding.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope {

namespace {

Error slot_refusal(const Variable& slot, const std::string& cause) {
    return bad_request(cause, Hint(Remedy::KeepSlots, "leaves the slots as they are") +
                                  Hint(Remedy::AllRows, "restores the whole variable with them"))
        .in_variable(slot.name);
}

/// The axis of a slot that has one value for each of the weight's rows or columns, as Adafactor's have.
std::optional<std::size_t> axis_of_factor(const Variable& slot, std::string_view label,
                                          const Variable& weight, std::size_t axis) {
    const std::uint64_t length = weight.shape[axis];
    if (slot.shape.size() == weight.shape.size() || slot.shape.empty()) {
        return !slot.shape.empty() && slot.shape[axis] == length ? std::optional(axis) : std::nullopt;
    }
    const auto found = std::ranges::find(slot.shape, length);
    if (found == slot.shape.end() || slot.count() == 1) {
        return std::nullopt;
    }
    if (std::ranges::count(weight.shape, length) == 1) {
        return static_cast<std::size_t>(found - slot.shape.begin());
    }
    static const RE2 of_rows("(?i)row|(^|_)v?r$|momentum1", RE2::Latin1);
    static const RE2 of_columns("(?i)col|(^|_)v?c$", RE2::Latin1);
    const bool is_of_rows = RE2::PartialMatch(label, of_rows);
    if (weight.shape.size() != 2 || is_of_rows == RE2::PartialMatch(label, of_columns)) {
        throw slot_refusal(slot,
                           "it is unknown whether this slot has a value for each row or for each column");
    }
    return is_of_rows == (axis == 0) ? std::optional<std::size_t>(0) : std::nullopt;
}

/// TensorFlow may name a slot after one part of its table, as in `t_0/Adagrad`. Null for any other slot.
const Piece* part_of_slot(const Variable& slot, std::string_view label, const Variable& table) {
    static const RE2 numbered(R"((\d+)/[^/]+$)", RE2::Latin1);
    std::size_t part = 0;
    if (table.pieces.size() <= 1 || slot.shape == table.shape || !RE2::PartialMatch(label, numbered, &part)) {
        return nullptr;
    }
    if (part >= table.pieces.size() || table.pieces[part].box.shape != slot.shape) {
        throw slot_refusal(slot, "it is unknown which part of the table this slot belongs to");
    }
    return &table.pieces[part];
}

std::string keys_text(const Rebuilt& result, const std::string& source) {
    const std::string taken = "takes " + count_of(result.taken, "key");
    return result.removed == 0 ? taken
                               : fmt::format("{}, and removes {} that {} does not have", taken,
                                             grouped(result.removed), source);
}

}  // namespace

std::pair<Variable, Variable> RowFamily::weights() const {
    auto both = with_rows(target_of(head()), source_of(head()), restoration().rows.width);
    if (!both) {
        throw bad_request("its values do not make whole rows in " + restoration().source->name)
            .in_variable(target_of(head()).name);
    }
    return *std::move(both);
}

void RowFamily::require_rows() const {
    const Variable& weight = target_of(head());
    if (weight.shape.empty() || weight.dtype == DType::Opaque) {
        throw bad_request("it has no rows", Hint(Remedy::Exclude, "leaves it as it is"));
    }
    if (weight.is_packed || weight.encoding() != nullptr) {
        throw bad_request("it is quantized, and its rows mean nothing without their scales",
                          Hint(Remedy::AllRows, "restores it with them"));
    }
}

Error RowFamily::lacking_row(std::int64_t row, std::uint64_t rows, const std::string& save) const {
    return bad_request(fmt::format("it has {} in {}, numbered from 0, and so no {} {}", count_of(rows, "row"),
                                   save, draft_->ids ? "id" : "row", row))
        .in_variable(target_of(head()).name);
}

std::optional<RowFamily::Layout> RowFamily::layout_of(const Match& match, std::size_t axis) const {
    const Variable weight = weights().first;
    const Variable& slot = target_of(match);
    if (&match == &head() || slot.table) {
        return Layout{.target = slot.table ? slot : weight, .axis = axis};
    }
    if (const Piece* part = part_of_slot(slot, match.slot, weight)) {
        return Layout{.target = slot, .first_row = part->box.start[0]};
    }
    if (slot.dtype == DType::Opaque) {
        throw slot_refusal(slot,
                           "this slot is sparse or cannot be decoded, so its rows cannot be restored alone");
    }
    if (slot.count() > 1 && kind_of(slot.dtype) != kind_of(weight.dtype) &&
        slot.count() >= weight.count() / 2) {
        throw slot_refusal(slot, "this slot is quantized in blocks, so its rows cannot be restored alone");
    }
    if (slot.shape == weight.shape || (slot.count() == weight.count() && slot.count() > 1)) {
        return Layout{.target = slot.shape == weight.shape ? slot : reshaped(slot, weight.shape),
                      .axis = axis};
    }
    const std::optional<std::size_t> own = axis_of_factor(slot, match.slot, weight, axis);
    return own ? std::optional(Layout{.target = slot, .axis = *own}) : std::nullopt;
}

void RowFamily::take(const TakenRows& rows, JobContext& job) const {
    for (Match& match : matches_) {
        if (match.fit == Match::Fit::Kept || match.is_refused()) {
            continue;
        }
        if (rows.keys && target_of(match).table) {
            take_keyed(match, rows, job);
        } else if (const std::optional<Layout> layout =
                       rows.keys ? std::nullopt : layout_of(match, rows.axis)) {
            take_dense(match, *layout, rows);
        } else if (match.fit == Match::Fit::Overlap) {
            throw slot_refusal(target_of(match),
                               "this slot has another shape in the source, and has no rows");
        } else if (match.not_finite_before == 0 && (rows.are_in_place || match.fit == Match::Fit::Zeroed)) {
            // State of the whole variable, such as Adam's step, goes with most of the rows.
            match.fit = Match::Fit::Kept;
            match.remark = "it has no rows";
        }
    }
}

Transfer RowFamily::transfer_for(const Match& match, const Layout& layout, const TakenRows& rows) const {
    const auto [weight, its_source] = weights();
    const std::size_t axis = layout.axis;
    Transfer transfer{.from = layout.target,
                      .shape = layout.target.shape,
                      .dealing = {.rows = layout.target.shape[axis]},
                      .rest = layout.target,
                      .axis = axis,
                      .source_id = rows.source_id};
    transfer.from_strategy = transfer.dealing;
    if (match.fit == Match::Fit::Zeroed) {
        transfer.from.pieces = {{.box = Box::whole(transfer.shape), .source = fresh_slot(match)}};
        transfer.source_id = [source_id = rows.source_id](std::uint64_t id) {
            return source_id(id) ? std::optional(id) : std::nullopt;
        };
    } else {
        const bool is_flat = target_of(match).shape != layout.target.shape;
        transfer.from = &match == &head() ? its_source : converted(source_of(match), layout.target.dtype);
        if (is_flat && transfer.from.shape != its_source.shape) {
            transfer.from = reshaped(transfer.from, its_source.shape);
        }
        if (transfer.from.shape.size() != transfer.shape.size()) {
            throw slot_refusal(target_of(match), "this slot has another shape in the source");
        }
        transfer.from_strategy = {.rows = transfer.from.shape[axis]};
    }
    if (layout.first_row) {
        if (!rows.are_in_place || !has_same_slices(weight, its_source)) {
            throw slot_refusal(target_of(match),
                               "this is the slot of one part, and cannot follow rows that move to another");
        }
        transfer.source_id = [source_id = rows.source_id, ids = strategy(),
                              first = *layout.first_row](std::uint64_t row) {
            return source_id(ids.id_of(first + row)) ? std::optional(row) : std::nullopt;
        };
    } else if (rows.axis == 0) {
        transfer.dealing = strategy();
        transfer.from_strategy = match.fit == Match::Fit::Zeroed
                                     ? transfer.dealing
                                     : partition_strategy_of(its_source, draft_->ids);
    }
    return transfer;
}

void RowFamily::take_dense(Match& match, const Layout& layout, const TakenRows& rows) const {
    Variable result = target_of(match);
    const auto shared = std::make_shared<const Transfer>(transfer_for(match, layout, rows));
    for (std::size_t index = 0; Piece& piece : result.pieces) {
        piece = {.box = piece.box, .source = transfer_source(shared, layout.target.pieces[index++].box)};
    }
    match.result = std::make_shared<const Variable>(std::move(result));
    match.rows = rows.count;
    match.fit = match.fit == Match::Fit::Zeroed ? match.fit : Match::Fit::Rows;
    match.remark = &match != &head() || !rows.are_in_place
                       ? ""
                       : fmt::format("replaces {} of {}", grouped(rows.count),
                                     count_of(layout.target.shape[layout.axis],
                                              layout.target.shape_is_known ? "row" : "value"));
}

void RowFamily::take_keyed(Match& match, const TakenRows& rows, JobContext& job) const {
    const KeyedTable& own = *target_of(match).table;
    const bool is_zeroed = match.fit == Match::Fit::Zeroed;
    const TablePtr source =
        is_zeroed ? std::make_shared<const KeyedTable>(filled(*source_of(head()).table, fresh_slot(match)))
                  : source_of(match).table;
    if (own.has_side_files() || source->has_side_files()) {
        throw unsupported({}, "some of its rows are in side files that cannot be read",
                          Hint(Remedy::AllRows, "restores the whole table"))
            .in_variable(own.name.text());
    }
    if (own.dim() != source->dim() || own.admitted.values->dtype != source->admitted.values->dtype) {
        throw slot_refusal(target_of(match),
                           "this slot's rows are not like the weights', and cannot be zeroed");
    }
    Rebuilt rebuilt = rebuild(own, {.restored = rows.keys, .source = source}, job);
    if (rebuilt.unloadable > 0 && own.parts.size() != source->parts.size()) {
        throw bad_request(fmt::format("{} would not load its negative keys from {}", own.scheme->framework,
                                      count_of(own.parts.size(), "part")))
            .in_variable(own.name.text());
    }
    match.rows = rebuilt.taken + rebuilt.removed;
    if (match.rows == 0 && &match == &head()) {
        throw bad_request(fmt::format("none of the listed keys is in {} or in {}", draft_->base->name,
                                      restoration().source->name))
            .in_variable(own.name.text());
    }
    match.fit = is_zeroed ? match.fit : Match::Fit::Rows;
    match.remark = &match == &head() ? keys_text(rebuilt, restoration().source->name) : "";
    match.result = std::make_shared<const Variable>(
        variable_for(std::make_shared<const KeyedTable>(std::move(rebuilt.table))));
}

}  // namespace ckptscope
