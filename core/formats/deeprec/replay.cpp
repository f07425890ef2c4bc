#include <fmt/format.h>

#include <set>

#include "core/base/path.h"
#include "core/base/text.h"
#include "core/formats/deeprec/bundle_format.h"
#include "core/formats/deeprec/tables.h"
#include "core/formats/endings.h"
#include "core/formats/tensorflow/roles.h"
#include "core/formats/tensorflow/tensor_wire.h"
#include "core/keyed/column_reader.h"
#include "core/keyed/rebuilding.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/source/patched_source.h"

namespace ckptscope::deeprec {
namespace {

class Replayer {
public:
    Replayer(const Checkpoint& base, const Checkpoint& increment, JobContext& job)
        : base_(&base), increment_(&increment), job_(&job) {}

    Checkpoint replay() && {
        Checkpoint result{.format = base_->format,
                          .path = increment_->replayed_path,
                          .name = std::string(base_name(increment_->replayed_path)),
                          .base_path = base_->path,
                          .facts = {{.name = "Replayed on", .value = base_->name}}};
        auto slicings = std::make_shared<tensorflow::Slicings>();
        for (const Checkpoint* side : {base_, increment_}) {
            take_dense(*side, *slicings);
            std::ranges::copy(side->shards, std::back_inserter(result.shards));
            std::ranges::copy_if(side->findings, std::back_inserter(result.findings),
                                 [&](const Finding& finding) { return side == base_ || finding.is_error(); });
        }
        patch_rows();
        std::ranges::for_each(base_->tables,
                              [&](const TablePtr& table) { add_table(result, replayed(*table)); });
        for (auto& [name, variable] : dense_) {
            result.variables.push_back(std::move(variable));
        }
        for (const TablePtr& table : increment_->tables) {
            if (!table_named(*base_, table->name.text())) {
                throw misfit(table->name.text(), "has no such table");
            }
        }
        std::ranges::sort(result.variables, {}, &Variable::name);
        std::vector<Role> roles;
        std::ranges::transform(result.variables, std::back_inserter(roles), &Variable::role);
        tensorflow::assign_roles(result, *job_);
        for (std::size_t index = 0; index < roles.size(); ++index) {
            result.variables[index].role = roles[index];
        }
        result.origin = std::move(slicings);
        return result;
    }

private:
    Error misfit(const std::string& variable, const std::string& clause) const {
        return damaged(increment_->path,
                       fmt::format("{} {}, so it cannot be this increment's base", base_->name, clause))
            .in_variable(variable);
    }

    void take_dense(const Checkpoint& side, tensorflow::Slicings& slicings) {
        std::set<std::string> entries;
        for (const TablePtr& table : side.tables) {
            std::ranges::move(table->entry_names(), std::inserter(entries, entries.end()));
        }
        const auto* own = dynamic_cast<const tensorflow::Slicings*>(side.origin.get());
        for (const Variable& variable : side.variables) {
            if (entries.contains(variable.name)) {
                continue;
            }
            dense_.insert_or_assign(variable.name, variable);
            slicings.by_name.erase(variable.name);
            if (own != nullptr && own->by_name.contains(variable.name)) {
                slicings.by_name.insert(*own->by_name.find(variable.name));
            }
        }
    }

    /// The piece that an increment's row numbers refer to: all of `name`, or slice i for `name/part_i`.
    std::pair<Variable*, Box> rows_named(const std::string& name) {
        if (const auto whole = dense_.find(name); whole != dense_.end()) {
            return {&whole->second, Box::whole(whole->second.shape)};
        }
        const std::size_t mark = name.rfind(kFullScheme.part_mark);
        const auto sliced = mark != std::string::npos ? dense_.find(name.substr(0, mark)) : dense_.end();
        const std::optional<std::size_t> number =
            sliced != dense_.end()
                ? parse_number<std::size_t>(name.substr(mark + kFullScheme.part_mark.size()))
                : std::nullopt;
        if (!number || *number >= sliced->second.pieces.size()) {
            throw misfit(name, "has no such variable");
        }
        std::vector<Box> boxes;
        std::ranges::transform(sliced->second.pieces, std::back_inserter(boxes), &Piece::box);
        std::ranges::sort(boxes, {}, &Box::start);
        return {&sliced->second, boxes[*number]};
    }

    /// A dense matrix with sparse gradients may be stored as only the rows that have changed.
    void patch_rows() {
        const std::string_view suffix = kIncrementScheme.admitted[KeyColumn::Keys];
        for (const Variable& keys : increment_->variables) {
            if (!keys.name.ends_with(suffix) || dense_.erase(keys.name) == 0) {
                continue;
            }
            const std::string name = without_ending(keys.name, suffix);
            const auto values =
                dense_.extract(name + std::string(kIncrementScheme.admitted[KeyColumn::Values]));
            const auto [variable, box] = rows_named(name);
            Shape shape = box.shape;
            if (!shape.empty()) {
                shape[0] = keys.count();
            }
            const bool has_numbers =
                keys.shape.size() == 1 && (keys.dtype == DType::Int64 || keys.dtype == DType::Int32);
            if (keys.count() > 0 &&
                (!values || !has_numbers || shape.empty() || values.mapped().dtype != variable->dtype ||
                 values.mapped().shape != shape || !is_numeric(variable->dtype))) {
                throw misfit(name, "has rows of another type or shape");
            }
            if (keys.count() > 0) {
                patch(*variable, box, keys, values.mapped());
            }
        }
    }

    void patch(Variable& variable, const Box& box, const Variable& keys, const Variable& values) const {
        auto rows = std::make_shared<RowPatch>(RowPatch{.values = values, .box = box});
        ReadContext context(*job_);
        ColumnReader(keys, context).scan([&](std::uint64_t place, ColumnReader::Integers numbers) {
            for (const std::int64_t number : numbers) {
                if (number >= 0 && std::cmp_less(number, box.shape[0])) {
                    rows->rows.emplace_back(box.start[0] + static_cast<std::uint64_t>(number), place);
                }
                ++place;
            }
        });
        std::ranges::sort(rows->rows);
        for (Piece& piece : variable.pieces) {
            if (piece.box.overlaps(box)) {
                piece.source = patched_source(piece, rows);
            }
        }
    }

    KeyedTable replayed(KeyedTable table) {
        // An entry that is not a table column is a dense variable, which the increment replaces.
        for (KeyedTable::Part& part : table.parts) {
            for (auto& [suffix, entry] : part.entries) {
                if (auto newer = dense_.extract(entry.name)) {
                    entry = std::move(newer.mapped());
                }
            }
        }
        const TablePtr rows = table_named(*increment_, table.name.text());
        if (!rows || rows->admitted.size() == 0) {
            return table;
        }
        if (rows->dim() != table.dim() || rows->admitted.values->dtype != table.admitted.values->dtype ||
            rows->admitted.keys.dtype != table.admitted.keys.dtype) {
            throw misfit(table.name.text(), "has keys or rows of another type or width");
        }
        try {
            return rebuild(table, {.increment = table.admitted.size() > 0 ? rows : without_unrecorded(*rows)},
                           *job_)
                .table;
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::BadRequest) {
                throw;
            }
            throw damaged(increment_->path,
                          fmt::format("it cannot be replayed on {}: {}", base_->name, error.problem().cause),
                          error.problem().hint)
                .in_variable(table.name.text());
        }
    }

    /// An increment has zeros in columns that are not recorded. Only a base with keys shows which those are.
    TablePtr without_unrecorded(KeyedTable table) const {
        ReadContext context(*job_);
        for (std::optional<Variable>* column : {&table.admitted.versions, &table.admitted.counts}) {
            bool is_recorded = false;
            if (*column) {
                ColumnReader(**column, context)
                    .scan([&is_recorded](std::uint64_t /*row*/, ColumnReader::Integers run) {
                        is_recorded = is_recorded || std::ranges::any_of(run, std::identity());
                    });
            }
            *column = is_recorded ? *column : std::nullopt;
        }
        return std::make_shared<const KeyedTable>(std::move(table));
    }

    const Checkpoint* base_;
    const Checkpoint* increment_;
    JobContext* job_;
    std::map<std::string, Variable> dense_;
};

}  // namespace

Checkpoint replay(const Checkpoint& base, const Checkpoint& increment, JobContext& job) {
    return Replayer(base, increment, job).replay();
}

}  // namespace ckptscope::deeprec
