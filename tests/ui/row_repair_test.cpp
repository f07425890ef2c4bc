#include <cmath>
#include <numeric>

#include "tests/support/builders.h"
#include "tests/support/tables.h"
#include "tests/ui/change_fixture.h"
#include "ui/session/changes.h"

namespace ckptscope::test {
namespace {

class RepairOffer : public ChangeWindowTest {
protected:
    /// Opens two saves of a table of 100 rows and its slot. The second has NaN in these rows.
    void open_with_nan(const std::vector<std::size_t>& in_weight, const std::vector<std::size_t>& in_slot) {
        for (const int step : {10, 20}) {
            Bundle bundle;
            for (const auto& [name, hit] : {std::pair("emb", in_weight), {"emb/Adagrad", in_slot}}) {
                std::vector<float> numbers(200, 1 + (static_cast<float>(step) / 1000));
                for (const std::size_t row : step == 20 ? hit : std::vector<std::size_t>()) {
                    numbers[2 * row] = NAN;
                }
                bundle.add(name, {100, 2}, packed<float>(numbers));
            }
            bundle.write(out, fmt::format("model-{}", step));
        }
        write_state(out, {"model-10", "model-20"});
        age(out.root());
        open(out.root());
    }

    /// Presses the offer, and returns the restoration that it opens.
    Restoration accept(const QString& offer) {
        Draft asked;
        const QObject listener;
        QObject::connect(&session.changes(), &ui::Changes::writing_wanted, &listener,
                         [&asked](const Draft& draft) { asked = draft; });
        press(offer);
        return asked.restorations.at(0);
    }
};

TEST_F(RepairOffer, ItCountsTheRowsOfAWeightAndItsSlotsOnce) {
    open_with_nan({3, 4, 5}, {5, 70});
    const Restoration restoration = accept("Repair these 4 rows from 10…");
    EXPECT_THAT(restoration.targets, testing::ElementsAre("emb"));
    EXPECT_EQ(restoration.rows.kind, RowChoice::Kind::NotFinite);
    EXPECT_EQ(restoration.source.path, out / "model-10");
}

TEST_F(RepairOffer, NaNOnlyInASlotRepairsItsWeightsRow) {
    open_with_nan({}, {70});
    EXPECT_THAT(accept("Repair this row from 10…").targets, testing::ElementsAre("emb"));
}

TEST_F(RepairOffer, AKeyedTableCountsItsKeys) {
    std::vector<std::int64_t> keys(100);
    std::iota(keys.begin(), keys.end(), 1);
    Rows hit = rows_of(keys);
    write_table_save(out, "model-10", hit, 10);
    hit[7].values[0] = NAN;
    hit[9].values[1] = INFINITY;
    write_table_save(out, "model-20", hit, 20);
    write_state(out, {"model-10", "model-20"});
    age(out.root());
    open(out.root());
    EXPECT_THAT(accept("Repair these 2 rows from 10…").targets, testing::ElementsAre("emb"));
}

TEST_F(RepairOffer, MoreThanOneRowInTwentyRestoresWholeVariables) {
    open_with_nan({1, 2, 3}, {4, 5, 6});
    EXPECT_EQ(accept("Restore from 10…").rows.kind, RowChoice::Kind::All);
}

}  // namespace
}  // namespace ckptscope::test
