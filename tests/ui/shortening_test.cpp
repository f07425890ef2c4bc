#include <gmock/gmock.h>

#include <QRegularExpression>

#include "ui/style/eliding.h"
#include "ui/style/names.h"
#include "ui/style/theme.h"
#include "ui/widgets/exported_table.h"

namespace ckptscope::test {
namespace {

QStringList fitted_names(const QStringList& names, int width) {
    QStringList fitted;
    for (qsizetype row = 0; row < names.size(); ++row) {
        fitted << ui::fitted_name(names, row, ui::font_of(ui::Type::Name), width);
    }
    return fitted;
}

TEST(Shortening, KeepsDifferentNamesDifferentAtEveryWidth) {
    QStringList names;
    for (const char* column : {"user_id", "item_id", "user_age", "item_category_id", "item_category_id_v2"}) {
        for (const char* part : {"part_0", "part_1", "part_10", "part_1/Adam", "part_1/Adam_1"}) {
            names << QString("input_layer/%1_embedding/embedding_weights/%2").arg(column, part);
        }
    }
    names << "SharedEmbeddingOfAllUsersInTheCatalogue" << "SharedEmbeddingOfAllItemsInTheCatalogue"
          << "first run / checkpoint-1000000" << "first run / checkpoint-1100000";
    const QFontMetrics metrics(ui::font_of(ui::Type::Name));
    for (int width = 150; width < 500; width += 25) {
        QStringList fitted = fitted_names(names, width);
        for (const QString& each : fitted) {
            EXPECT_LT(metrics.horizontalAdvance(each), width) << each.toStdString();
        }
        EXPECT_EQ(fitted.removeDuplicates(), 0) << width;
    }
}

TEST(Shortening, KeepsTheWordThatDiffers) {
    for (const int width : {70, 110, 160, 240}) {
        const QStringList fitted = fitted_names({"input_layer/user_id_embedding/embedding_weights",
                                                 "input_layer/item_id_embedding/embedding_weights"},
                                                width);
        EXPECT_THAT(fitted[0].toStdString(), testing::HasSubstr("user"));
        EXPECT_THAT(fitted[1].toStdString(), testing::HasSubstr("item"));
    }
}

TEST(Shortening, RoundsAFigure) {
    const QFontMetrics metrics(ui::font_of(ui::Type::Figure));
    for (const auto& [text, shorter] : {std::pair("0.004187", "0.0042"),
                                        {"−1.234e-05", "−1.2e-5"},
                                        {"12.75%", "13%"},
                                        {"1,234,567", "1.2M"},
                                        {"999,999", "1M"},
                                        {"123.4 MiB", "123 MiB"}}) {
        EXPECT_EQ(ui::elided(text, metrics, metrics.horizontalAdvance(shorter)).toStdString(), shorter);
    }
}

TEST(Shortening, KeepsOrDropsEachNumberOfATextWhole) {
    const QFontMetrics metrics(ui::font_of(ui::Type::Figure));
    const QRegularExpression number(R"(\d[\d.,]*\d|\d)");
    const QString text = "128,256 × 4,096 moved by 0.004187 at step 150000";
    for (int width = 0; width < metrics.horizontalAdvance(text); ++width) {
        for (const Qt::TextElideMode mode : {Qt::ElideMiddle, Qt::ElideRight}) {
            const QString shown = ui::elided(text, metrics, width, mode);
            EXPECT_LE(metrics.horizontalAdvance(shown), width + 1);
            for (const QRegularExpressionMatch& match : number.globalMatch(shown)) {
                EXPECT_TRUE(text.split(' ').contains(match.captured())) << shown.toStdString();
            }
        }
    }
}

TEST(ExportedValues, AreJsonValuesOnlyWhereTheyAreNotText) {
    EXPECT_EQ(ui::Exported::of_shape({}).json, "[]");
    EXPECT_EQ(ui::Exported::of_list({"", "1e-05", "NaN"}).json, R"([null,1e-05,"NaN"])");
    EXPECT_EQ(ui::Exported::of_literal("false").json, "false");
    EXPECT_EQ(ui::Exported::of_literal("007").json, "");
    EXPECT_EQ(ui::Exported::of_text("1000").json, "");
    EXPECT_EQ(ui::Exported::of_text("").json, "null");
}

}  // namespace
}  // namespace ckptscope::test
