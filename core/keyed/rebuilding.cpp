#include "core/keyed/rebuilding.h"

#include <fmt/format.h>

#include <mutex>
#include <numeric>

#include "core/base/text.h"
#include "core/keyed/mixing.h"
#include "core/model/source/computed_sources.h"

namespace ckptscope {
namespace {

Variable entry_of(DType dtype, const Shape& shape, SourcePtr source) {
    return {
        .dtype = dtype, .shape = shape, .pieces = {{.box = Box::whole(shape), .source = std::move(source)}}};
}

/// The keys that each part of the new table gets.
struct PartSizes {
    std::vector<MixedPart> parts;
    std::vector<std::uint64_t> keys_by_bucket;
    std::uint64_t repeats = 0;
    std::uint64_t unloadable = 0;
    std::uint64_t from_later_layers = 0;
    std::uint64_t removed = 0;

    static PartSizes of(const std::shared_ptr<const KeySelection>& key_selection, std::uint64_t part_count,
                        JobContext& job);
};

/// The framework reads a part's own buckets, and loads only keys whose C++ remainder equals the part.
bool is_loadable(const RoundReader::Key& key, std::int64_t buckets, std::int64_t parts) {
    return key.key % buckets % parts == key.bucket % parts;
}

PartSizes PartSizes::of(const std::shared_ptr<const KeySelection>& key_selection, std::uint64_t part_count,
                        JobContext& job) {
    const std::uint32_t buckets = key_selection->layers[0].scheme().buckets;
    PartSizes part_sizes{.keys_by_bucket = std::vector<std::uint64_t>(buckets)};
    std::vector<std::pair<std::size_t, std::size_t>> rounds;
    for (std::size_t part = 0; part < part_count; ++part) {
        MixedPart& mixed = part_sizes.parts.emplace_back(MixedPart{
            .key_selection = key_selection, .rounds = plan_rounds(key_selection->maps(), part, part_count)});
        mixed.starts.resize(mixed.rounds.size() + 1);
        for (std::size_t round = 0; round < mixed.rounds.size(); ++round) {
            rounds.emplace_back(part, round);
        }
    }
    std::mutex turn;
    for_each_round(rounds.size(), job, [&](std::size_t index, std::size_t /*lane*/) {
        const auto [part, round] = rounds[index];
        ReadContext context(job, Checksums::Ignore);
        Mixer mixer(*key_selection, context);
        const std::span<const Mixer::Pick> picks = mixer.pick(part_sizes.parts[part].rounds[round]);
        const std::scoped_lock lock(turn);
        part_sizes.parts[part].starts[round + 1] = picks.size();
        part_sizes.repeats += mixer.repeats();
        part_sizes.removed += mixer.removed();
        for (const Mixer::Pick& pick : picks) {
            part_sizes.from_later_layers += pick.layer > 0 ? 1U : 0U;
            ++part_sizes.keys_by_bucket[pick.key.bucket];
            part_sizes.unloadable +=
                pick.key.key >= 0 || is_loadable(pick.key, buckets, std::ssize(part_sizes.parts)) ? 0U : 1U;
        }
    });
    for (MixedPart& part : part_sizes.parts) {
        std::partial_sum(part.starts.begin(), part.starts.end(), part.starts.begin());
    }
    return part_sizes;
}

Variable offsets_entry(const PartSizes& part_sizes, std::size_t part) {
    Values offsets(DType::Int32, part_sizes.keys_by_bucket.size() + 1);
    std::uint32_t rows = 0;
    for (std::size_t bucket = 0; bucket < offsets.size(); ++bucket) {
        std::ranges::copy(bytes_of(rows), offsets.bytes(bucket, 1).begin());
        const bool is_ours = bucket + 1 < offsets.size() && bucket % part_sizes.parts.size() == part;
        rows += is_ours ? static_cast<std::uint32_t>(part_sizes.keys_by_bucket[bucket]) : 0;
    }
    const Shape shape = {offsets.size()};
    return entry_of(DType::Int32, shape, memory_source(std::move(offsets)));
}

/// The stored column that gives a new one its dtype: the first non-empty layer's, if later layers agree.
const Variable* model_of(const KeySelection& key_selection, KeyColumn column) {
    const Variable* model = key_selection.layers[0].rows().column(column);
    for (bool is_first = true; const KeyMap& layer : key_selection.layers) {
        const Variable* stored = layer.rows().column(column);
        if (layer.rows().size() > 0 && std::exchange(is_first, false)) {
            model = stored;
        } else if (layer.rows().size() > 0 && model != nullptr &&
                   (stored == nullptr || stored->dtype != model->dtype)) {
            return nullptr;
        }
    }
    return model;
}

Variable column_entry(const std::shared_ptr<const MixedPart>& part, KeyColumn column) {
    const Variable* model = model_of(*part->key_selection, column);
    if (model == nullptr) {
        return entry_of(DType::Int64, {0}, zero_source());
    }
    Shape shape = model->shape;
    shape[0] = part->starts.back();
    return entry_of(model->dtype, shape, mixed_source(part, column, row_width(*model)));
}

/// Gives each of the table's parts the entries that `suffixes` name.
void partition_keys(KeySelection key_selection, const TableScheme::Suffixes& suffixes, Rebuilt& result,
                    JobContext& job) {
    std::vector<KeyedTable::Part>& parts = result.table.parts;
    const PartSizes part_sizes =
        PartSizes::of(std::make_shared<const KeySelection>(std::move(key_selection)), parts.size(), job);
    result.repeats += part_sizes.repeats;
    result.unloadable += part_sizes.unloadable;
    if (!suffixes[KeyColumn::Values].empty()) {
        result.taken = part_sizes.from_later_layers;
        result.removed = part_sizes.removed;
    }
    for (std::size_t number = 0; number < parts.size(); ++number) {
        const auto part = std::make_shared<const MixedPart>(part_sizes.parts[number]);
        if (!std::in_range<std::int32_t>(part->starts.back())) {
            throw bad_request(fmt::format("a part cannot hold its {} keys", grouped(part->starts.back())),
                              "Give it more parts.")
                .in_variable(result.table.name.text());
        }
        for (const KeyColumn column : kKeyColumns) {
            if (!suffixes[column].empty()) {
                parts[number].entries[std::string(suffixes[column])] = column == KeyColumn::Offsets
                                                                           ? offsets_entry(part_sizes, number)
                                                                           : column_entry(part, column);
            }
        }
    }
}

/// Each new part copies its non-column entries, such as an optimizer's beta powers, from an old part.
std::vector<KeyedTable::Part> new_parts(const KeyedTable& table, std::optional<std::uint64_t> wanted) {
    std::vector<KeyedTable::Part> parts;
    for (std::uint64_t number = 0; number < wanted.value_or(table.part_count()); ++number) {
        KeyedTable::Part& part = parts.emplace_back(table.parts[number % table.parts.size()]);
        part.number = number;
        if (wanted || !table.parts.back().mark.empty()) {
            part.mark = fmt::format("{}{}", table.scheme->part_mark, number);
        }
    }
    return parts;
}

KeyedRows without_keys(const KeyedRows& rows) {
    return {.keys = {.dtype = rows.keys.dtype, .shape = {0}}};
}

void require_all_parts(const KeyedTable& table, const KeyMap& keys) {
    if (const std::uint64_t parts = keys.parts_implied(table); parts > table.parts.size()) {
        throw bad_request(fmt::format("this table lacks {}, and would look complete without those rows",
                                      count_of(parts - table.parts.size(), "part")),
                          "Restore it from another save, or leave it out.")
            .in_variable(table.name.text());
    }
}

/// A column is written for all keys or for none, so one that only some parts have would be lost.
void require_columns_kept(const KeyedTable& table, const KeyedTable& result) {
    const TableScheme& scheme = *table.scheme;
    for (const auto& [suffixes, rows] :
         {std::pair(&scheme.admitted, &result.admitted), std::pair(&scheme.filtered, &result.filtered)}) {
        for (const KeyColumn column : {KeyColumn::Versions, KeyColumn::Counts}) {
            const auto has_it = [keys_suffix = (*suffixes)[KeyColumn::Keys],
                                 suffix = (*suffixes)[column]](const KeyedTable::Part& part) {
                const Variable* keys = part.entry(keys_suffix);
                const Variable* entry = part.entry(suffix);
                return keys != nullptr && entry != nullptr && keys->count() > 0 &&
                       entry->count() == keys->count();
            };
            if (rows->size() > 0 && std::ranges::none_of(result.parts, has_it) &&
                std::ranges::any_of(table.parts, has_it)) {
                throw bad_request(
                    fmt::format("only some of its keys would have {}, and all of these would be lost",
                                column == KeyColumn::Counts ? "frequencies" : "versions"),
                    "A part of the table or of its increment lacks them. Use another save or increment.")
                    .in_variable(table.name.text());
            }
        }
    }
}

}  // namespace

Rebuilt rebuild(const KeyedTable& table, const TableEdit& edit, JobContext& job) {
    const TableScheme& scheme = *table.scheme;
    const bool moves_rows = edit.parts || edit.least_count || edit.increment || edit.source;
    Rebuilt result{.table = table};
    ReadContext context(job);
    if (moves_rows) {
        result.table.parts = new_parts(table, edit.parts);
        KeySelection key_selection{.layers = {KeyMap(table.admitted, scheme, context)}};
        require_all_parts(table, key_selection.layers[0]);
        if (edit.increment) {
            key_selection.layers.emplace_back(edit.increment->admitted, scheme, context);
        }
        if (edit.source) {
            require_all_parts(*edit.source,
                              key_selection.layers.emplace_back(edit.source->admitted, scheme, context));
            key_selection.replaced = edit.restored;
        }
        if (edit.least_count) {
            key_selection.counted.emplace(edit.counted->admitted, scheme, context);
            key_selection.least_count = *edit.least_count;
        }
        partition_keys(std::move(key_selection), scheme.admitted, result, job);
    }
    KeyedRows filtered =
        edit.drops_filtered || table.filtered.size() == 0 ? without_keys(table.admitted) : table.filtered;
    KeySelection key_selection{.layers = {KeyMap(std::move(filtered), scheme, context)}};
    if (edit.increment && table.filtered.size() > 0) {
        key_selection.unwanted.emplace(edit.increment->admitted, scheme, context);
    }
    if (edit.source) {
        key_selection.layers.emplace_back(
            edit.source->filtered.size() > 0 ? edit.source->filtered : without_keys(table.admitted), scheme,
            context);
        key_selection.replaced = edit.restored;
    }
    partition_keys(std::move(key_selection), scheme.filtered, result, job);
    result.table.join();
    require_columns_kept(table, result.table);
    return result;
}

KeyedTable filled(KeyedTable table, const SourcePtr& constant) {
    for (KeyedTable::Part& part : table.parts) {
        Variable& values = part.entries.find(table.scheme->admitted[KeyColumn::Values])->second;
        values = entry_of(values.dtype, values.shape, constant);
    }
    table.join();
    return table;
}

}  // namespace ckptscope
