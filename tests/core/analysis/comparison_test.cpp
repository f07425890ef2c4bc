#include "core/analysis/compare/comparison.h"

#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/builders.h"
#include "tests/support/reading.h"
#include "tests/support/values.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;

std::map<std::string, ComparisonRow> compared(const Checkpoint& a, const Checkpoint& b,
                                              const Tolerance& tolerance = {}) {
    std::map<std::string, ComparisonRow> rows;
    JobContext job;
    for (const ComparisonRow& row :
         compare(a, b, pair_variables(a, b, {}), {.tolerance = tolerance}, Cache(), job)) {
        rows[row.pairing.name] = row;
    }
    return rows;
}

class Comparing : public testing::Test {
protected:
    std::map<std::string, ComparisonRow> rows(const Tolerance& tolerance = {}) const {
        return compared(open(a.write(folder, "a")), open(b.write(folder, "b")), tolerance);
    }

    std::vector<std::string> suggestions(const std::vector<std::string>& in_a,
                                         const std::vector<std::string>& in_b) const {
        const auto holding = [this](const std::vector<std::string>& names) {
            Bundle bundle;
            for (const std::string& name : names) {
                const std::size_t count = name.ends_with("bias") ? 1 : 2;
                bundle.add(name, {count}, packed(counting(count)));
            }
            return open(bundle.write(folder, names.front().substr(0, 1)));
        };
        const Checkpoint before = holding(in_a);
        const Checkpoint after = holding(in_b);
        std::vector<std::string> texts;
        for (const RenameSuggestion& each :
             suggest_renames(before, after, pair_variables(before, after, {}))) {
            texts.push_back(each.rule.text() + " " + std::to_string(each.pairs));
        }
        return texts;
    }

    Scratch folder;
    Bundle a;
    Bundle b;
};

TEST_F(Comparing, FiguresAreOverThePlacesWhereBothAreFinite) {
    a.add("w", {6}, packed<float>({3, 4, kNaN, 1, HUGE_VALF, 0}));
    b.add("w", {6}, packed<float>({3, 0, kNaN, kNaN, HUGE_VALF, -0.0F}));
    const ComparisonRow row = rows().at("w");
    EXPECT_EQ(row.difference.changed, 2);
    EXPECT_EQ(row.difference.max_abs, 4);
    EXPECT_EQ(row.difference.l2, 4);
    EXPECT_DOUBLE_EQ(row.difference.relative_l2, 0.8);
    EXPECT_DOUBLE_EQ(row.difference.cosine, 0.6);
    EXPECT_TRUE(row.has_new_not_finite());
}

TEST_F(Comparing, ToleranceIsAgainstA) {
    a.add("w", {2}, packed<float>({100, 1}));
    b.add("w", {2}, packed<float>({50, 1.25}));
    EXPECT_EQ(rows({.absolute = 0.25}).at("w").difference.changed, 1);
    EXPECT_EQ(rows({.relative = 0.5}).at("w").status, Status::Same);
}

TEST_F(Comparing, NothingIsLostToADouble) {
    constexpr std::int64_t kLarge = (1LL << 62) + 1;
    a.add("ids", {2}, packed<std::int64_t>({kLarge, 5})).set_dtype(9);
    b.add("ids", {2}, packed<std::int64_t>({kLarge + 1, 5})).set_dtype(9);
    a.add("mixed", {}, packed<std::int64_t>({kLarge})).set_dtype(9);
    b.add("mixed", {}, packed<double>({0x1p62})).set_dtype(2);
    a.add("turned", {}, packed<float>({1, 0})).set_dtype(8);
    b.add("turned", {}, packed<float>({0, 1})).set_dtype(8);
    a.add("cast", {2}, packed<float>({1.5, -2}));
    b.add("cast", {2}, packed<std::uint16_t>({0x3FC0, 0xC000})).set_dtype(14);
    EXPECT_EQ(rows().at("ids").difference.l2, 1);
    EXPECT_EQ(rows().at("mixed").difference.changed, 1);
    EXPECT_DOUBLE_EQ(rows().at("turned").difference.max_abs, std::sqrt(2));
    EXPECT_EQ(rows().at("cast").status, Status::Same);
}

TEST_F(Comparing, SaysWhatHasNoCounterpartOrCannotBeRead) {
    const std::string six = packed(counting(6));
    a.add("gone", {6}, six);
    b.add("new", {6}, six);
    a.add("folded", {2, 3}, six);
    b.add("folded", {3, 2}, six);
    a.add("opaque", {1}, "ab").set_dtype(99);
    b.add("opaque", {1}, "ac").set_dtype(99);
    a.add("bad", {6}, six).set_crc32c(1);
    b.add("bad", {6}, six);
    std::vector<std::string> statuses;
    for (const auto& [name, row] : rows()) {
        statuses.push_back(name + " " + std::string(name_of(row.status)));
    }
    EXPECT_THAT(statuses, ElementsAre("bad unreadable", "folded reshaped", "gone removed", "new added",
                                      "opaque changed"));
    EXPECT_THAT(rows().at("bad").failure.value().file, EndsWith("a.data-00000-of-00001"));
}

TEST_F(Comparing, FormatAndSlicingMakeNoDifference) {
    for (const auto& [name, row] : compared(open(fixture("v1_tiled")), open(fixture("v2_tiled")))) {
        EXPECT_EQ(row.status, Status::Same) << name;
    }
    folder.write("pass-00000/float32", parameter_file(counting<double>(std::size_t{70} * 12)));
    EXPECT_EQ(compared(open(folder / "pass-00000"), open(fixture("v2_tiled"))).at("float32").status,
              Status::Same);
}

TEST_F(Comparing, SuggestsRenamesThatPartNoPair) {
    EXPECT_THAT(suggestions({"tower/0/kernel", "tower/0/bias", "tower/1/kernel", "keep/kernel"},
                            {"net/0/kernel", "net/0/bias", "net/1/kernel", "keep/kernel"}),
                ElementsAre("tower/=net/ 3"));
    EXPECT_THAT(suggestions({"fc.w", "fc.bias"}, {"module.fc.w", "module.fc.bias"}),
                ElementsAre("=module. 2"));
    EXPECT_THAT(suggestions({"old", "x/bias"}, {"new", "x/bias"}), ElementsAre("old=new 1"));
    EXPECT_THAT(suggestions({"a/w", "a/bias"}, {"b/w", "a/bias"}), IsEmpty());
    EXPECT_THAT(suggestions({"p", "q"}, {"r", "s"}), IsEmpty());
}

TEST(Rename, RulesApplyInOrderAndNeverMergeVariables) {
    const std::vector rules = {Rename::parse_prefix("a/=b/"), Rename::parse_regex(R"(_(\d)=.\1)")};
    EXPECT_EQ(renamed(rules, "a/x_1"), "b/x_1");
    EXPECT_EQ(renamed(rules, "c/x_1"), "c/x.1");
    EXPECT_THROW(Rename::parse_prefix("a"), Error);
    EXPECT_THROW(Rename::parse_regex(R"(a=\1)"), Error);
    const Checkpoint checkpoint = open(fixture("v2_tiled"));
    EXPECT_THAT(error_of([&] { pair_variables(checkpoint, checkpoint, {Rename("int64", "wide")}); }),
                HasSubstr("both int64 and wide"));
}

}  // namespace
}  // namespace ckptscope::test
