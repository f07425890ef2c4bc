#pragma once

#include "core/backend/backend.h"
#include "core/backend/protocol/fields.h"

// The fields of requests for changes, and of their plans.
namespace ckptscope::protocol {

template <typename T>
concept ARestoration = Is<T, Restoration> || Is<T, OpenRestoration>;
template <typename T>
concept ADraft = Is<T, Draft> || Is<T, OpenDraft>;

void fields(auto& f, Is<CheckpointName> auto& v) {
    f(v, as_path(v.path), v.name);
}
void fields(auto& f, Is<RowChoice> auto& v) {
    f(v, v.kind, Marked{&v.list, Text::RowList}, as_path(v.vocabulary_from), as_path(v.vocabulary_to),
      v.unrelated, v.unconfirmed, v.width);
}
void fields(auto& f, ARestoration auto& v) {
    f(v, v.source, v.targets, v.renames, v.slots, v.overlap, v.rows);
}
void fields(auto& f, Is<Edits> auto& v) {
    f(v, v.dropped, v.selected, v.strips_optimizer, v.partitions, v.ids, v.drops_filtered, v.least_count,
      v.cast, v.renames, v.shards, v.format);
}
void fields(auto& f, ADraft auto& v) {
    f(v, base<Edits>(v), v.base, v.restorations, v.averaged, v.adapter);
}
void fields(auto& f, Is<Destination> auto& v) {
    f(v, v.kind, as_path(v.path), v.force, v.step, v.keep_last, v.keeps_counter, v.options);
}
void fields(auto& f, Is<RemoveOptions> auto& v) {
    f(v, v.is_permanent, v.force);
}
void fields(auto& f, Is<RetentionRules::Best> auto& v) {
    f(v, v.count, v.metric, v.is_highest);
}
void fields(auto& f, Is<RetentionRules> auto& v) {
    f(v, v.last, v.every, v.hours, v.best, v.named);
}
void fields(auto& f, Is<PruneOptions> auto& v) {
    f(v, v.rules, v.is_permanent);
}
void fields(auto& f, Is<UndoOptions> auto& v) {
    f(v, v.change, v.force);
}

void fields(auto& f, Is<request::Patterns> auto& v) {
    f(v, v.filter, v.targets, v.partitions);
}
void fields(auto& f, Is<request::Write> auto& v) {
    f(v, v.draft, v.destination, v.patterns);
}
void fields(auto& f, Is<request::Remove> auto& v) {
    f(v, as_path(v.saves), v.options, as_path(v.archive));
}
void fields(auto& f, Is<request::Prune> auto& v) {
    f(v, as_path(v.run), v.options, as_path(v.archive));
}
void fields(auto& f, Is<request::ResumeFrom> auto& v) {
    f(v, as_path(v.save), v.force);
}
void fields(auto& f, Is<request::Pin> auto& v) {
    f(v, as_path(v.save), v.keeps_copy);
}
void fields(auto& f, Is<request::Unpin> auto& v) {
    f(v, as_path(v.save));
}
void fields(auto& f, Is<request::Undo> auto& v) {
    f(v, as_path(v.run), v.options);
}
void fields(auto& f, Is<request::EmptyTrash> auto& v) {
    f(v, as_path(v.run));
}
void fields(auto& f, Is<request::Pack> auto& v) {
    f(v, as_path(v.paths), as_path(v.out));
}
void fields(auto& f, Is<request::Unpack> auto& v) {
    f(v, as_path(v.path), as_path(v.out));
}
void fields(auto& f, Is<request::ApplySavePass> auto& v) {
    f(v, as_path(v.graph), as_path(v.out));
}

void fields(auto& f, Is<Remarks> auto& v) {
    f(v, v.notes, v.warnings);
}
void fields(auto& f, Is<Verdict> auto& v) {
    f(v, v.save, v.stays, v.reason, v.bytes);
}
void fields(auto& f, Is<PlanHeader> auto& v) {
    f(v, base<Remarks>(v), v.title, v.kind, as_path(v.folder), v.keeps_ledger_beside, v.framework, v.number,
      v.undoes, v.verdicts, as_path(v.written), v.written_step, v.resumed_before, v.resumed_after, v.advice,
      v.advice_repeats_title, v.space, v.bytes_packed, v.bytes_streamed, v.losses);
}
void fields(auto& f, Is<StepLine> auto& v) {
    f(v, v.verb, v.name, v.remark, v.bytes, v.files);
}
void fields(auto& f, Is<PlanSummary::Entry> auto& v) {
    f(v, v.action, v.name, v.save, v.bytes);
}
void fields(auto& f, Is<PlanSummary> auto& v) {
    f(v, base<PlanHeader>(v), v.steps, v.lines, v.space_text, v.bytes_needed, v.bytes_freed, v.is_empty,
      v.is_permanent, v.takes_saves_away, v.prerequisite);
}
void fields(auto& f, Is<WordCounts> auto& v) {
    f(v, v.kept, v.added, v.dropped, v.some_added, v.some_dropped);
}
void fields(auto& f, Is<Match> auto& v) {
    f(v, v.restoration, v.target, v.source, v.slot, v.fit, v.remark, v.not_finite_before,
      v.not_finite_in_source, v.hint, v.result, v.rows, v.words, v.not_finite_after);
}
void fields(auto& f, Is<NotFiniteForecast> auto& v) {
    f(v, v.not_finite, v.is_all_read, v.unchecked);
}
void fields(auto& f, Is<GraphEdit> auto& v) {
    f(v, v.kind, v.scope, v.node, v.op, v.before, v.after);
}
void fields(auto& f, Is<GraphChanges> auto& v) {
    f(v, v.edits);
}
void fields(auto& f, Is<Preview> auto& v) {
    f(v, v.id, v.refusal, v.plans, v.draft, v.matches, v.forecast, v.suggestions, v.graph);
}
void fields(auto& f, Is<CommitOutcome> auto& v) {
    f(v, v.state, v.remarks);
}
void fields(auto& f, Is<PastChange> auto& v) {
    f(v, v.number, v.title, v.time, v.framework, v.is_undo, v.is_undone, v.is_permanent, v.trashed,
      v.trash_bytes, v.aside_bytes);
}
void fields(auto& f, Is<Trash> auto& v) {
    f(v, as_path(v.folder), v.changes);
}

}  // namespace ckptscope::protocol
