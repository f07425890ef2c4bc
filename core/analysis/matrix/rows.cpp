#include "core/analysis/matrix/rows.h"

#include <fmt/format.h>

#include <cmath>

#include "core/analysis/matrix/matrix_reader.h"
#include "core/analysis/scan/top_k.h"
#include "core/keyed/finding_keys.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope {

namespace {

/// Nullopt if the variable has no such row or key.
std::optional<std::uint64_t> stored_row(const Variable& variable, const MatrixView& view, std::int64_t id,
                                        JobContext& job) {
    if (!variable.table) {
        return id >= 0 && std::cmp_less(id, view.rows) ? std::optional(static_cast<std::uint64_t>(id))
                                                       : std::nullopt;
    }
    const std::optional<KeyRecord> record = look_up(*variable.table, id, job);
    return record && record->is_admitted
               ? std::optional(variable.table->admitted.part_starts.at(record->part) + record->row)
               : std::nullopt;
}

double cosine_of(std::span<const double> a, std::span<const double> b, double norm_of_b) {
    return std::clamp(dot(a, b) / (std::sqrt(dot(a, a)) * norm_of_b), -1.0, 1.0);
}

/// Empty if the checkpoint lacks it.
std::vector<double> row_in(const Checkpoint& checkpoint, const std::string& name, std::int64_t id,
                           JobContext& job) {
    const std::optional<std::size_t> index = checkpoint.index_of(name);
    const std::optional<MatrixView> view =
        index ? MatrixView::of(checkpoint.variables[*index], checkpoint.format) : std::nullopt;
    const std::optional<std::uint64_t> row =
        index && view ? stored_row(checkpoint.variables[*index], *view, id, job) : std::nullopt;
    return index && view && row
               ? MatrixReader(checkpoint.variables[*index], nullptr, *view, MatrixReader::Lines::Rows, job)
                     .read_line(*row)
               : std::vector<double>();
}

}  // namespace

RowIds::RowIds(const Variable& variable, JobContext& job) : context_(job.quiet()) {
    if (variable.table) {
        keys_.emplace(variable.table->admitted.keys, context_);
    }
}

std::int64_t RowIds::of(std::int64_t row) {
    return keys_ ? integer_at(keys_->fetch(static_cast<std::uint64_t>(row)), 0) : row;
}

std::vector<Neighbour> nearest_rows(const Checkpoint& checkpoint, const Variable& variable, std::int64_t row,
                                    std::size_t most, JobContext& job) {
    constexpr std::uint64_t kTileValues = std::uint64_t{1} << 18U;
    const MatrixView view = MatrixView::required(variable, checkpoint);
    const auto refusal = [&](std::string cause) {
        return bad_request_for(checkpoint.path, std::move(cause)).in_variable(variable.name);
    };
    const std::optional<std::uint64_t> own = stored_row(variable, view, row, job.quiet());
    if (!own) {
        throw refusal(variable.table
                          ? fmt::format("it has no row for the key {}", row)
                          : fmt::format("it has no row {}: its rows are 0 to {}", row, view.rows - 1));
    }
    MatrixReader reader(variable, nullptr, view, MatrixReader::Lines::Rows, job);
    const std::vector<double> wanted = reader.read_line(*own);
    const double norm = std::sqrt(dot(wanted, wanted));
    if (!std::isnormal(norm)) {
        throw refusal(fmt::format("row {} {}, so it has no direction", row,
                                  norm == 0 ? "is all zero" : "holds NaN or Inf"));
    }
    TopK<std::pair<double, std::int64_t>> nearest(most);
    job.expect(variable.count());
    reader.read(kTileValues, [&](const Tile& tile) {
        for (std::size_t index = 0; index < tile.lines; ++index) {
            if (const double cosine = cosine_of(tile.line(index), wanted, norm);
                !std::isnan(cosine) && tile.first + index != *own) {
                nearest.add({cosine, -static_cast<std::int64_t>(tile.first + index)});
            }
        }
    });
    RowIds ids(variable, job);
    std::vector<Neighbour> neighbours;
    for (const auto& [cosine, negated] : nearest.sorted()) {
        neighbours.push_back({.index = ids.of(-negated), .cosine = cosine});
    }
    return neighbours;
}

std::vector<RowInSave> follow_row(const Run& run, const std::function<Checkpoint(const Save&)>& open,
                                  const std::string& variable, std::int64_t row, JobContext& job) {
    std::vector<RowInSave> course;
    std::vector<double> first;
    std::vector<double> previous;
    job.expect(run.saves.size());
    for (const Save& save : run.saves) {
        job.advance(1);
        if (save.state != SaveState::Complete) {
            continue;
        }
        RowInSave& point = course.emplace_back(RowInSave{.save = save.name});
        std::vector<double> values;
        try {
            values = row_in(join_tables(open(save)), variable, row, job.quiet());
        } catch (const Error& error) {
            point.failure = error.problem();
        }
        point.has_not_finite = !std::isfinite(dot(values, values));
        if (values.empty() || point.has_not_finite) {
            continue;
        }
        point.norm = std::sqrt(dot(values, values));
        first = first.size() == values.size() ? first : values;
        point.cosine_to_first = cosine_of(first, values, point.norm);
        if (previous.size() == values.size()) {
            std::ranges::transform(values, previous, previous.begin(), std::minus());
            point.moved = std::sqrt(dot(previous, previous));
        }
        previous = std::move(values);
    }
    return course;
}

}  // namespace ckptscope
