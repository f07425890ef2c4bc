#include "tests/support/tables.h"

#include <fmt/format.h>

#include <filesystem>

#include "core/base/text.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"

namespace ckptscope::test {
namespace {

constexpr int kInt32 = 3;
constexpr int kInt64 = 9;
constexpr std::size_t kBuckets = 1000;

std::size_t bucket_of(std::int64_t key) {
    return static_cast<std::size_t>(((key % 1000) + 1000) % 1000);
}

/// Inside a bucket the order is a hash map's, so here it is the least handy one.
void add_part(Bundle& bundle, const std::string& name, const TableSpec& table, std::size_t part,
              bool is_filtered) {
    std::multimap<std::size_t, const Rows::value_type*> by_bucket;
    for (const Rows::value_type& row : is_filtered ? table.filtered : table.rows) {
        if (const std::size_t bucket = bucket_of(row.first);
            table.parts == 0 || bucket % table.parts == part) {
            by_bucket.emplace_hint(by_bucket.lower_bound(bucket), bucket, &row);
        }
    }
    std::vector<std::int64_t> keys;
    std::vector<std::int64_t> versions;
    std::vector<std::int64_t> counts;
    std::vector<float> values;
    std::vector<std::int32_t> offsets(kBuckets + 1);
    for (const auto& [bucket, row] : by_bucket) {
        keys.push_back(row->first);
        versions.push_back(row->second.version);
        counts.push_back(row->second.count);
        std::ranges::copy(row->second.values, std::back_inserter(values));
        ++offsets[bucket + 1];
    }
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const auto entry = [&](const char* column) {
        return fmt::format("{}-{}{}{}", name, table.is_increment ? "sparse_incr_" : "", column,
                           is_filtered ? "_filtered" : "");
    };
    add_integers(bundle, entry("keys"), keys);
    add_integers(bundle, entry("versions"), versions);
    add_integers(bundle, entry("freqs"), counts);
    if (!is_filtered) {
        bundle.add(entry("values"), {keys.size(), table.dim}, packed(values));
    }
    bundle
        .add(fmt::format("{}-{}partition_{}offset", name, table.is_increment ? "incr_" : "",
                         is_filtered ? "filter_" : ""),
             {offsets.size()}, packed(offsets))
        .set_dtype(kInt32);
}

template <typename T>
std::vector<T> elements(const Checkpoint& checkpoint, const std::string& name) {
    const std::string bytes = raw_bytes(variable(checkpoint, name));
    std::vector<T> values(bytes.size() / sizeof(T));
    std::ranges::copy(bytes_of(bytes), std::as_writable_bytes(std::span(values)).begin());
    return values;
}

/// The step of the save that a state file names, if its index is there.
int step_named(const std::filesystem::path& folder) {
    if (!std::filesystem::exists(folder / "checkpoint")) {
        return 0;
    }
    const std::string name(split(read_file(folder / "checkpoint"), '"').at(1));
    return std::filesystem::exists(folder / (name + ".index")) ? std::stoi(name.substr(name.rfind('-') + 1))
                                                               : 0;
}

}  // namespace

Rows rows_of(const std::vector<std::int64_t>& keys, float value) {
    Rows rows;
    for (const std::int64_t key : keys) {
        rows[key] = {.values = {static_cast<float>(key), value}, .version = 5, .count = key};
    }
    return rows;
}

void add_integers(Bundle& bundle, const std::string& name, const std::vector<std::int64_t>& values) {
    bundle.add(name, {values.size()}, packed(values)).set_dtype(kInt64);
}

void add_table(Bundle& bundle, const TableSpec& table) {
    for (std::size_t part = 0; part < std::max<std::size_t>(table.parts, 1); ++part) {
        const std::string name =
            table.stem + (table.parts > 0 ? fmt::format("/part_{}", part) : "") + table.ending;
        add_part(bundle, name, table, part, false);
        if (!table.is_increment) {
            add_part(bundle, name, table, part, true);
        }
    }
}

void add_old_form(Bundle& bundle, const std::string& name, const std::vector<std::int64_t>& keys,
                  const std::vector<float>& values) {
    add_integers(bundle, name + "-keys", keys);
    add_integers(bundle, name + "-versions", {});
    bundle.add(name + "-values", {keys.size(), values.size() / keys.size()}, packed(values));
}

Rows stored_rows(const Checkpoint& checkpoint, const std::string& stem, std::size_t parts,
                 const std::string& ending, const std::string& kind) {
    Rows rows;
    for (std::size_t part = 0; part < parts; ++part) {
        const std::string name = fmt::format("{}/part_{}{}", stem, part, ending);
        const auto column = [&](const char* which) {
            return elements<std::int64_t>(checkpoint, fmt::format("{}-{}{}", name, which, kind));
        };
        const std::vector<std::int64_t> keys = column("keys");
        const std::vector<std::int64_t> versions = column("versions");
        const std::vector<std::int64_t> counts = column("freqs");
        const auto offsets = elements<std::uint32_t>(
            checkpoint, name + (kind.empty() ? "-partition_offset" : "-partition_filter_offset"));
        const auto values =
            kind.empty() ? elements<float>(checkpoint, name + "-values") : std::vector<float>();
        for (std::size_t row = 0; row < keys.size(); ++row) {
            const std::size_t bucket = bucket_of(keys[row]);
            const std::span<const float> own =
                std::span(values).subspan(row * values.size() / keys.size(), values.size() / keys.size());
            if (bucket % parts == part && offsets.at(bucket) <= row && row < offsets.at(bucket + 1)) {
                rows[keys[row]] = {.values = {own.begin(), own.end()},
                                   .version = versions.empty() ? 0 : versions.at(row),
                                   .count = counts.empty() ? 0 : counts.at(row)};
            }
        }
    }
    return rows;
}

std::string write_table_save(const Scratch& folder, const std::string& name, const Rows& rows,
                             std::int64_t step, bool is_increment) {
    Bundle bundle;
    add_table(bundle, {.rows = rows, .is_increment = is_increment});
    add_table(bundle, {.ending = "/Adagrad", .rows = rows, .is_increment = is_increment});
    bundle.add("global_step", {}, packed<std::int64_t>({step})).set_dtype(kInt64);
    return bundle.write(folder, name);
}

void write_deeprec_run(const Scratch& run) {
    for (const int step : {10, 20}) {
        write_table_save(run, fmt::format("model-{}", step), rows_of({1, 2}, static_cast<float>(step)), step);
    }
    write_state(run, {"model-10", "model-20"});
    std::string state = "model_checkpoint_path: \"incremental-25\"\n";
    for (const int step : {13, 16, 25}) {
        write_table_save(run, fmt::format(".incremental_checkpoint/incremental-{}", step),
                         rows_of({2, step == 13 ? 2 : step}, static_cast<float>(step)), step, true);
        state += fmt::format("all_model_checkpoint_paths: \"incremental-{}\"\n", step);
    }
    run.write(".incremental_checkpoint/checkpoint", state);
    age(run.root());
}

std::string increment_in(const Scratch& run, int step) {
    return run / fmt::format(".incremental_checkpoint/incremental-{}", step);
}

std::pair<int, int> deeprec_resumes(const Scratch& run) {
    const int full = step_named(run.root());
    const int increment = step_named(run / ".incremental_checkpoint");
    return {full, increment > full ? increment : 0};
}

}  // namespace ckptscope::test
