#include "core/model/checkpoint/keyed_table.h"

namespace ckptscope {
namespace {

/// Nothing unless every part has the column for each of its keys.
std::optional<Variable> joined(const KeyedTable& table, std::string_view suffix, const KeyedRows& rows,
                               bool is_matrix) {
    std::optional<Variable> whole;
    for (std::size_t part = 0; part < table.parts.size(); ++part) {
        const Variable* entry = suffix.empty() ? nullptr : table.parts[part].entry(suffix);
        if (entry == nullptr || entry->shape.size() != (is_matrix ? 2U : 1U) ||
            entry->shape[0] != rows.rows_in(part) ||
            (whole ? entry->dtype != whole->dtype
                   : !is_matrix && entry->dtype != DType::Int64 && entry->dtype != DType::Int32)) {
            if (rows.rows_in(part) > 0) {
                return std::nullopt;
            }
            continue;
        }
        if (!whole) {
            whole = Variable{.name = table.name.text(), .dtype = entry->dtype, .shape = entry->shape};
            whole->shape[0] = rows.size();
        }
        for (Piece piece : entry->pieces) {
            piece.box.start[0] += rows.part_starts[part];
            if (piece.box.count() > 0) {
                whole->pieces.push_back(std::move(piece));
            }
        }
    }
    return whole;
}

KeyedRows rows_of(const KeyedTable& table, const TableScheme::Suffixes& suffixes) {
    KeyedRows rows;
    for (const KeyedTable::Part& part : table.parts) {
        const Variable* keys =
            suffixes[KeyColumn::Keys].empty() ? nullptr : part.entry(suffixes[KeyColumn::Keys]);
        rows.part_starts.push_back(rows.size() + (keys != nullptr ? keys->count() : 0));
    }
    std::optional<Variable> keys = joined(table, suffixes[KeyColumn::Keys], rows, false);
    if (!keys) {
        return {.keys = {.name = table.name.text(), .dtype = DType::Int64, .shape = {0}},
                .part_starts = std::vector<std::uint64_t>(table.parts.size() + 1)};
    }
    rows.keys = *std::move(keys);
    rows.values = joined(table, suffixes[KeyColumn::Values], rows, true);
    rows.versions = joined(table, suffixes[KeyColumn::Versions], rows, false);
    rows.counts = joined(table, suffixes[KeyColumn::Counts], rows, false);
    return rows;
}

}  // namespace

std::size_t KeyedRows::part_of(std::uint64_t row) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(part_starts, row) - part_starts.begin() - 1);
}

const Variable* KeyedRows::column(KeyColumn which) const {
    const auto if_there = [](const std::optional<Variable>& column) { return column ? &*column : nullptr; };
    switch (which) {
        case KeyColumn::Keys: return &keys;
        case KeyColumn::Values: return if_there(values);
        case KeyColumn::Versions: return if_there(versions);
        case KeyColumn::Counts: return if_there(counts);
        default: return nullptr;
    }
}

std::uint64_t KeyedRows::bytes_a_key() const {
    return values ? values->shape[1] * width_of(values->dtype) : sizeof(std::int64_t);
}

const Variable* KeyedTable::Part::entry(std::string_view suffix) const {
    const auto found = entries.find(suffix);
    return found != entries.end() ? &found->second : nullptr;
}

void KeyedTable::join() {
    admitted = rows_of(*this, scheme->admitted);
    filtered = rows_of(*this, scheme->filtered);
}

std::vector<std::string> KeyedTable::entry_names() const {
    std::vector<std::string> names = misfits;
    for (const Part& part : parts) {
        for (const auto& [suffix, entry] : part.entries) {
            names.push_back(name_of(part) + suffix);
        }
    }
    return names;
}

std::uint64_t KeyedTable::rows_outside() const {
    std::uint64_t rows = 0;
    for (const Part& part : parts) {
        rows += part.rows_outside;
    }
    return rows;
}

bool KeyedTable::has_side_files() const {
    return std::ranges::any_of(parts, [](const Part& part) { return !part.side_files.empty(); });
}

std::uint64_t KeyedTable::bytes() const {
    std::uint64_t total = 0;
    for (const Part& part : parts) {
        for (const auto& [suffix, entry] : part.entries) {
            total += entry.bytes();
        }
    }
    return total;
}

std::optional<double> KeyedTable::imbalance() const {
    std::uint64_t most = 0;
    for (std::size_t part = 0; part < parts.size(); ++part) {
        most = std::max(most, admitted.rows_in(part));
    }
    return most > 0 ? std::optional(static_cast<double>(most * parts.size()) /
                                    static_cast<double>(admitted.size()))
                    : std::nullopt;
}

}  // namespace ckptscope
