#include "core/formats/deeprec/tables.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "core/base/path.h"
#include "core/base/text.h"
#include "core/formats/endings.h"
#include "core/formats/tensorflow/roles.h"

namespace ckptscope::deeprec {
namespace {

using Part = KeyedTable::Part;

constexpr std::uint32_t kBuckets = 1000;
/// The suffixes that AdamAsync adds to its first slot's name for its per-part state.
constexpr std::array<std::string_view, 2> kPowerSuffixes = {"_2", "_3"};

std::string side_stem(std::string_view part_name) {
    std::string flat(part_name);
    std::ranges::replace(flat, '/', '_');
    return "-" + flat;
}

Role role_of(const KeyedTable& table, std::string_view suffix) {
    if (!table.slot_of.empty()) {
        return Role::OptimizerState;
    }
    return suffix == table.scheme->admitted[KeyColumn::Values] ? Role::Weight : Role::Bookkeeping;
}

/// The entries that belong to the EmbeddingVariable of this name.
Part part_at(const Checkpoint& checkpoint, const TableScheme& scheme, const std::string& name) {
    Part part;
    const auto take = [&](std::string_view suffix) {
        if (const std::optional<std::size_t> index = checkpoint.index_of(name + std::string(suffix));
            index && !suffix.empty()) {
            part.entries.emplace(suffix, checkpoint.variables[*index]);
        }
    };
    std::ranges::for_each(scheme.admitted.by_column, take);
    std::ranges::for_each(scheme.filtered.by_column, take);
    if (&scheme == &kFullScheme && base_name(name) == "AdamAsync") {
        std::ranges::for_each(kPowerSuffixes, take);
    }
    return part;
}

/// Stock TensorFlow's lookup tables have keys and values too, but no versions.
bool has_rows(const Part& part, const TableScheme& scheme) {
    const Variable* keys = part.entry(scheme.admitted[KeyColumn::Keys]);
    const Variable* values = part.entry(scheme.admitted[KeyColumn::Values]);
    return part.entry(scheme.admitted[KeyColumn::Versions]) != nullptr && keys != nullptr &&
           values != nullptr && (keys->dtype == DType::Int64 || keys->dtype == DType::Int32) &&
           keys->shape.size() == 1 && is_numeric(values->dtype) && values->shape.size() == 2 &&
           values->shape[0] == keys->shape[0];
}

/// Removes the last `part_N` component from a name, and records it in `part`.
TableName split_name(const std::string& name, Part& part) {
    static const RE2 with_part(R"((.+)(/part_(\d{1,5}))(/.*|))", RE2::Latin1);
    static const RE2 with_block(R"((.+)(/block\d+(?:/.*)?))", RE2::Latin1);
    TableName split;
    if (RE2::FullMatch(name, with_part, &split.stem, &part.mark, &part.number, &split.ending) ||
        RE2::FullMatch(name, with_block, &split.stem, &split.ending)) {
        return split;
    }
    return {.stem = name};
}

class Finder {
public:
    Finder(Checkpoint& checkpoint, const TableScheme& scheme) : checkpoint_(&checkpoint), scheme_(&scheme) {}

    std::vector<KeyedTable> find() && {
        std::set<std::string> names;
        for (const Variable& variable : checkpoint_->variables) {
            for (const KeyColumn column : {KeyColumn::Keys, KeyColumn::Offsets}) {
                if (const std::string_view suffix = scheme_->admitted[column];
                    variable.name.ends_with(suffix)) {
                    names.insert(without_ending(variable.name, suffix));
                }
            }
        }
        std::ranges::for_each(names, std::bind_front(&Finder::add, this));
        std::vector<KeyedTable> found;
        for (auto& [name, table] : tables_) {
            std::ranges::stable_sort(table.parts, {}, &Part::number);
            table.misfits = misfits_[name];
            table.join();
            find_owner(table);
            find_owner_outside_scope(table);
            check_parts(table);
            for (Part& part : table.parts) {
                for (auto& [suffix, entry] : part.entries) {
                    entry.role = checkpoint_->variables[*checkpoint_->index_of(entry.name)].role =
                        role_of(table, suffix);
                }
            }
            found.push_back(table);
        }
        return found;
    }

private:
    void report(Finding::Severity severity, std::string variable, std::string cause, Hint hint) {
        checkpoint_->findings.push_back({{.file = checkpoint_->path,
                                          .variable = std::move(variable),
                                          .cause = std::move(cause),
                                          .hint = std::move(hint)},
                                         severity});
    }

    void add(const std::string& name) {
        Part part = part_at(*checkpoint_, *scheme_, name);
        const TableName split = split_name(name, part);
        if (!has_rows(part, *scheme_)) {
            if (part.entry(scheme_->admitted[KeyColumn::Offsets]) != nullptr) {
                add_misfit(split, part,
                           "its table lacks keys, values or versions, or does not have one row for each key",
                           "DeepRec would leave this part empty, and continue.");
            }
            return;
        }
        if (checkpoint_->index_of(split.text())) {
            report(Finding::Severity::Warning, name,
                   "its table has the name of another variable, and is not read as a table", {});
            return;
        }
        KeyedTable& table =
            tables_.try_emplace(split.text(), KeyedTable{.scheme = scheme_, .name = split}).first->second;
        if (!table.parts.empty() &&
            (table.name != split || kind_of_part(part) != kind_of_part(table.parts[0]))) {
            add_misfit(split, part,
                       fmt::format("this part has {}, and {} has {}", kind_of_part(part),
                                   table.name_of(table.parts[0]), kind_of_part(table.parts[0])),
                       "DeepRec would misread its rows.");
            return;
        }
        table.parts.push_back(std::move(part));
    }

    void add_misfit(const TableName& table, const Part& part, std::string cause, Hint hint) {
        const Variable* keys = part.entry(scheme_->admitted[KeyColumn::Keys]);
        report(Finding::Severity::Error, (keys != nullptr ? *keys : part.entries.begin()->second).name,
               std::move(cause), std::move(hint));
        for (const auto& [suffix, entry] : part.entries) {
            misfits_[table.text()].push_back(entry.name);
        }
    }

    std::string kind_of_part(const Part& part) const {
        const Variable& values = *part.entry(scheme_->admitted[KeyColumn::Values]);
        return fmt::format("{} keys and rows of {} {}",
                           name_of(part.entry(scheme_->admitted[KeyColumn::Keys])->dtype), values.shape[1],
                           name_of(values.dtype));
    }

    /// Optimizers can have any name, so a table named directly below another of its kind is that table's
    /// slot. The owner sorts first, so it is already joined.
    void find_owner(KeyedTable& table) const {
        const auto owner = tables_.find(parent_path(table.name.text()));
        if (owner == tables_.end() || owner->first >= table.name.text() || !owner->second.slot_of.empty()) {
            return;
        }
        const std::string& stem = owner->second.name.stem;
        const bool is_partitioned = !table.parts.back().mark.empty();
        if (is_partitioned != owner->second.parts.back().mark.empty() &&
            (!is_partitioned || table.name.stem == stem) &&
            (is_partitioned || table.dim() == owner->second.dim())) {
            table.slot_of = owner->first;
            table.name = {.stem = stem, .ending = table.name.text().substr(stem.size())};
        }
    }

    /// An optimizer that was built in a variable scope names the slot of `emb` `SCOPE/emb/Adagrad`.
    void find_owner_outside_scope(KeyedTable& table) const {
        const std::string name = table.name.text();
        if (!table.slot_of.empty() || !tensorflow::names_an_optimizer(base_name(name))) {
            return;
        }
        const std::string scope = parent_path(name);
        for (std::size_t cut = scope.find('/'); cut != std::string::npos; cut = scope.find('/', cut + 1)) {
            if (const auto owner = tables_.find(scope.substr(cut + 1)); owner != tables_.end()) {
                table.slot_of = owner->first;
                if (table.parts.back().mark.empty() && table.name.ending.empty()) {
                    table.name = {.stem = scope, .ending = name.substr(scope.size())};
                }
                return;
            }
        }
    }

    /// An increment leaves out the parts that have had no gradient.
    void check_parts(const KeyedTable& table) {
        std::vector<std::string> missing;
        for (std::uint64_t number = 0; number < table.part_count() && scheme_ == &kFullScheme; ++number) {
            if (!std::ranges::binary_search(table.parts, number, {}, &Part::number)) {
                missing.push_back(fmt::format("part_{}", number));
            }
        }
        if (!missing.empty() && table.misfits.empty()) {
            report(Finding::Severity::Warning, table.name.text(),
                   fmt::format("{} {} missing", listed(missing), missing.size() == 1 ? "is" : "are"),
                   "DeepRec stops at the first gap, and silently leaves out the later parts too.");
        }
    }

    Checkpoint* checkpoint_;
    const TableScheme* scheme_;
    std::map<std::string, KeyedTable> tables_;
    std::map<std::string, std::vector<std::string>> misfits_;
};

}  // namespace

constexpr TableScheme kFullScheme{
    .framework = "DeepRec",
    .buckets = kBuckets,
    .part_mark = "/part_",
    .admitted = {{"-keys", "-values", "-versions", "-freqs", "-partition_offset"}},
    .filtered = {{"-keys_filtered", "", "-versions_filtered", "-freqs_filtered", "-partition_filter_offset"}},
    .side_stem = side_stem};

constexpr TableScheme kIncrementScheme{
    .framework = kFullScheme.framework,
    .buckets = kBuckets,
    .part_mark = kFullScheme.part_mark,
    .admitted = {{"-sparse_incr_keys", "-sparse_incr_values", "-sparse_incr_versions", "-sparse_incr_freqs",
                  "-incr_partition_offset"}},
    .side_stem = side_stem};

std::vector<KeyedTable> find_tables(Checkpoint& checkpoint, const TableScheme& scheme) {
    return Finder(checkpoint, scheme).find();
}

void add_table(Checkpoint& checkpoint, KeyedTable table) {
    table.misfits.clear();
    for (Part& part : table.parts) {
        for (auto& [suffix, entry] : part.entries) {
            entry.name = table.name_of(part) + suffix;
            entry.role = role_of(table, suffix);
            checkpoint.variables.push_back(entry);
        }
    }
    checkpoint.tables.push_back(std::make_shared<const KeyedTable>(std::move(table)));
}

}  // namespace ckptscope::deeprec
