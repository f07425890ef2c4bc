#pragma once

#include "core/backend/backend.h"
#include "core/backend/protocol/fields.h"

// The fields of runs, and of what is known about them.
namespace ckptscope::protocol {

void fields(auto& f, Is<Space> auto& v) {
    f(v, v.free, v.total);
}
void fields(auto& f, Is<Fault::AffectedSave> auto& v) {
    f(v, v.name, v.norm);
}
void fields(auto& f, Is<Fault> auto& v) {
    f(v, v.kind, v.first_save, v.earlier_saves, v.last_good, v.last_resumable, v.resolved_by, v.variables,
      v.affected, v.message, v.remark, v.label);
}
void fields(auto& f, Is<SaveUsage> auto& v) {
    f(v, v.is_pinned, v.is_rotated, v.can_resume, v.is_weights_only, v.is_best, v.keep_reason, v.pointers);
}
void fields(auto& f, Is<SaveContents> auto& v) {
    f(v, v.damage, v.unread, v.variable_count, v.variables_digest, v.weight_names, v.weight_sizes,
      v.has_optimizer, v.has_not_finite, v.stored_step, v.stored_epoch);
}
void fields(auto& f, Is<Save> auto& v) {
    f(v, base<SaveUsage>(v), base<SaveContents>(v), v.name, v.label, as_path(v.path), v.step, v.position,
      v.pattern, v.state, v.remark, v.origin, v.files, v.subfolder, v.bytes, v.is_link, v.time,
      v.is_being_written, v.base, as_path(v.replayed_path));
}
void fields(auto& f, Is<ShelvedSave> auto& v) {
    f(v, base<Save>(v), v.shelf, v.change);
}
void fields(auto& f, Is<Run> auto& v) {
    f(v, v.framework, v.unit, as_path(v.folder), v.saves, v.resuming, v.resume, v.pointed_at, v.resume_advice,
      v.findings, v.shelved, v.increments, v.latest_increment, v.resume_increment, v.recorded_faults,
      v.needs_repair, v.is_interrupted);
}
void fields(auto& f, Is<ScalarSeries::Point> auto& v) {
    f(v, v.position, v.value);
}
void fields(auto& f, Is<ScalarSeries> auto& v) {
    f(v, v.name, v.points);
}
void fields(auto& f, Is<RunLog> auto& v) {
    f(v, v.series, v.findings, as_path(v.sources));
}
void fields(auto& f, Is<Browsed> auto& v) {
    f(v, as_path(v.path), v.is_graph, v.run, v.save, v.checkpoint, v.failure, v.watch, v.listener);
}

void fields(auto& f, Is<Listener> auto& v) {
    f(v, v.id, v.version, v.title, v.can_restore);
}
void fields(auto& f, Is<RunUpdate> auto& v) {
    f(v, v.run, v.log, v.listener);
}
void fields(auto& f, Is<TrainerCommand> auto& v) {
    f(v, as_path(v.run), as_path(v.restore_from), v.and_stop, v.force, v.timeout);
}
void fields(auto& f, Is<TrainerReply> auto& v) {
    f(v, v.name, as_path(v.path), v.trainer);
}

void fields(auto& f, Is<OptimizerValues> auto& v) {
    f(v, v.steps, v.learning_rate);
}
void fields(auto& f, Is<Drift::Cell> auto& v) {
    f(v, v.change, v.l2, v.orthogonal_l2, v.norm, v.not_finite, v.distance, v.state, v.is_huge, v.is_decoded);
}
void fields(auto& f, Is<Drift::Track> auto& v) {
    f(v, v.name, v.display_name, v.is_named_by_position, v.role, v.dtype, v.count, v.is_parameter,
      v.is_matrix, v.is_step_counter, v.second_moment, v.cells, v.keys, v.slices);
}
void fields(auto& f, Is<Drift::Column> auto& v) {
    f(v, v.save, v.can_resume, v.is_of_another_training, v.has_not_finite, v.failures, v.optimizer);
}
void fields(auto& f, Is<Drift> auto& v) {
    f(v, v.columns, v.tracks, v.is_complete);
}
void fields(auto& f, Is<Diagnosis> auto& v) {
    f(v, v.faults, v.last_good, v.last_resumable, v.unread, v.save_count, v.is_complete);
}
void fields(auto& f, Is<RunCheck> auto& v) {
    f(v, v.run, v.is_one_save, v.drift, v.log, v.diagnosis, as_path(v.sources));
}
void fields(auto& f, Is<RunComparison::Point> auto& v) {
    f(v, v.position, v.save_a, v.save_b, v.distance, v.variables);
}
void fields(auto& f, Is<RunComparison::Setting> auto& v) {
    f(v, v.name, v.a, v.b);
}
void fields(auto& f, Is<RunComparison> auto& v) {
    f(v, v.points, v.settings, v.findings);
}

void fields(auto& f, Is<FoundRun> auto& v) {
    f(v, as_path(v.path), v.framework, v.is_model, as_path(v.link_target), v.saves, v.bytes, v.last_step,
      v.unit, v.resume, v.time);
}
void fields(auto& f, Is<FolderSearch> auto& v) {
    f(v, as_path(v.folder), v.unread, as_path(v.data_folders), as_path(v.links), v.space);
}
void fields(auto& f, Is<RunMetric> auto& v) {
    f(v, v.name, v.is_highest, v.values, v.best_save, v.best);
}
void fields(auto& f, Is<RunSummary::Prunable> auto& v) {
    f(v, v.newer, v.bytes, v.may_be_best);
}
void fields(auto& f, Is<RunSummary> auto& v) {
    f(v, v.run, v.curve, v.metric, v.diagnosis, v.is_training, v.may_be_data, v.last_written, v.trash_bytes,
      v.space, as_path(v.log_sources), v.prunable, v.why_best_is_unknown);
}

}  // namespace ckptscope::protocol
