#pragma once

#include "core/backend/protocol/fields.h"
#include "core/io/storage.h"
#include "core/model/checkpoint/vocabulary.h"
#include "core/model/tensor/plane.h"
#include "core/model/tensor/slice.h"

// The fields of errors, and of a checkpoint's index.
namespace ckptscope::protocol {

void fields(auto& f, Is<Hint::Sentence> auto& v) {
    f(v, v.verb, v.remedy, v.argument, v.words);
}
void fields(auto& f, Is<Problem> auto& v) {
    f(v, Marked{&v.file, Text::ShownPath}, v.variable, v.offset, v.cause, v.hint, v.is_stale, v.is_unreadable,
      v.error_number);
}
void fields(auto& f, Is<Finding> auto& v) {
    f(v, base<Problem>(v), v.severity);
}

void fields(auto& f, Is<Box> auto& v) {
    f(v, v.start, v.shape);
}
void fields(auto& f, Is<Slice> auto& v) {
    f(v, v.box, v.steps, v.shape);
}
void fields(auto& f, Is<Window> auto& v) {
    f(v, v.top, v.left, v.rows, v.columns);
}
void fields(auto& f, Is<Plane> auto& v) {
    f(v, v.shape, v.row_axis, v.column_axis, v.held, v.is_flattened);
}

void fields(auto& f, Is<Entry> auto& v) {
    f(v, v.name, v.kind, v.size, v.modified, v.is_link, v.is_public);
}
void fields(auto& f, Is<Extent> auto& v) {
    f(v, v.file, v.offset, v.length);
}
void fields(auto& f, Is<Checksum> auto& v) {
    f(v, v.extent, v.expected, v.kind, Unsent(), Unsent());
}
void fields(auto& f, Is<Piece> auto& v) {
    f(v, v.box, v.source, v.replicas, v.is_padding);
}
void fields(auto& f, Is<Variable> auto& v) {
    f(v, v.name, v.friendly_name, v.program_name, v.is_named_by_position, v.dtype, v.opaque_type, v.role,
      v.counts_as_parameters, v.is_packed, v.has_fixed_dtype, v.is_pickled_array, v.is_master, v.part,
      v.shape_is_known, v.shape, v.pieces, v.working_copies, v.table);
}

void fields(auto& f, Is<KeyedRows> auto& v) {
    f(v, v.keys, v.values, v.versions, v.counts, v.part_starts);
}
void fields(auto& f, Is<TableName> auto& v) {
    f(v, v.stem, v.ending);
}
void fields(auto& f, Is<SideFile> auto& v) {
    f(v, v.ending, v.file);
}
void fields(auto& f, Is<KeyedTable::Part> auto& v) {
    f(v, v.mark, v.number, v.entries, v.side_files, v.rows_outside);
}
void fields(auto& f, Is<KeyedTable> auto& v) {
    f(v, v.scheme, v.name, v.slot_of, v.parts, v.misfits, v.admitted, v.filtered);
}

void fields(auto& f, Is<Group::Member> auto& v) {
    f(v, v.variable, v.label, v.kind);
}
void fields(auto& f, Is<Group> auto& v) {
    f(v, v.head, v.members);
}
void fields(auto& f, Is<StatePool::State> auto& v) {
    f(v, v.key, v.slots, v.likely, v.is_order_stored);
}
void fields(auto& f, Is<StatePool> auto& v) {
    f(v, v.states, v.weights);
}
void fields(auto& f, Is<SavePart> auto& v) {
    f(v, v.name, v.role, v.checkpoint, v.is_named_by_a_trainer);
}
void fields(auto& f, Is<PieceId> auto& v) {
    f(v, v.variable, v.piece);
}
void fields(auto& f, Is<Fact> auto& v) {
    f(v, v.name, v.value, v.children, v.kind);
}
void fields(auto& f, Is<FormatInfo> auto& v) {
    f(v, v.id, v.title, v.scope_separator, v.has_checksums, v.shard_noun, v.framework, v.partitions_tables,
      v.has_state_dicts, v.has_fixed_layout, v.has_outputs_last, v.is_shardable);
}
void fields(auto& f, Is<PlainCounter> auto& v) {
    f(v, v.name, v.value);
}
void fields(auto& f, Is<VariableRoles> auto& v) {
    f(v, v.groups, v.pools, v.unplaced_masters, v.has_placed_state, v.resuming_without_masters, v.tied_apart,
      v.step_counter, v.save_counter, v.plain_counter, v.manifest);
}
void fields(auto& f, Is<RankPosition> auto& v) {
    f(v, v.data, v.tensor, v.pipeline, v.contents, v.is_gathered);
}
void fields(auto& f, Is<CheckpointFiles> auto& v) {
    f(v, v.shards, as_path(v.ranks), v.is_of_a_later_rank, v.padded, v.checksums, v.file_checksums,
      v.unlisted, v.documents, Unsent(), v.computed_with, v.has_merged_adapter);
}
void fields(auto& f, Is<Checkpoint> auto& v) {
    f(v, base<VariableRoles>(v), base<CheckpointFiles>(v), v.format, as_path(v.path), v.name, v.variables,
      v.parts, v.tables, as_path(v.replayed_path), as_path(v.base_path), v.facts, v.findings, Unsent(),
      Unsent());
}

void fields(auto& f, Is<NameFilter> auto& v) {
    f(v, v.match, v.exclude);
}
void fields(auto& f, Is<Vocabulary> auto& v) {
    f(v, as_path(v.path), v.words, v.states_ids, v.is_a_tokenizer);
}

}  // namespace ckptscope::protocol
