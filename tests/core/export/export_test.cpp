#include <gmock/gmock.h>

#include "core/export/json_writer.h"
#include "core/export/value_export.h"

namespace ckptscope::test {
namespace {

TEST(Csv, NoCellIsAFormula) {
    EXPECT_EQ(csv_text("=cmd()"), "'=cmd()");
    EXPECT_EQ(csv_text("@a,\"b\""), R"("'@a,""b""")");
    EXPECT_EQ(csv_text("a\tb\r\n\x1b"), "\"a\tb\\x0d\n\\x1b\"");
    EXPECT_EQ(csv_text("-1.5"), "-1.5");
}

TEST(JsonWriter, WritesValidJsonWhateverItIsGiven) {
    std::string text;
    JsonWriter json([&text](std::string_view part) { text += part; });
    json.begin_object();
    json.field("a\n", std::vector{0.5, HUGE_VAL});
    json.field("none", std::optional<int>());
    json.field(std::string("\"\\é\xFF\xE2\x80") + "\xAE", 1);
    json.end_object();
    EXPECT_EQ(text, R"({"a\u000a":[0.5,null],"none":null,"\"\\é\\xff\u202e":1})"
                    "\n");
}

}  // namespace
}  // namespace ckptscope::test
