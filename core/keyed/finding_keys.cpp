#include "core/keyed/finding_keys.h"

#include "core/base/limits.h"
#include "core/keyed/column_reader.h"

namespace ckptscope {
namespace {

using Stored = std::pair<std::int64_t, std::uint64_t>;

/// A few rows out of a huge part do not warrant reading all of it for its checksum.
Values row_of(const Variable& column, std::uint64_t row, ReadContext& context) {
    Box box = Box::whole(column.shape);
    box.start[0] = row;
    box.shape[0] = 1;
    return read_box(column, box, context);
}

std::optional<std::uint64_t> search(const Variable& keys, std::uint64_t first, std::uint64_t end,
                                    std::int64_t key, ReadContext& context) {
    std::optional<std::uint64_t> found;
    std::uint64_t row = first;
    stream_box(keys, {.start = {first}, .shape = {end - first}}, context, [&](const Values& run) {
        for (std::size_t index = 0; index < run.size(); ++index, ++row) {
            found = integer_at(run, index) == key ? std::optional(row) : found;
        }
    });
    return found;
}

std::optional<std::uint64_t> search_its_bucket(const KeyedTable& table, std::int64_t key,
                                               ReadContext& context) {
    const std::uint64_t bucket = table.scheme->bucket_of(key);
    const auto part = std::ranges::find(table.parts, bucket % table.part_count(), &KeyedTable::Part::number);
    const Variable* stored =
        part != table.parts.end() ? part->entry(table.scheme->admitted[KeyColumn::Offsets]) : nullptr;
    if (stored == nullptr) {
        return std::nullopt;
    }
    const auto index = static_cast<std::size_t>(part - table.parts.begin());
    const std::uint64_t start = table.admitted.part_starts[index];
    const auto offsets = read_offsets(*stored, table.scheme->buckets, table.admitted.rows_in(index), context);
    return offsets ? search(table.admitted.keys, start + (*offsets)[bucket], start + (*offsets)[bucket + 1],
                            key, context)
                   : std::nullopt;
}

KeyRecord record_at(const KeyedRows& rows, std::uint64_t row, ReadContext& context) {
    const auto integer_in = [&](const std::optional<Variable>& column) {
        return column ? std::optional(integer_at(row_of(*column, row, context), 0)) : std::nullopt;
    };
    return {.is_admitted = rows.values.has_value(),
            .part = rows.part_of(row),
            .row = row - rows.part_starts[rows.part_of(row)],
            .values = rows.values ? std::optional(row_of(*rows.values, row, context)) : std::nullopt,
            .version = integer_in(rows.versions),
            .count = integer_in(rows.counts)};
}

/// The `most` least keys after `last`, with their rows, in order.
std::vector<Stored> next_keys(ColumnReader& keys, const std::optional<Stored>& last, std::size_t most) {
    std::vector<Stored> least;
    std::optional<Stored> bound;
    keys.scan([&](std::uint64_t row, ColumnReader::Integers run) {
        for (const std::int64_t key : run) {
            if (const Stored next(key, row++); next > last && (!bound || next < bound)) {
                least.push_back(next);
            }
        }
        if (least.size() > most + (most / 2)) {
            std::ranges::nth_element(least, least.begin() + static_cast<std::ptrdiff_t>(most));
            bound = least[most];
            least.resize(most);
        }
    });
    std::ranges::sort(least);
    return least;
}

}  // namespace

std::optional<KeyRecord> look_up(const KeyedTable& table, std::int64_t key, JobContext& job) {
    ReadContext context(job);
    if (const std::optional<std::uint64_t> row = search_its_bucket(table, key, context)) {
        return record_at(table.admitted, *row, context);
    }
    for (const KeyedRows* rows : {&table.admitted, &table.filtered}) {
        if (const std::optional<std::uint64_t> row = search(rows->keys, 0, rows->size(), key, context)) {
            return record_at(*rows, *row, context);
        }
    }
    return std::nullopt;
}

void stream_by_key(const KeyedRows& rows, JobContext& job,
                   const std::function<void(std::int64_t, Bytes)>& consume, std::size_t keys_a_pass) {
    constexpr std::uint64_t kFetchedBytes = 64 * limits::kMiB;
    ReadContext context(job);
    ColumnReader keys(rows.keys, context);
    ColumnReader values(rows.values.value(), context);
    Values fetched(rows.values->dtype);
    const std::size_t at_once =
        std::max<std::size_t>(1, kFetchedBytes / (rows.bytes_a_key() + sizeof(Stored)));
    job.expect(rows.size());
    for (std::vector<Stored> batch = next_keys(keys, {}, keys_a_pass); !batch.empty();) {
        for (std::span<const Stored> rest = batch; !rest.empty();) {
            const std::span<const Stored> some = rest.first(std::min(at_once, rest.size()));
            std::vector<std::uint64_t> numbers(some.size());
            std::ranges::transform(some, numbers.begin(), &Stored::second);
            std::ranges::sort(numbers);
            values.fetch(numbers, fetched);
            for (const auto& [key, row] : some) {
                const auto place =
                    static_cast<std::size_t>(std::ranges::lower_bound(numbers, row) - numbers.begin());
                consume(key, fetched.bytes().subspan(place * rows.bytes_a_key(), rows.bytes_a_key()));
            }
            job.advance(some.size());
            rest = rest.subspan(some.size());
        }
        const Stored last = std::exchange(batch, {}).back();
        batch = next_keys(keys, last, keys_a_pass);
    }
}

std::optional<std::vector<std::uint64_t>> read_offsets(const Variable& offsets, std::uint64_t buckets,
                                                       std::uint64_t keys, ReadContext& context) {
    if (offsets.shape != Shape{buckets + 1} || offsets.dtype != DType::Int32) {
        return std::nullopt;
    }
    std::vector<std::uint64_t> starts;
    ColumnReader(offsets, context).scan([&starts](std::uint64_t /*row*/, ColumnReader::Integers run) {
        starts.insert(starts.end(), run.begin(), run.end());  // A negative offset wraps and is rejected.
    });
    return starts.front() == 0 && starts.back() <= keys && std::ranges::is_sorted(starts)
               ? std::optional(starts)
               : std::nullopt;
}

}  // namespace ckptscope
