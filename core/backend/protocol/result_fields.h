#pragma once

#include "core/backend/backend.h"
#include "core/backend/protocol/fields.h"

// The fields of what is read from values and from graphs.
namespace ckptscope::protocol {

template <typename T>
concept AnOutcome = Is<T, Outcome<decltype(T::value)>>;

void fields(auto& f, AnOutcome auto& v) {
    f(v, v.value, v.failure, v.is_io_error);
}
void fields(auto& f, Is<Verification> auto& v) {
    f(v, v.findings, as_path(v.corrupt));
}
void fields(auto& f, Is<VerifiedSave> auto& v) {
    f(v, v.checkpoint, v.result);
}
void fields(auto& f, Is<Histogram> auto& v) {
    f(v, v.low, v.high, v.counts);
}
void fields(auto& f, Is<Statistics> auto& v) {
    f(v, v.count, v.nan, v.inf, v.zeros, v.min, v.max, v.mean, v.deviation, v.l2, v.histogram);
}
void fields(auto& f, Is<CastLoss> auto& v) {
    f(v, v.nonzero, v.overflows, v.flushed_to_zero, v.relative_l2, v.max_abs);
}
void fields(auto& f, Is<BoxValues::Part> auto& v) {
    f(v, v.box, v.values, v.failure);
}
void fields(auto& f, Is<BoxValues> auto& v) {
    f(v, v.parts, v.has_skipped_a_check);
}
void fields(auto& f, Is<Picture::Cell> auto& v) {
    f(v, v.mean, v.extreme, v.has_not_finite, v.has_lost);
}
void fields(auto& f, Is<Picture> auto& v) {
    f(v, v.window, v.rows, v.columns, v.cells, v.is_sample);
}
void fields(auto& f, Is<PictureRequest> auto& v) {
    f(v, v.plane, v.window, v.most_rows, v.most_columns, v.wants_sample);
}
void fields(auto& f, Is<RowSurvey::Moved> auto& v) {
    f(v, v.row, v.l2);
}
void fields(auto& f, Is<RowSurvey::Band> auto& v) {
    f(v, v.first, v.count, v.position);
}
void fields(auto& f, Is<RowSurvey> auto& v) {
    f(v, v.moved, v.moved_rows, v.not_finite, v.not_finite_rows);
}

void fields(auto& f, Is<Tolerance> auto& v) {
    f(v, v.absolute, v.relative);
}
void fields(auto& f, Is<ComparisonRequest> auto& v) {
    f(v, v.a, v.b, v.renames, v.tolerance, v.filter, v.top_rows, v.main_parts_only);
}
void fields(auto& f, Is<KeyChanges::Moved> auto& v) {
    f(v, v.key, v.l2);
}
void fields(auto& f, Is<KeyChanges> auto& v) {
    f(v, v.admitted, v.evicted, v.changed, v.unchanged, v.moved);
}
void fields(auto& f, Is<SliceChange> auto& v) {
    f(v, v.l2, v.orthogonal_l2, v.norm_a);
}
void fields(auto& f, Is<Difference> auto& v) {
    f(v, v.changed, v.not_finite_a, v.not_finite_b, v.max_abs, v.l2, v.relative_l2, v.cosine, v.norm_a,
      v.orthogonal_l2, v.norm_b, v.largest_b, v.keys, v.slices);
}
void fields(auto& f, Is<TotalChange> auto& v) {
    f(v, v.l2, v.norm_a, v.norm_b, v.max_abs, v.changed, v.not_finite_a, v.not_finite_b);
}
void fields(auto& f, Is<Pairing> auto& v) {
    f(v, v.name, v.a, v.b);
}
void fields(auto& f, Is<RenameSuggestion> auto& v) {
    f(v, v.rule, v.pairs);
}
void fields(auto& f, Is<ComparisonRow> auto& v) {
    f(v, v.pairing, v.status, v.difference, v.failure, v.survey);
}
void fields(auto& f, Is<Comparison> auto& v) {
    f(v, v.a, v.b, v.rows, v.suggestions, v.findings);
}

void fields(auto& f, Is<LineNorms::Entry> auto& v) {
    f(v, v.index, v.l2);
}
void fields(auto& f, Is<LineNorms> auto& v) {
    f(v, v.count, v.zeros, v.not_finite, v.first_not_finite, v.median, v.largest, v.outliers, v.profile);
}
void fields(auto& f, Is<UntouchedRows> auto& v) {
    f(v, v.sign, v.count, v.first);
}
void fields(auto& f, Is<MatrixNorms> auto& v) {
    f(v, v.rows, v.columns, v.untouched);
}
void fields(auto& f, Is<FarOutlier> auto& v) {
    f(v, v.variable, v.is_a_column, v.index, v.times_the_median);
}
void fields(auto& f, Is<Spectrum> auto& v) {
    f(v, v.singular_values, v.effective_rank);
}
void fields(auto& f, Is<Neighbour> auto& v) {
    f(v, v.index, v.cosine);
}
void fields(auto& f, Is<RowInSave> auto& v) {
    f(v, v.save, v.norm, v.has_not_finite, v.moved, v.cosine_to_first, v.failure);
}

void fields(auto& f, Is<Frequencies> auto& v) {
    f(v, v.bins, v.sum);
}
void fields(auto& f, Is<TableSurvey::Hot> auto& v) {
    f(v, v.key, v.count);
}
void fields(auto& f, Is<TableSurvey> auto& v) {
    f(v, v.admitted, v.filtered, v.hottest, v.ages, v.unknown_ages, v.wild_count, v.wild_keys);
}
void fields(auto& f, Is<KeyRecord> auto& v) {
    f(v, v.is_admitted, v.part, v.row, v.values, v.version, v.count);
}

void fields(auto& f, Is<Port> auto& v) {
    f(v, v.node, v.output);
}
void fields(auto& f, Is<GraphVariable> auto& v) {
    f(v, v.name, v.op, v.device, v.dtype, v.shape, v.usual_key, v.is_keyed, v.is_marked_saved, v.exemption);
}
void fields(auto& f, Is<SaverSettings> auto& v) {
    f(v, v.trigger, v.max_to_keep, v.keep_every_hours);
}
void fields(auto& f, Is<GraphInfo> auto& v) {
    f(v, as_path(v.path), v.id, v.title, v.is_text, v.has_savers, v.needs_checkpoint, v.has_save_pass);
}
void fields(auto& f, Is<Coverage::Entry> auto& v) {
    f(v, v.op, v.variable, v.key, v.slice, v.shape);
}
void fields(auto& f, Is<Coverage::SaveOp> auto& v) {
    f(v, v.name, v.op, v.scope, v.device, v.saver, v.shard, v.entries);
}
void fields(auto& f, Is<Coverage::Saver> auto& v) {
    f(v, v.name, v.version, v.is_sharded, v.settings, v.ops);
}
void fields(auto& f, Is<Coverage::Variable> auto& v) {
    f(v, base<GraphVariable>(v), v.persistence, v.reason, v.entries);
}
void fields(auto& f, Is<Coverage> auto& v) {
    f(v, v.info, v.node_count, v.variables, v.savers, v.ops, v.entries, v.unsharded, v.findings, v.notes);
}
void fields(auto& f, Is<CrossCheck::Mismatch> auto& v) {
    f(v, v.kind, v.key, v.in_graph, v.stored, v.variables);
}
void fields(auto& f, Is<CrossCheck> auto& v) {
    f(v, v.checkpoint_name, as_path(v.checkpoint_path), v.saver, v.agreeing, v.mismatches, v.findings);
}
void fields(auto& f, Is<GraphReport> auto& v) {
    f(v, v.coverage, v.cross_check);
}

}  // namespace ckptscope::protocol
