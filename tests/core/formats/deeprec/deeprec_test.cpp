#include <gmock/gmock.h>

#include "core/model/checkpoint/joined_tables.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"
#include "tests/support/tables.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class DeepRec : public testing::Test {
protected:
    Checkpoint opened() const { return open(bundle.write(folder, "model")); }
    std::string found() const { return messages(verified(opened())); }

    void drop(const std::string& start) {
        std::erase_if(bundle.entries, [&start](const auto& entry) { return entry.first.starts_with(start); });
    }

    void set_offsets(const std::vector<std::int32_t>& offsets) {
        constexpr int kInt32 = 3;
        drop("emb-partition_offset");
        bundle.add("emb-partition_offset", {offsets.size()}, packed(offsets)).set_dtype(kInt32);
    }

    Scratch folder;
    Bundle bundle;
};

TEST_F(DeepRec, TablesAreToldByTheirEntriesAndNamedWithoutTheirPart) {
    add_table(bundle, {.stem = "part_1/depart_time-keys", .parts = 12});
    add_table(bundle, {.stem = "part_1/depart_time-keys", .ending = "/Mine", .parts = 12});
    add_table(bundle, {.stem = "wide", .parts = 0, .rows = rows_of({1})});
    add_table(bundle, {.stem = "wide/Adam", .parts = 0});
    add_table(bundle, {.stem = "wide/history", .parts = 2});
    add_integers(bundle, "lookup-keys", {1});
    bundle.add("lookup-values", {1, 1}, packed<float>({1}));
    const Checkpoint checkpoint = opened();
    std::vector<std::string> tables;
    tables.reserve(checkpoint.tables.size());
    for (const TablePtr& table : checkpoint.tables) {
        tables.push_back(table->name.text() + " " + std::to_string(table->parts.size()) + " " +
                         table->slot_of);
    }
    EXPECT_THAT(tables, ElementsAre("part_1/depart_time-keys 12 ",
                                    "part_1/depart_time-keys/Mine 12 part_1/depart_time-keys", "wide 1 ",
                                    "wide/Adam 1 wide", "wide/history 2 "));
    EXPECT_EQ(checkpoint.tables[0]->parts[10].mark, "/part_10");
    EXPECT_EQ(join_tables(checkpoint).variables.size(), tables.size() + 2);
    EXPECT_THAT(found(), HasSubstr("part_1/depart_time-keys: its name has \"part_\" in it"));
}

TEST_F(DeepRec, AMissingPartShowsByTheNamesOrByTheKeys) {
    add_table(bundle, {.parts = 4, .rows = rows_of({0, 1, 2, 3, 4, 5, 6, 7, 9})});
    drop("emb/part_3");
    EXPECT_THAT(found(), HasSubstr("dealt as to 4 parts, so those from part_3 on are missing"));
    drop("emb/part_1");
    EXPECT_THAT(messages(opened().findings), HasSubstr("emb: part_1 is missing"));
}

TEST_F(DeepRec, BadOffsetsAreDamageAndAShortLastOneIsAWarning) {
    add_table(bundle, {.parts = 0, .rows = rows_of({0, 1000})});
    std::vector<std::int32_t> sound(1001, 2);
    sound[0] = 0;
    for (const auto& [index, value] : {std::pair(0U, 1), {500U, 1}, {1000U, 3}, {7U, -1}}) {
        std::vector<std::int32_t> offsets = sound;
        offsets[index] = value;
        set_offsets(offsets);
        EXPECT_TRUE(has_errors(verified(opened()))) << index;
    }
    set_offsets({0, 2});
    EXPECT_THAT(found(), HasSubstr("emb-partition_offset: these are not 1,001 offsets"));
    std::fill(sound.begin() + 1, sound.end(), 1);
    set_offsets(sound);
    EXPECT_THAT(found(), HasSubstr("1 key is past the last bucket"));
    EXPECT_FALSE(has_errors(verified(opened())));
}

TEST_F(DeepRec, MisplacedAndDuplicateKeysAreWarnings) {
    add_table(bundle, {.rows = rows_of({1, 2, 4, 6})});
    drop("emb/part_0-keys");
    add_integers(bundle, "emb/part_0-keys", {1, 4, 8});
    EXPECT_THAT(found(),
                AllOf(HasSubstr("emb/part_0-keys: 2 keys are misplaced"), HasSubstr("1 key is a duplicate")));
    EXPECT_FALSE(has_errors(verified(opened())));
}

TEST_F(DeepRec, ASlotWithAsManyButOtherKeysIsAWarning) {
    add_table(bundle, {.rows = rows_of({1, 2, 3})});
    add_table(bundle, {.ending = "/Adam", .rows = rows_of({1, 2, 5})});
    EXPECT_THAT(
        found(),
        HasSubstr(
            "emb/Adam: this slot holds other keys than its weights: it has 1 that they lack, and lacks 1"));
}

TEST_F(DeepRec, APartThatDoesNotFitIsDamage) {
    add_table(bundle, {.rows = rows_of({1, 2})});
    drop("emb/part_1-values");
    EXPECT_THAT(messages(opened().findings), HasSubstr("emb/part_1-keys: its table lacks keys, values"));
    bundle.add("emb/part_1-values", {1, 1}, packed<float>({1}));
    EXPECT_THAT(messages(opened().findings), HasSubstr("this part has int64 keys and rows of 1 float32"));
}

TEST_F(DeepRec, IncrementsStandUnderTheirBaseAndOnlyTheirOwnIsReplayed) {
    write_deeprec_run(folder);
    const auto run = list_run(increment_in(folder, 13));
    std::vector<std::string> labels;
    std::ranges::transform(run.with_increments(), std::back_inserter(labels), &Save::label);
    EXPECT_THAT(labels, ElementsAre("10", "increment 13", "increment 16", "20", "increment 25"));
    EXPECT_EQ(run.resume_increment, "incremental-25");
    EXPECT_EQ(messages(run.findings), "");

    Rows wanted = rows_of({2, 16}, 16);
    wanted.merge(rows_of({1}, 10));
    const Checkpoint replayed = open(increment_in(folder, 16) + "+base");
    EXPECT_EQ(stored_rows(replayed, "emb", 2, "/Adagrad"), wanted);
    EXPECT_THAT(numbers(variable(replayed, "global_step")), ElementsAre(16));
    EXPECT_EQ(messages(verified(replayed)), "");
    EXPECT_THAT(messages(open(increment_in(folder, 16)).findings), HasSubstr("this is an increment"));
}

TEST_F(DeepRec, AnIncrementOnTheWrongBaseIsNoticed) {
    write_deeprec_run(folder);
    write_state(folder, {"model-20", "model-10"});
    EXPECT_THAT(messages(list_run(folder.root()).findings),
                HasSubstr("would apply it to model-10, though its base is model-20"));
    folder.remove("model-20.index");
    EXPECT_THAT(error_of([&] { open(increment_in(folder, 25) + "+base"); }),
                HasSubstr("its base, model-20, is incomplete"));
    write_table_save(folder, ".incremental_checkpoint/incremental-18", rows_of({2}), 18, true);
    EXPECT_THAT(error_of([&] { open(increment_in(folder, 18) + "+base"); }),
                HasSubstr("model-10 is not its base"));
}

TEST_F(DeepRec, RowsOfADenseMatrixAreOverwrittenAndThosePastItsEndIgnored) {
    bundle.add("pos", {3, 2}, packed(counting(6)));
    bundle.write(folder, "model-1");
    Bundle increment;
    add_integers(increment, "pos-sparse_incr_keys", {0, 2, 3});
    increment.add("pos-sparse_incr_values", {3, 2}, packed<float>({10, 11, 12, 13, 14, 15}));
    const Checkpoint replayed =
        open(increment.write(folder, ".incremental_checkpoint/incremental-2") + "+base");
    EXPECT_THAT(names(replayed), ElementsAre("pos"));
    EXPECT_THAT(numbers(variable(replayed, "pos")), ElementsAre(10, 11, 2, 3, 12, 13));
    EXPECT_THAT(numbers(variable(replayed, "pos"), ":,1"), ElementsAre(11, 3, 13));
}

}  // namespace
}  // namespace ckptscope::test
