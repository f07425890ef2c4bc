#include "tests/app/change_fixture.h"
#include "tests/support/tables.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;

class SlotNames : public ChangeTest {
protected:
    std::string holding(const std::vector<std::string>& stored) const {
        Bundle bundle;
        for (const std::string& name : stored) {
            bundle.add(name, {2}, packed(counting(2)));
        }
        return bundle.write(run, "model");
    }

    std::vector<std::string> stripped(const std::string& path) const {
        change({"save", path, "--strip-optimizer", "--out", out / "stripped"});
        return names(open(out / "stripped"));
    }
};

TEST_F(SlotNames, SlotsInAScopeAreGroupedWithTheLongestNameThatFits) {
    const std::string path =
        holding({"w", "net/w", "train/op/net/w/Adam", "net/net/w/Adam_1", "train/w/RMSProp",
                 "training/Adam/net/w/m", "ema/w/ExponentialMovingAverage"});
    const Checkpoint checkpoint = open(path);
    std::vector<std::string> members;
    for (const Group& group : checkpoint.groups) {
        for (const Group::Member& member : group.members) {
            members.push_back(checkpoint.variables[group.head].name + " " + member.label);
        }
    }
    EXPECT_THAT(members, ElementsAre("net/w Adam_1", "net/w Adam", "net/w m", "w ExponentialMovingAverage",
                                     "w RMSProp"));
    EXPECT_THAT(stripped(path), ElementsAre("ema/w/ExponentialMovingAverage", "net/w", "w"));
}

TEST_F(SlotNames, ACustomOptimizersSlotsGoAndWeightsThatResembleSlotsStay) {
    EXPECT_THAT(stripped(holding({"a", "a/Lion", "a/mask", "a/v", "b", "b/Lion", "b/Gain", "b/mask", "x/a/m",
                                  "gone/Adam"})),
                ElementsAre("a", "a/mask", "a/v", "b", "b/Gain", "b/mask", "x/a/m"));
}

TEST_F(SlotNames, ATablesSlotInAScopeFollowsIt) {
    Bundle bundle;
    add_table(bundle, {.rows = rows_of({1, 2, 3})});
    add_table(bundle, {.stem = "a/emb", .ending = "/Adagrad", .rows = rows_of({1, 2, 3}, 7)});
    const std::string path = bundle.write(run, "model");
    EXPECT_THAT(stripped(path), testing::Each(testing::StartsWith("emb/")));
    change({"save", path, "--partition", "emb=3", "--min-freq", "2", "--rename", "emb=new", "--out",
            out / "new"});
    EXPECT_EQ(stored_rows(open(out / "new"), "a/new", 3, "/Adagrad"), rows_of({2, 3}, 7));
}

TEST_F(SlotNames, AnIteratorIsBookkeepingAndAnUnknownDtypeIsNot) {
    Bundle bundle;
    bundle.add("data/.ATTRIBUTES/ITERATOR_STATE", {1}, "ab").set_dtype(21);
    bundle.add("packed", {1}, "ab").set_dtype(99);
    const Checkpoint checkpoint = open(bundle.write(run, "model"));
    EXPECT_EQ(checkpoint.variables.at(0).role, Role::Bookkeeping);
    EXPECT_EQ(checkpoint.variables.at(1).role, Role::Weight);
}

}  // namespace
}  // namespace ckptscope::test
