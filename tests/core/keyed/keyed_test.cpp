#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "core/analysis/compare/table_comparison.h"
#include "core/keyed/finding_keys.h"
#include "core/model/checkpoint/joined_tables.h"
#include "tests/support/cli.h"
#include "tests/support/reading.h"
#include "tests/support/tables.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Small keys that collide between tables, keys of one bucket, and any 64 bits.
Rows any_rows(std::size_t dim) {
    const rc::Gen<std::int64_t> small = rc::gen::inRange<std::int64_t>(-20, 60);
    const rc::Gen<std::int64_t> keys =
        rc::gen::oneOf(small, rc::gen::map(small, [](std::int64_t key) { return key * 1000; }),
                       rc::gen::arbitrary<std::int64_t>());
    Rows rows;
    for (const std::int64_t key : *rc::gen::container<std::vector<std::int64_t>>(keys)) {
        rows[key] = {.values = *rc::gen::container<std::vector<float>>(dim, rc::gen::element(0.F, 1.F)),
                     .version = *rc::gen::arbitrary<std::int64_t>(),
                     .count = *rc::gen::arbitrary<std::int64_t>()};
    }
    return rows;
}

std::size_t any_parts() {
    return *rc::gen::element<std::size_t>(1, 2, 3, 7, 12);
}

TablePtr table_in(const Bundle& bundle, const Scratch& folder, const std::string& name) {
    return open(bundle.write(folder, name)).tables.at(0);
}

TablePtr table_of(const TableSpec& spec, const Scratch& folder, const std::string& name) {
    Bundle bundle;
    add_table(bundle, spec);
    return table_in(bundle, folder, name);
}

Difference compared_by_key(const TablePtr& a, const TablePtr& b, const Tolerance& tolerance = {}) {
    JobContext job;
    return compare_tables(*a, *b, tolerance, 3, job);
}

std::array<std::uint64_t, 4> counts_of(const Difference& difference) {
    const KeyChanges& keys = difference.keys.value();
    return {keys.admitted, keys.evicted, keys.changed, keys.unchanged};
}

TEST(KeyedTables, RepartitioningThereAndBackKeepsEveryKeysRowVersionAndFrequency) {
    EXPECT_TRUE(rc::check([] {
        const Scratch folder;
        TableSpec table{.parts = any_parts(), .dim = 3, .rows = any_rows(3), .filtered = any_rows(0)};
        if (*rc::gen::inRange(0, 4) > 0) {  // Most tables with such keys are refused.
            const auto is_odd = [](const Rows::value_type& row) { return row.first % 1000 < 0; };
            std::erase_if(table.rows, is_odd);
            std::erase_if(table.filtered, is_odd);
        }
        Bundle bundle;
        add_table(bundle, table);
        std::string path = bundle.write(folder, "model");
        for (std::size_t before = table.parts; const std::size_t parts : {any_parts(), table.parts}) {
            const auto would_be_lost = [count =
                                            static_cast<std::int64_t>(parts)](const Rows::value_type& row) {
                return row.first % 1000 % count != ((row.first % 1000) + 1000) % 1000 % count;
            };
            const bool is_refused =
                std::exchange(before, parts) != parts && (std::ranges::any_of(table.rows, would_be_lost) ||
                                                          std::ranges::any_of(table.filtered, would_be_lost));
            RC_ASSERT(cli({"save", path, "--partition", "emb=" + std::to_string(parts), "--out", path + "x"})
                          .status == (is_refused ? 2 : 0));
            if (is_refused) {
                return;
            }
            path += 'x';
            const Checkpoint written = open(path);
            RC_ASSERT(written.variables.size() == 9 * parts);
            RC_ASSERT(stored_rows(written, "emb", parts) == table.rows);
            RC_ASSERT(stored_rows(written, "emb", parts, "", "_filtered") == table.filtered);
        }
    }));
}

TEST(KeyedTables, ComparingAgreesWithAMapWhateverTheParts) {
    EXPECT_TRUE(rc::check([] {
        const Scratch folder;
        const Rows a = any_rows(2);
        const Rows b = any_rows(2);
        std::array<std::uint64_t, 4> wanted{0, a.size(), 0, 0};
        for (const auto& [key, row] : b) {
            const auto before = a.find(key);
            wanted[0] += before == a.end() ? 1U : 0U;
            if (before != a.end()) {
                --wanted[1];
                ++wanted.at(before->second.values == row.values ? 3 : 2);
            }
        }
        RC_ASSERT(counts_of(compared_by_key(table_of({.parts = any_parts(), .rows = a}, folder, "a"),
                                            table_of({.parts = any_parts(), .rows = b}, folder, "b"))) ==
                  wanted);
    }));
}

TEST(KeyedTables, FiguresAreOverCommonKeysButANaNCountsInANewOneToo) {
    const Scratch folder;
    Rows later = rows_of({3, 4, 5, 6, 9});
    later[3].values[1] = 0.5;
    later[4].values[1] = 12;
    later[5].values[1] = NAN;
    later[9].values[1] = NAN;
    const TablePtr a = table_of({.rows = rows_of({1, 3, 4, 5, 6})}, folder, "a");
    const TablePtr b = table_of({.rows = later}, folder, "b");
    const Difference difference = compared_by_key(a, b);
    EXPECT_THAT(counts_of(difference), ElementsAre(1, 1, 3, 1));
    EXPECT_EQ(difference.not_finite_b, 2);
    EXPECT_DOUBLE_EQ(difference.l2, std::sqrt(144.25));
    EXPECT_DOUBLE_EQ(difference.relative_l2, std::sqrt(144.25 / (9 + 16 + 25 + 36)));
    EXPECT_DOUBLE_EQ(difference.norm_b, std::sqrt(144.25 + 9 + 16 + 25 + 36 + 81));
    EXPECT_THAT(difference.keys->moved, ElementsAre(testing::FieldsAre(5, HUGE_VAL),
                                                    testing::FieldsAre(4, 12), testing::FieldsAre(3, 0.5)));
    EXPECT_THAT(counts_of(compared_by_key(a, b, {.absolute = 1})), ElementsAre(1, 1, 2, 2));
}

TEST(KeyedTables, ABucketTooLargeForOneRoundAndKeysInNoOrderAreComparedAndDealtAnew) {
    constexpr std::size_t kDim = 4096;
    constexpr std::int64_t kKeys = 1000;
    const Scratch folder;
    std::vector<std::int64_t> keys;
    std::vector<float> values;
    for (std::int64_t index = 0; index < kKeys; ++index) {
        keys.push_back((index * 7919 % kKeys * 1000) + (index % 10 == 0 ? index : 0));
        values.insert(values.end(), kDim, static_cast<float>(index));
    }
    Bundle bundle;
    add_old_form(bundle, "emb", keys, values);
    const TablePtr old_form = table_in(bundle, folder, "old");
    ASSERT_EQ(cli({"save", folder / "old", "--partition", "emb=3", "--out", folder / "new"}).status, 0);
    const Checkpoint dealt = open(folder / "new");
    EXPECT_EQ(messages(verified(dealt)), "");
    EXPECT_THAT(counts_of(compared_by_key(old_form, dealt.tables.at(0))), ElementsAre(0, 0, 0, kKeys));
    JobContext job;
    EXPECT_EQ(look_up(*dealt.tables[0], keys[777], job).value().values->number(kDim - 1), 777);
}

TEST(KeyedTables, OfARepeatedKeyTheLaterRowCounts) {
    const Scratch folder;
    Bundle bundle;
    add_old_form(bundle, "emb", {7, 3, 7, 7}, {7, 1, 3, 0, 7, 2, 7, 0});
    EXPECT_THAT(counts_of(compared_by_key(table_in(bundle, folder, "a"),
                                          table_of({.rows = rows_of({3, 7})}, folder, "b"))),
                ElementsAre(0, 0, 0, 2));
    EXPECT_THAT(cli({"save", folder / "a", "--partition", "emb=2", "--out", folder / "c"}).out,
                HasSubstr("2 duplicate keys"));
}

TEST(KeyedTables, KeysStreamInSignedOrderOverManyPasses) {
    const Scratch folder;
    std::vector<std::int64_t> keys = {std::numeric_limits<std::int64_t>::min(),
                                      std::numeric_limits<std::int64_t>::max()};
    for (std::int64_t key = -50; key < 50; ++key) {
        keys.push_back(key * 37);
    }
    const Rows rows = rows_of(keys);
    std::vector<std::pair<std::int64_t, float>> seen;
    JobContext job;
    stream_by_key(
        table_of({.parts = 7, .rows = rows}, folder, "a")->admitted, job,
        [&seen](std::int64_t key, Bytes row) { seen.emplace_back(key, load<float>(row)); }, 8);
    std::vector<std::pair<std::int64_t, float>> wanted;
    for (const auto& [key, row] : rows) {
        wanted.emplace_back(key, row.values[0]);
    }
    EXPECT_EQ(seen, wanted);
}

TEST(KeyedTables, AChangedByteIsNeitherComparedNorDealtAnew) {
    const Scratch folder;
    for (const char* entry : {"emb/part_1-values", "emb/part_1-keys", "emb/part_1-freqs"}) {
        Bundle bundle;
        add_table(bundle, {.rows = rows_of({1, 2, 3})});
        bundle.shards[0][static_cast<std::size_t>(bundle.entries[entry].offset()) + 2] ^= 1;
        const TablePtr table = table_in(bundle, folder, "bad");
        const Answer answer = cli({"save", folder / "bad", "--partition", "emb=3", "--out", folder / "new"});
        EXPECT_EQ(answer.status, 2) << entry;
        EXPECT_THAT(answer.err, HasSubstr("checksum"));
        if (!std::string_view(entry).ends_with("freqs")) {
            EXPECT_THAT(error_of([&] { compared_by_key(table, table); }), HasSubstr("checksum"));
        }
    }
}

}  // namespace
}  // namespace ckptscope::test
