#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/keyed_table.h"
#include "core/model/checkpoint/renames.h"

// A checkpoint as its model sees it, with one variable for each keyed table.
namespace ckptscope {

/// Replaces each table's entries with one variable of the table's name, which holds the parts' values end to
/// end and has the slots as its group. Findings are renamed to match. Without tables, nothing changes.
Checkpoint join_tables(Checkpoint checkpoint);
CheckpointPtr join_tables(const CheckpointPtr& checkpoint);

/// The variable that `join_tables` creates for a table.
Variable variable_for(const TablePtr& table);

/// The size that the model fixes: a variable's elements, or the width of a table, whose rows come and go.
inline std::uint64_t model_size(const Variable& variable) {
    return variable.table ? variable.table->dim() : variable.count();
}

/// Null if there is none of this name.
TablePtr table_named(const Checkpoint& checkpoint, std::string_view name);
/// Throws if there is none, and suggests similar names.
TablePtr find_table(const Checkpoint& checkpoint, std::string_view name);
std::vector<TablePtr> slots_of(const Checkpoint& checkpoint, const KeyedTable& table);

/// Rules apply to the stored names of a table's parts. If none matches, they apply to the table's name.
TableName renamed(const std::vector<Rename>& rules, const KeyedTable& table);
std::string renamed(const std::vector<Rename>& rules, const Variable& variable);
/// Throws if a rule renames none of the variables, and suggests similar names. A restore also pairs Keras
/// weights by the names that are shown, but only stored names can be written.
void require_applicable(const std::vector<Rename>& rules, const Checkpoint& checkpoint,
                        bool tries_shown_names);

}  // namespace ckptscope
