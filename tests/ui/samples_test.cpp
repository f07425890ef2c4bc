#include "tests/ui/window_fixture.h"
#include "ui/plots/heat_map.h"

namespace ckptscope::test {
namespace {

class Samples : public WindowTest {
protected:
    std::string view() {
        const auto& bar = find<QTabBar>("Views");
        return bar.tabText(bar.currentIndex()).toStdString();
    }
};

TEST_F(Samples, TheOneWithNaNOpensWhereOnlyAFewRowsHaveIt) {
    press("click-model");
    const std::vector<Picture::Cell>& cells = find<ui::HeatMap>("Heat map").pictures().at(0).cells;
    const auto not_finite = std::ranges::count(cells, true, &Picture::Cell::has_not_finite);
    EXPECT_GT(not_finite, 0);
    EXPECT_LT(not_finite, std::ssize(cells) / 4);
}

TEST_F(Samples, EachOpensInTheViewThatShowsItBest) {
    for (const auto& [name, title] : {std::pair("language-model", "History"),
                                      {"feed-model", "Embeddings"},
                                      {"review-model", "Variables"}}) {
        window.open_sample(name);
        settle();
        EXPECT_EQ(session.item()->title, name);
        EXPECT_EQ(view(), title);
    }
}

}  // namespace
}  // namespace ckptscope::test
