#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/keyed_table.h"
#include "core/model/checkpoint/renames.h"

// A checkpoint as its model sees it, with one variable for each keyed table.
namespace ckptscope {

/// In place of a table's entries stands a variable of its name, which holds the parts' values end to end and
/// has its slots as a group. Findings follow. A checkpoint without such entries stays as it is.
Checkpoint folded(Checkpoint checkpoint);
CheckpointPtr folded(const CheckpointPtr& checkpoint);

/// That variable.
Variable variable_for(const TablePtr& table);

/// The size that the model fixes: a variable's elements, or the width of a table, whose rows come and go.
inline std::uint64_t model_size(const Variable& variable) {
    return variable.table ? variable.table->dim() : variable.count();
}

/// Null if there is none of this name.
TablePtr table_named(const Checkpoint& checkpoint, std::string_view name);
/// Throws, with near names, if there is none.
TablePtr find_table(const Checkpoint& checkpoint, std::string_view name);
std::vector<TablePtr> slots_of(const Checkpoint& checkpoint, const KeyedTable& table);

/// Rules apply to the names of a table's parts, as to all stored names, and else to its own.
TableName renamed(const std::vector<Rename>& rules, const KeyedTable& table);
std::string renamed(const std::vector<Rename>& rules, const Variable& variable);

}  // namespace ckptscope
