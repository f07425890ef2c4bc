#include "core/model/tensor/row_set.h"

#include <gmock/gmock.h>

#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::int64_t> rows_in(std::string_view text) {
    const RowSet set = RowSet::parse(text);
    std::vector<std::int64_t> rows;
    for (std::int64_t row = set.bounds().first; row <= set.bounds().last; ++row) {
        if (set.contains(row)) {
            rows.push_back(row);
        }
    }
    EXPECT_EQ(set.size(), rows.size()) << text;
    return rows;
}

TEST(RowSet, AListReadsTheSameHoweverItWasWritten) {
    for (const char* text :
         {"3,17,100:103", "100:102,3,101:103,17,3,101", "3, 17 and 100–102", "[3, 17, 100-102]\n",
          "id\r\n3\r\n17\r\n100\r\n\r\n101\r\n102\r\n", "# rows\n3.0\n1.700000e+01  # one\n100:103",
          "\"user id\"\n\"3\"\n\"17\"\n100;101;102", "3\r17\r100:103"}) {
        EXPECT_THAT(rows_in(text), ElementsAre(3, 17, 100, 101, 102)) << text;
    }
    EXPECT_THAT(rows_in(":2,4,242,-3"), ElementsAre(-3, 0, 1, 4, 242));
}

TEST(RowSet, KeysKeepAllTheirDigits) {
    const RowSet keys = RowSet::parse("9223372036854775807,-9223372036854775808,9007199254740993");
    EXPECT_TRUE(keys.contains(std::numeric_limits<std::int64_t>::max()));
    EXPECT_TRUE(keys.contains(std::numeric_limits<std::int64_t>::min()));
    EXPECT_FALSE(keys.contains(9'007'199'254'740'992));
}

TEST(RowSet, WhatIsAmbiguousIsRefusedWithItsCause) {
    for (const auto& [text, cause] : std::initializer_list<std::pair<const char*, const char*>>{
             {"17, 4,242", "\"4,242\" in the list of rows may be one number or several"},
             {"17\n4,242\n", "one number or several"},
             {"400,001", "one number or several"},
             {"1.23457E+11", "may have been rounded"},
             {"9007199254740993.0", "may have been rounded"},
             {"id,score\n3,1", "several columns"},
             {"3.5", "neither a whole number nor a range"},
             {"nonfinit", "neither a whole number nor a range"},
             {"1:10:2", "neither a whole number nor a range"},
             {"9223372036854775808", "neither a whole number nor a range"},
             {"5:5", "is empty"},
             {"9-3", "runs backwards"},
             {" ,\n", "the list of rows is empty"}}) {
        EXPECT_THAT(error_of([list = text] { RowSet::parse(list); }), HasSubstr(cause)) << text;
    }
}

}  // namespace
}  // namespace ckptscope::test
