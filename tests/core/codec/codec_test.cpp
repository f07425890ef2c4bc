#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>

#include "core/codec/crc32c.h"
#include "core/codec/json_text.h"
#include "core/codec/sorted_table.h"
#include "core/codec/text_file.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::AnyOf;
using testing::ElementsAre;
using testing::StartsWith;

using Entries = std::map<std::string, std::string>;

Entries many_entries() {
    Entries entries;
    for (std::size_t number = 0; number < 300; ++number) {
        entries[fmt::format("layer_{}/kernel", number)] = std::string(number % 70, 'v');
    }
    return entries;
}

Entries entries_in(const std::vector<TableBlock>& blocks) {
    Entries entries;
    OpenFiles files;
    for (const TableBlock& block : blocks) {
        for (BlockCursor cursor(files, block.load()); cursor.next();) {
            entries[cursor.key()] = cursor.read_value();
        }
    }
    return entries;
}

TEST(Crc32c, GivesTheCheckValueAndJoins) {
    EXPECT_EQ(crc32c(bytes_of("123456789")), 0xE3069283);
    EXPECT_EQ(crc32c(bytes_of("6789"), crc32c(bytes_of("12345"))), 0xE3069283);
    EXPECT_EQ(crc32c_join(crc32c(bytes_of("12")), crc32c(bytes_of("3456789")), 7), 0xE3069283);
    EXPECT_EQ(unmask_crc(mask_crc(0xE3069283)), 0xE3069283);
}

TEST(SortedTable, ReadsWhatLevelDbWrites) {
    for (const bool snappy : {false, true}) {
        const std::vector<TableBlock> blocks =
            read_table_blocks(memory_file("table", build_table(many_entries(), {1024, snappy})));
        EXPECT_GT(blocks.size(), 5);
        EXPECT_EQ(blocks.front().compressed, snappy);
        EXPECT_EQ(entries_in(blocks), many_entries());
    }
}

TEST(SortedTable, NoChangedByteGivesWrongEntries) {
    const Entries entries = {{"a", "one"}, {"ab", std::string(90, 'x')}, {"b", "three"}};
    for (const bool snappy : {false, true}) {
        const std::string sound = build_table(entries, {64, snappy});
        for (std::size_t offset = 0; offset < sound.size(); ++offset) {
            std::string bytes = sound;
            bytes[offset] = static_cast<char>(~bytes[offset]);
            const std::string error = error_of([&] {
                EXPECT_EQ(entries_in(read_table_blocks(memory_file("table", bytes))), entries) << offset;
            });
            EXPECT_THAT(error, AnyOf("no error", StartsWith("table: ")));
        }
    }
}

TEST(SortedTable, AFooterThatClaimsAHugeBlockIsRefused) {
    std::string bytes = build_table({{"a", "b"}});
    // No metaindex, then an index block of 2^64 - 3 bytes, on which LevelDB's own reader crashes.
    const std::string handles("\0\0\0\xfd\xff\xff\xff\xff\xff\xff\xff\xff\x01", 13);
    bytes.replace(bytes.size() - 48, handles.size(), handles);
    EXPECT_THAT(error_of([&] { read_table_blocks(memory_file("table", bytes)); }), StartsWith("table: "));
}

TEST(SortedTable, AFewBytesCannotRepeatALongKeyWithoutEnd) {
    std::string block = std::string("\0\x80\x20\0", 4) + std::string(4096, 'k');
    for (int entry = 0; entry < 1000; ++entry) {
        block += std::string("\x80\x20\1\0x", 5);
    }
    OpenFiles files;
    BlockCursor cursor(files, Extent::whole(memory_file("table", block + packed<std::uint32_t>({0, 1}))));
    int entries = 0;
    EXPECT_THAT(error_of([&] {
                    while (cursor.next()) {
                        ++entries;
                    }
                }),
                StartsWith("table: a table entry has an impossible key"));
    EXPECT_GT(entries, 16);
}

TEST(SortedTable, TheFrontOfATableThatIsCutShortIsSalvaged) {
    const std::string bytes = build_table(many_entries(), {1024});
    const Entries found = entries_in(
        salvage_table_blocks(memory_file("table", bytes.substr(0, bytes.size() / 2)), JobContext()));
    EXPECT_GT(found.size(), 100);
    EXPECT_TRUE(std::ranges::includes(many_entries(), found));
}

TEST(TextFile, ReadsAsTheSameHoweverAnEditorSavedIt) {
    using namespace std::string_view_literals;
    for (const std::string_view saved : {"a\né\n"sv, "a\r\né\r\n"sv, "a\ré\r"sv,
                                         "\xEF\xBB\xBF"
                                         "a\né\n"sv,
                                         "\xFF\xFE"
                                         "a\0\r\0\n\0\xE9\0\n\0"sv,
                                         "\xFE\xFF\0a\0\n\0\xE9\0\n"sv}) {
        EXPECT_EQ(decode_text(saved).text, "a\né\n");
        JobContext job;
        std::vector<std::string> lines;
        for_each_line(memory_file("log", std::string(saved)), job,
                      [&](std::string_view line) { lines.emplace_back(line); });
        std::erase(lines, "");
        EXPECT_THAT(lines, ElementsAre("a", "é"));
    }
}

TEST(JsonText, ReadsTheNumbersThatPythonWrites) {
    const nlohmann::json object = parse_json_object(
        R"({"nan": NaN, "low": -Infinity, "tiny": 1e-400, "big": 18446744073709551615, "word": "NaN"})", "a");
    EXPECT_TRUE(std::isnan(number_in(object.at("nan")).value()));
    EXPECT_EQ(number_in(object.at("low")), -std::numeric_limits<double>::infinity());
    EXPECT_EQ(number_in(object.at("tiny")), 0.0);
    EXPECT_EQ(count_in(object.at("big")), std::numeric_limits<std::uint64_t>::max());
    EXPECT_EQ(number_in(object.at("word")), std::nullopt);
    for (const char* text : {"", "[]", R"({"a": 1,})", R"({"a": 9e308})", R"({"a": "\udc00"})", "{} x"}) {
        EXPECT_TRUE(parse_json_object(text, "a").is_null()) << text;
    }
}

TEST(JsonText, EditsKeepEveryOtherByte) {
    const std::string text = R"({"log": [ {"step": NaN} , {"b": "}"} ], "step" : 120 })";
    EXPECT_EQ(with_count(text, "step", 7), R"({"log": [ {"step": NaN} , {"b": "}"} ], "step" : 7 })");
    EXPECT_EQ(pruned_json(text, 3, [](std::string_view object) { return object == R"({"b": "}"})"; }),
              R"({"log": [ null , {"b": "}"} ], "step" : 120 })");
}

TEST(Crc, ZlibsHasItsCheckValueWholeOrJoined) {
    const auto sum = [](std::string_view text) { return crc_sum(Crc::Zlib, bytes_of(text)); };
    EXPECT_EQ(sum("123456789"), 0xCBF43926);
    EXPECT_EQ(crc_join(Crc::Zlib, sum("1234"), sum("56789"), 5), 0xCBF43926);
}

}  // namespace
}  // namespace ckptscope::test
