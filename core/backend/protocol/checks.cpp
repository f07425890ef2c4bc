#include "core/backend/protocol/checks.h"

#include "core/backend/protocol/translator.h"
#include "core/base/limits.h"

namespace ckptscope::protocol {
namespace {

bool has_no_null(const auto& pointers) {
    return std::ranges::count(pointers, nullptr) == 0;
}

bool are_below(const std::vector<std::size_t>& numbers, std::size_t count) {
    return std::ranges::all_of(numbers, [count](std::size_t number) { return number < count; });
}

bool is_below(std::optional<std::size_t> number, std::size_t count) {
    return !number || *number < count;
}

void check_rows(const KeyedRows& rows, std::size_t parts) {
    require(rows.part_starts.size() == parts + 1 && rows.part_starts[0] == 0 &&
                std::ranges::is_sorted(rows.part_starts) && (!rows.values || rows.values->shape.size() == 2),
            "table");
    for (const KeyColumn which : kKeyColumns) {
        require(rows.column(which) == nullptr || rows.column(which)->table == nullptr, "table");
    }
}

void check_roles(const Checkpoint& checkpoint) {
    const std::size_t count = checkpoint.variables.size();
    const auto check_members = [count](const std::vector<Group::Member>& members) {
        require(std::ranges::all_of(members,
                                    [count](const Group::Member& each) { return each.variable < count; }),
                "group");
    };
    for (const Group& group : checkpoint.groups) {
        require(group.head < count, "group");
        check_members(group.members);
    }
    for (const StatePool& pool : checkpoint.pools) {
        require(are_below(pool.weights, count), "group");
        for (const StatePool::State& state : pool.states) {
            require(is_below(state.likely, count), "group");
            check_members(state.slots);
        }
    }
    require(is_below(checkpoint.step_counter, count) && is_below(checkpoint.save_counter, count) &&
                is_below(checkpoint.manifest, count),
            "counter");
    for (const std::vector<std::string>& names : checkpoint.tied_apart) {
        require(!names.empty() && std::ranges::all_of(names,
                                                      [&](const std::string& name) {
                                                          return checkpoint.index_of(name).has_value();
                                                      }),
                "tied weight");
    }
}

void check_tables(const Checkpoint& checkpoint) {
    require(has_no_null(checkpoint.tables), "table");
    if (std::ranges::any_of(checkpoint.variables,
                            [](const Variable& each) { return each.table != nullptr; })) {
        return;  // Its tables are joined, so their entries are no variables.
    }
    for (const TablePtr& table : checkpoint.tables) {
        for (const std::string& entry : table->entry_names()) {
            require(checkpoint.index_of(entry).has_value(), "table");
        }
    }
}

/// Pieces may share a source, so a short message could list more extents than memory holds.
void check_extent_count(const Checkpoint& checkpoint) {
    std::uint64_t extents = 0;
    const auto count = [&extents](const Variable& variable) {
        for (const Piece& piece : variable.pieces) {
            for (const Source* copy : piece.copies()) {
                extents += copy->extents().size();
                require(extents <= limits::kIndexExtents, "number of pieces");
            }
        }
    };
    for (const Variable& variable : checkpoint.variables) {
        count(variable);
        std::ranges::for_each(variable.working_copies, count);
    }
}

}  // namespace

void check(const Box& box) {
    require(box.start.size() == box.shape.size() && is_possible(box.shape), "box");
}

void check(const Extent& extent) {
    require(extent.file != nullptr, "file");
}

void check(const Variable& variable) {
    require(is_possible(variable.shape), "shape");
    for (const Piece& piece : variable.pieces) {
        require(piece.source && has_no_null(piece.replicas) && piece.box.rank() == variable.shape.size() &&
                    piece.box.lies_within(variable.shape),
                "piece");
    }
    for (const Variable& copy : variable.working_copies) {
        require(!copy.pieces.empty() && copy.working_copies.empty() && !copy.table, "working copy");
    }
}

void check(const KeyedTable& table) {
    require(!table.parts.empty() && table.admitted.values &&
                table.admitted.values->name == table.name.text() &&
                table.admitted.keys.name == table.name.text(),
            "table");
    check_rows(table.admitted, table.parts.size());
    check_rows(table.filtered, table.parts.size());
    for (const KeyedTable::Part& part : table.parts) {
        require(part.entry(table.scheme->admitted[KeyColumn::Values]) != nullptr &&
                    std::ranges::count(part.side_files, nullptr, &SideFile::file) == 0 &&
                    std::ranges::all_of(part.entries, [](const auto& entry) { return !entry.second.table; }),
                "table");
    }
}

void check(const Checkpoint& checkpoint) {
    require(std::ranges::adjacent_find(checkpoint.variables, std::greater_equal(), &Variable::name) ==
                checkpoint.variables.end(),
            "order of variables");
    require(has_no_null(checkpoint.shards) && has_no_null(checkpoint.documents), "file");
    for (const SavePart& part : checkpoint.parts) {
        require(part.checkpoint && part.checkpoint->parts.empty(), "part");
    }
    for (const Variable& variable : checkpoint.variables) {
        require(variable.part == 0 || (variable.part < checkpoint.parts.size() &&
                                       variable.name.size() > checkpoint.parts[variable.part].name.size()),
                "part");
    }
    check_roles(checkpoint);
    check_tables(checkpoint);
    check_extent_count(checkpoint);
}

void check(const Browsed& browsed) {
    require(browsed.is_graph || browsed.run || browsed.checkpoint, "checkpoint");
}

void check(const VerifiedSave& save) {
    require(save.checkpoint != nullptr, "checkpoint");
    check_against(*save.checkpoint, save.result);
}

void check(const BoxValues::Part& part) {
    require(part.failure || part.values.size() == part.box.count(), "list of values");
}

void check(const Picture& picture) {
    require(checked_product(picture.rows, picture.columns) == picture.cells.size() &&
                picture.rows <= picture.window.rows && picture.columns <= picture.window.columns,
            "picture");
}

void check(const Comparison& comparison) {
    require(comparison.a && comparison.b, "checkpoint");
    for (const ComparisonRow& row : comparison.rows) {
        const Pairing& pairing = row.pairing;
        require(is_below(pairing.a, comparison.a->variables.size()) &&
                    is_below(pairing.b, comparison.b->variables.size()) &&
                    pairing.a.has_value() == (row.status != Status::Added) &&
                    pairing.b.has_value() == (row.status != Status::Removed),
                "comparison");
    }
}

void check(const LineNorms& norms) {
    require(norms.outliers <= norms.largest.size(), "list of norms");
}

void check(const Drift& drift) {
    const std::size_t columns = drift.columns.size();
    for (const Drift::Track& track : drift.tracks) {
        require(track.cells.size() == columns &&
                    (track.keys.empty() || track.keys.rbegin()->first < columns) &&
                    (track.slices.empty() || track.slices.rbegin()->first < columns),
                "drift");
        for (std::size_t column = 0; column < columns; ++column) {
            require(track.cells[column].distance <= column, "drift");
        }
    }
}

void check(const RunCheck& check) {
    require(!check.is_one_save || !check.run.saves.empty(), "run");
    check_against(check.run, check.drift);
}

void check(const Coverage& coverage) {
    for (const Coverage::Entry& entry : coverage.entries) {
        require(entry.op < coverage.ops.size() && is_below(entry.variable, coverage.variables.size()),
                "graph");
    }
    for (const Coverage::SaveOp& op : coverage.ops) {
        require(op.saver < coverage.savers.size() && are_below(op.entries, coverage.entries.size()), "graph");
    }
    for (const Coverage::Saver& saver : coverage.savers) {
        require(are_below(saver.ops, coverage.ops.size()), "graph");
    }
    for (const Coverage::Variable& variable : coverage.variables) {
        require(are_below(variable.entries, coverage.entries.size()), "graph");
    }
}

void check(const GraphReport& report) {
    if (const std::optional<CrossCheck>& cross = report.cross_check) {
        require(is_below(cross->saver, report.coverage.savers.size()), "graph");
        for (const CrossCheck::Mismatch& mismatch : cross->mismatches) {
            require(are_below(mismatch.variables, report.coverage.variables.size()), "graph");
        }
    }
}

void check(const PlanSummary& plan) {
    require(!plan.prerequisite || !plan.prerequisite->prerequisite, "plan");
}

void check(const Preview& preview) {
    const OpenDraft& draft = preview.draft;
    require(preview.refusal || (preview.id && !preview.plans.empty()), "plan");
    require(std::ranges::count(draft.restorations, nullptr, &OpenRestoration::source) == 0 &&
                has_no_null(draft.averaged) && draft.adapter != std::optional(CheckpointPtr()),
            "checkpoint");
    for (const Match& match : preview.matches) {
        require(draft.base && match.target < draft.base->variables.size() &&
                    match.restoration < draft.restorations.size() &&
                    is_below(match.source, draft.restorations[match.restoration].source->variables.size()),
                "plan");
    }
}

void check_against(const Checkpoint& checkpoint, const Verification& result) {
    for (const auto& [id, files] : result.corrupt) {
        check_variable_number(checkpoint, id.variable);
        require(id.piece < checkpoint.variables[id.variable].pieces.size(), "piece");
    }
}

void check_against(const Run& run, const Drift& drift) {
    std::set<std::string_view> names;
    for (const Save* save : run.with_increments()) {
        names.insert(save->name);
    }
    require(std::ranges::all_of(
                drift.columns, [&names](const Drift::Column& column) { return names.contains(column.save); }),
            "drift");
}

void check_variable_number(const Checkpoint& checkpoint, std::size_t number) {
    require(number < checkpoint.variables.size(), "variable");
}

}  // namespace ckptscope::protocol
