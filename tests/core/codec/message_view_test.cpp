#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "core/codec/message.h"
#include "core/codec/message_builder.h"
#include "core/codec/text_syntax.h"
#include "core/formats/tensorflow/tensor.pb.h"

namespace ckptscope::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr FieldKey kA{1, "a"};
constexpr FieldKey kB{2, "b"};

MessageFile message(std::string bytes, Encoding encoding = Encoding::Text) {
    JobContext job;
    return MessageFile::read(Extent::whole(memory_file("m.txt", std::move(bytes))), encoding, job);
}

std::string mistake_in(const std::string& bytes, Encoding encoding = Encoding::Text) {
    try {
        std::ignore = message(bytes, encoding).root().bytes(kA);
    } catch (const Error& error) {
        return error.what();
    }
    return "none";
}

TEST(MessageView, ReadsEverySpellingOfText) {
    const MessageFile file = message(R"(# a: "no" {
        a: 'x"}#' "\101\x42\u5757\ud83d\ude00\n" ; a: ["l", 'm'], a: []
        [some.where/ext] { a: "inner" }
        b: < a: -0x10 a: [010, 7] a: true > b [{ a: 1 }, <>]
        c: -inf  d: 1e-05f e: DT_FLOAT)");
    const MessageView root = file.root();
    EXPECT_THAT(root.strings(kA), ElementsAre("x\"}#AB块😀\n", "l", "m"));
    ASSERT_EQ(root.messages(kB).size(), 3);
    EXPECT_THAT(root.messages(kB)[0].integers(kA), ElementsAre(-16, 8, 7, 1));
    EXPECT_EQ(root.messages(kB)[1].integer(kA), 1);
    EXPECT_EQ(root.find({.name = "c"})->real(), -INFINITY);
    EXPECT_EQ(root.find({.name = "d"})->real(), 1e-05F);
    EXPECT_EQ(root.find({.name = "e"})->symbol(), "DT_FLOAT");
}

TEST(MessageView, ReadsTextAsEditorsSaveIt) {
    for (const std::string& text : {"\xEF\xBB\xBF"
                                    "a: \"x\"\r\n"s,
                                    "\xFF\xFE"
                                    "a\0:\0'\0x\0'\0"s,
                                    "# note\ra: 'x'\r"s, "b { # }\r} # note\r\na: 'x'"s}) {
        EXPECT_EQ(message(text).root().bytes(kA), "x");
    }
}

TEST(MessageView, ReadsBinaryPackedOrNot) {
    const MessageFile file =
        message("\x08\x96\x01\x0A\x02\x01\x02\x12\x03\x0A\x01x\x1D\0\0\x80\x3F"s, Encoding::Binary);
    EXPECT_THAT(file.root().integers(kA), ElementsAre(150, 1, 2));
    EXPECT_EQ(file.root().message(kB).bytes(kA), "x");
    EXPECT_EQ(file.root().find({.number = 3})->real(), 1);
}

TEST(MessageView, MistakesNameTheirPlace) {
    EXPECT_THAT(mistake_in("b {\n a: \"x\n}"), HasSubstr("m.txt: line 2: a string has no closing quote"));
    EXPECT_THAT(mistake_in("b {\n\n"), HasSubstr("line 3: the text is cut short before `}`"));
    EXPECT_THAT(mistake_in("b { >"), HasSubstr("there is `>` where `}` should be"));
    EXPECT_THAT(mistake_in("}"), HasSubstr("where a field's name should be"));
    EXPECT_THAT(mistake_in("b { c d }"), HasSubstr("where `:` or `{` should be"));
    EXPECT_THAT(mistake_in("b: [1 2]"), HasSubstr("where `,` or `]` should be"));
    EXPECT_THAT(mistake_in("a: 1"), HasSubstr("`a` should be a string"));
    EXPECT_THAT(mistake_in(R"(a: "\q")"), HasSubstr("unknown escape"));
    EXPECT_THAT(mistake_in("\x0A\x05xy", Encoding::Binary), HasSubstr("a field is cut short"));
    EXPECT_THAT(mistake_in("\x08\xFF", Encoding::Binary), HasSubstr("a number has no end"));
    std::string deep;
    for (int level = 0; level < 100'000; ++level) {
        deep += "b{";
    }
    EXPECT_THAT(mistake_in(deep), HasSubstr("nested more than 100 deep"));
}

TEST(MessageView, QuotesAsProtobufDoes) {
    EXPECT_TRUE(rc::check([](const std::string& bytes) {
        tensorflow::wire::Tensor tensor;
        tensor.add_string_val(bytes);
        RC_ASSERT(text_of(tensor) == "string_val: " + quoted_text(bytes) + "\n");
        RC_ASSERT(message("a: " + quoted_text(bytes)).root().bytes(kA) == bytes);
    }));
}

TEST(MessageView, AnyTextIsRefusedOrKeptByteForByte) {
    const auto pieces = rc::gen::container<std::vector<std::string>>(
        rc::gen::element<std::string>("a: 1 ", "a: 'x' ", "b {", "}", "b {}", "\n", "# c\n", "#", ",", "\r\n",
                                      " ", "b <a:2>", "\"", "\\", "a"));
    EXPECT_TRUE(rc::check([&pieces] {
        const std::string text = fmt::to_string(fmt::join(*rc::gen::resize(6, pieces), ""));
        try {
            const MessageFile file = message(text);
            MessageBuilder copy(file);
            for (const ckptscope::Field& field : file.root()) {
                copy.keep(field);
            }
            copy.end_like(file.root());
            RC_ASSERT(std::move(copy).take() == text);
        } catch (const Error& error) {
            RC_ASSERT(error.kind() == Error::Kind::Damaged);
        }
    }));
}

}  // namespace
}  // namespace ckptscope::test
