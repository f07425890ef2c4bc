#include "core/codec/pickle.h"

#include <gmock/gmock.h>

#include "core/codec/pickle_writer.h"
#include "tests/support/paddle_files.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using pickle::Pickle;
using testing::HasSubstr;
using Kind = pickle::Container::Kind;

Pickle parsed(const std::string& bytes) {
    JobContext job;
    return Pickle::read(Extent::whole(memory_file("p", bytes)), job);
}

std::string written(const Pickle& pickle) {
    std::string bytes;
    pickle::write(
        pickle,
        {.stored = [](const Extent& extent, const Sink& sink) { sink(read_bytes(extent, 1U << 20U)); }},
        [&bytes](std::string_view part) { bytes += part; });
    return bytes;
}

TEST(Pickle, ReadsNumbersOfEveryWidth) {
    const Pickle pickle = parsed(
        pickle_of("(K\xFFM\1\2J\xFF\xFF\xFF\xFF\x8A\2\0\x80\x8A\0I12345678901\nG\x3F\xF8\0\0\0\0\0\0t"s));
    const std::span<const pickle::Id> items = pickle.items(pickle.root, Kind::Tuple);
    ASSERT_EQ(items.size(), 7);
    std::vector<std::int64_t> numbers;
    for (const pickle::Id id : items.first(6)) {
        numbers.push_back(*pickle.as<std::int64_t>(id));
    }
    EXPECT_THAT(numbers, testing::ElementsAre(255, 513, -1, -32768, 0, 12345678901));
    EXPECT_EQ(*pickle.as<double>(items[6]), 1.5);
}

TEST(Pickle, ACallIsOnlyNoted) {
    const Pickle pickle = parsed(pickle_of("c__builtin__\nexit\nK\1\x85R"));
    EXPECT_EQ(pickle.callee(pickle.root), "builtins.exit");
    EXPECT_EQ(pickle.arguments(pickle.root).size(), 1);
}

TEST(Pickle, ALongStringStaysInTheFile) {
    const std::string text(5000, 'x');
    const Pickle pickle = parsed(pickle_of(pickled_text(text)));
    EXPECT_EQ(pickle.as<pickle::String>(pickle.root)->held, "");
    EXPECT_EQ(pickle.text(pickle.root), text);
    EXPECT_EQ(written(pickle), pickle_of(pickled_text(text)));
}

TEST(Pickle, DepthCostsNoStack) {
    const Pickle pickle = parsed(written(parsed(pickle_of("N" + std::string(500'000, '\x85')))));
    std::size_t depth = 0;
    for (pickle::Id id = pickle.root; pickle.is(id, Kind::Tuple); id = pickle.children(id)[0]) {
        ++depth;
    }
    EXPECT_EQ(depth, 500'000);
}

TEST(Pickle, ATupleInItsOwnListIsWrittenAsOneObject) {
    const Pickle pickle = parsed(written(parsed(pickle_of("]\x94\x85\x94h\0h\1a0"s))));
    ASSERT_FALSE(pickle.damage);
    const pickle::Id list = pickle.items(pickle.root, Kind::Tuple)[0];
    EXPECT_EQ(pickle.items(list, Kind::List)[0], pickle.root);
}

TEST(Pickle, DamageIsNamedWithItsOffset) {
    for (const auto& [bytes, cause] : std::vector<std::pair<std::string, std::string>>{
             {"\x8E\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF", "cut short by at least"},
             {"h\7", "has not stored"},
             {"R", "has not made"},
             {"N(\x85", "has not made"},
             {"t", "has not set"},
             {"NNa", "cannot take them"},
             {"}(Nu", "cannot take them"},
             {"NNb", "cannot take one"},
             {"NN\x93", "no name"},
             {"\xF0", "unknown opcode 0xf0, at offset 3"}}) {
        EXPECT_THAT(parsed(pickle_of(bytes)).damage.value_or(Problem()).cause, HasSubstr(cause));
    }
}

TEST(Pickle, ACutStreamKeepsTheEntriesBeforeTheCut) {
    const std::string bytes =
        pickle_of(pickled_dict({{"outer", pickled_dict({{"a", "K\1"}, {"b", pickled_text("lost")}})}}));
    const Pickle pickle = parsed(bytes.substr(0, bytes.find("lost")));
    EXPECT_TRUE(pickle.damage);
    EXPECT_EQ(*pickle.as<std::int64_t>(pickle.find(pickle.find(pickle.root, "outer"), "a")), 1);
}

}  // namespace
}  // namespace ckptscope::test
