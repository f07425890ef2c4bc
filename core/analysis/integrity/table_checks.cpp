#include "core/analysis/integrity/table_checks.h"

#include <fmt/format.h>

#include <atomic>
#include <set>

#include "core/base/text.h"
#include "core/keyed/finding_keys.h"
#include "core/keyed/rounds.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope {
namespace {

std::string keys_are(std::uint64_t count) {
    return count_of(count, "key") + (count == 1 ? " is" : " are");
}

class TableChecker {
public:
    TableChecker(const Checkpoint& checkpoint, const KeyedTable& table, Findings& findings, JobContext& job)
        : checkpoint_(&checkpoint),
          table_(&table),
          scheme_(table.scheme),
          findings_(&findings),
          job_(&job),
          context_(job, Checksums::Ignore),
          map_(table.admitted, *scheme_, context_) {}

    /// `weights` is null unless the table is a slot.
    void check(const KeyedTable* weights) {
        const std::uint64_t parts = count_parts(weights);
        for (std::size_t part = 0; part < table_->parts.size(); ++part) {
            check_part(table_->admitted, scheme_->admitted, part, parts);
            check_part(table_->filtered, scheme_->filtered, part, parts);
        }
        check_name();
        check_signs();
        check_keys(weights);
    }

private:
    /// The framework's name goes into the hint.
    void warn(std::string cause, std::string_view hint, std::string variable = {}) {
        findings_->push_back(
            Finding::warning({.file = checkpoint_->path,
                              .variable = variable.empty() ? table_->name.text() : std::move(variable),
                              .cause = std::move(cause),
                              .hint = fmt::format(fmt::runtime(hint), scheme_->framework)}));
    }

    std::uint64_t count_parts(const KeyedTable* weights) {
        const std::uint64_t parts =
            map_.parts_implied(*table_, weights != nullptr ? weights->part_count() : 0);
        if (parts != table_->part_count() && !is_increment()) {
            warn(fmt::format("its keys are dealt as to {} parts, so those from part_{} on are missing", parts,
                             table_->part_count()),
                 "{} would go on without their rows.");
        }
        return parts;
    }

    bool is_increment() const { return scheme_->filtered[KeyColumn::Keys].empty(); }

    void check_part(const KeyedRows& rows, const TableScheme::Suffixes& suffixes, std::size_t index,
                    std::uint64_t parts) {
        const KeyedTable::Part& part = table_->parts[index];
        const Variable* keys = part.entry(suffixes[KeyColumn::Keys]);
        if (keys == nullptr) {
            return;
        }
        for (const KeyColumn column : {KeyColumn::Versions, KeyColumn::Counts}) {
            if (const Variable* entry = part.entry(suffixes[column]);
                entry != nullptr && entry->count() > 0 && entry->count() != keys->count()) {
                warn(fmt::format("it has {} for {}, and is not used", count_of(entry->count(), "value"),
                                 count_of(keys->count(), "key")),
                     {}, entry->name);
            }
        }
        const Variable* stored = part.entry(suffixes[KeyColumn::Offsets]);
        if (stored == nullptr) {
            return;  // The old form, whose keys may be anywhere.
        }
        const std::optional<std::vector<std::uint64_t>> offsets =
            read_offsets(*stored, scheme_->buckets, keys->count(), context_);
        if (!offsets) {
            warn(fmt::format("these are not {} offsets that rise from 0 to its {}",
                             grouped(scheme_->buckets + 1), count_of(keys->count(), "key")),
                 "{} does not check them, and would load the wrong rows or crash. Repartitioning the table "
                 "repairs them.",
                 stored->name);
            findings_->back().severity = Finding::Severity::Error;
            return;
        }
        if (offsets->back() < keys->count()) {
            warn(keys_are(keys->count() - offsets->back()) + " past the last bucket",
                 "{} would not load them. Repartitioning the table moves them to the right places.",
                 keys->name);
        }
        if (const std::uint64_t misplaced = count_misplaced(rows, index, *offsets, parts); misplaced > 0) {
            warn(keys_are(misplaced) + " misplaced, in the wrong bucket or part",
                 "{} may not load them. Repartitioning the table moves them to the right places.",
                 keys->name);
        }
    }

    std::uint64_t count_misplaced(const KeyedRows& rows, std::size_t index,
                                  const std::vector<std::uint64_t>& offsets, std::uint64_t parts) {
        std::uint64_t misplaced = 0;
        const std::uint64_t start = rows.part_starts[index];
        ColumnReader(rows.keys, context_)
            .scan(start, start + std::min(offsets.back(), rows.rows_in(index)),
                  [&](std::uint64_t row, ColumnReader::Integers keys) {
                      for (const std::int64_t key : keys) {
                          const std::uint32_t bucket = scheme_->bucket_of(key);
                          const bool is_in_place = bucket % parts == table_->parts[index].number &&
                                                   offsets[bucket] <= row - start &&
                                                   row - start < offsets[bucket + 1];
                          misplaced += is_in_place ? 0 : 1;
                          ++row;
                      }
                  });
        return misplaced;
    }

    void check_name() {
        const std::string_view word = scheme_->part_mark.substr(1);
        if (table_->slot_of.empty() && table_->name.stem.find(word) != std::string::npos) {
            warn(fmt::format("its name has \"{}\" in it", word),
                 "{} takes that for the number of a part, and may not find the table.");
        }
    }

    void check_signs() {
        std::uint64_t negative = 0;
        for (const KeyMap::Bucket& bucket : std::span(map_.buckets()).subspan(1)) {
            negative += bucket.negative_keys;
        }
        if (negative > 0 && table_->slot_of.empty()) {
            warn(fmt::format("{} negative, and not a multiple of {}", keys_are(negative),
                             grouped(scheme_->buckets)),
                 "{} silently leaves such keys out of its next save.");
        }
    }

    void check_keys(const KeyedTable* weights) {
        const KeyMap owner(
            weights != nullptr ? weights->admitted : KeyedRows{.keys = {.dtype = DType::Int64, .shape = {0}}},
            *scheme_, context_);
        const std::vector<Round> rounds = plan_rounds(std::array<const KeyMap*, 2>{&map_, &owner});
        std::atomic<std::uint64_t> repeats = 0;
        std::atomic<std::uint64_t> extra = 0;
        std::atomic<std::uint64_t> lacking = 0;
        for_each_round(rounds.size(), *job_, [&](std::size_t round, std::size_t /*lane*/) {
            ReadContext context(*job_, Checksums::Ignore);
            RoundReader own(map_, context);
            RoundReader theirs(owner, context);
            std::uint64_t shared = 0;
            join_keys(
                own.load(rounds[round]), theirs.load(rounds[round]),
                [&shared](const void* a, const void* b) { shared += a != nullptr && b != nullptr ? 1 : 0; });
            repeats += own.repeats();
            extra += own.keys().size() - shared;
            lacking += theirs.keys().size() - shared;
        });
        if (repeats > 0) {
            warn(keys_are(repeats) + " a duplicate of an earlier one",
                 "Comparing and partitioning take the later row.");
        }
        if (weights != nullptr && extra + lacking > 0) {
            warn(fmt::format("this slot holds other keys than its weights: it has {} that they lack, and "
                             "lacks {} of theirs",
                             grouped(extra), grouped(lacking)),
                 "Training may have gone on during the save. {} leaves the missing rows uninitialised, which "
                 "can lead to NaN.");
        }
    }

    const Checkpoint* checkpoint_;
    const KeyedTable* table_;
    const TableScheme* scheme_;
    Findings* findings_;
    JobContext* job_;
    ReadContext context_;
    KeyMap map_;
};

}  // namespace

Findings check_tables(const Checkpoint& checkpoint, const Findings& known, JobContext& job) {
    std::set<std::string> hit;
    for (const Finding& finding : known) {
        if (finding.is_error()) {
            hit.insert(finding.variable);
        }
    }
    const auto is_whole = [&hit](const TablePtr& table) {
        return table && std::ranges::none_of(table->entry_names(),
                                             [&hit](const std::string& name) { return hit.contains(name); });
    };
    Findings findings;
    job.expect(checkpoint.tables.size());
    for (const TablePtr& table : checkpoint.tables) {
        JobContext part(job, 1);
        const TablePtr weights = table_named(checkpoint, table->slot_of);
        if (is_whole(table)) {
            TableChecker(checkpoint, *table, findings, part)
                .check(is_whole(weights) ? weights.get() : nullptr);
        }
    }
    return findings;
}

}  // namespace ckptscope
