#pragma once

#include <array>
#include <map>

#include "core/model/checkpoint/variable.h"

// Tables whose rows are found by an integer key and not by their position. The stored entries stay the
// checkpoint's variables, and a table says how they belong together.
namespace ckptscope {

/// The columns of a table. Each part stores a column as one entry.
enum class KeyColumn : std::uint8_t {
    Keys,
    Values,
    /// The step of each key's last update.
    Versions,
    /// How often each key was seen.
    Counts,
    /// Where each bucket's keys begin, and where the last one's end.
    Offsets,
};

inline constexpr std::array kKeyColumns = {KeyColumn::Keys, KeyColumn::Values, KeyColumn::Versions,
                                           KeyColumn::Counts, KeyColumn::Offsets};

/// A framework's way of storing tables. A key's bucket is the key mod `buckets`, and its part is the bucket
/// mod the number of parts.
struct TableScheme {
    /// For each column, the suffix that follows the part's name. Empty if there is no such entry.
    struct Suffixes {
        std::array<std::string_view, kKeyColumns.size()> by_column;

        std::string_view operator[](KeyColumn column) const {
            return by_column.at(static_cast<std::size_t>(column));
        }
    };

    std::string_view framework;
    std::uint32_t buckets = 1;
    /// The text before a part's number in a name: "/part_".
    std::string_view part_mark;
    Suffixes admitted;
    Suffixes filtered;
    /// The text that follows the checkpoint's name in the names of a part's side files.
    std::string (*side_stem)(std::string_view part_name) = nullptr;

    std::uint32_t bucket_of(std::int64_t key) const {
        const std::int64_t rest = key % buckets;
        return static_cast<std::uint32_t>(rest < 0 ? rest + buckets : rest);
    }
};

/// Keys and what is stored for each, with the parts joined end to end. A column is there only if every part
/// has it for each of its keys.
struct KeyedRows {
    Variable keys;
    std::optional<Variable> values;
    std::optional<Variable> versions;
    std::optional<Variable> counts;
    /// The first row of each part, and then the number of rows.
    std::vector<std::uint64_t> part_starts = {0};

    std::uint64_t size() const { return part_starts.back(); }
    std::uint64_t rows_in(std::size_t part) const { return part_starts.at(part + 1) - part_starts[part]; }
    std::size_t part_of(std::uint64_t row) const;
    /// Null if the column is missing, and always for the offsets.
    const Variable* column(KeyColumn which) const;
    std::uint64_t bytes_a_key() const;
};

/// A table's name, split where a part's suffix is inserted: "emb" and "/Adagrad".
struct TableName {
    /// A table shares it with its slots, and with its other blocks of columns.
    std::string stem;
    std::string ending;

    std::string text() const { return stem + ending; }
    bool operator==(const TableName&) const = default;
};

/// A file beside the checkpoint.
struct SideFile {
    /// The end of its name, which may lead into a folder.
    std::string ending;
    FilePtr file;
};

struct KeyedTable {
    struct Part {
        /// "/part_3", or nothing in a table that is not partitioned.
        std::string mark;
        std::uint64_t number = 0;
        /// Keyed by suffix. Some are not columns, such as an optimizer's beta powers.
        std::map<std::string, Variable, std::less<>> entries;
        /// They hold further rows, which can be counted and copied, but not read.
        std::vector<SideFile> side_files;
        std::uint64_t rows_outside = 0;

        const Variable* entry(std::string_view suffix) const;
    };

    const TableScheme* scheme = nullptr;
    TableName name;
    /// For an optimizer slot, the name of the weights' table.
    std::string slot_of;
    /// In the order of their numbers. There is at least one, and all have the same types and width.
    std::vector<Part> parts;
    /// The names of the entries of parts that do not fit in. With any, the table is damaged.
    std::vector<std::string> misfits;
    KeyedRows admitted;
    /// The keys that a filter has not let in yet. They have no values.
    KeyedRows filtered;

    /// Computes `admitted` and `filtered` from the parts.
    void join();

    std::string name_of(const Part& part) const { return name.stem + part.mark + name.ending; }
    /// For an optimizer slot: "Adagrad".
    std::string slot_label() const { return name.text().substr(name.text().rfind('/') + 1); }
    /// The entry names of all parts, plus `misfits`.
    std::vector<std::string> entry_names() const;
    std::uint64_t dim() const { return admitted.values->shape[1]; }
    /// According to the names: the highest part number plus one.
    std::uint64_t part_count() const { return parts.back().number + 1; }
    std::uint64_t rows_outside() const;
    bool has_side_files() const;
    std::uint64_t bytes() const;
    /// The largest part's row count divided by the mean. Nullopt for a table without rows.
    std::optional<double> imbalance() const;
};

using TablePtr = std::shared_ptr<const KeyedTable>;

}  // namespace ckptscope
