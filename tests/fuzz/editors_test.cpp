#include <gmock/gmock.h>

#include <map>

#include "core/base/text.h"
#include "core/codec/text_file.h"
#include "tests/fuzz/specimen.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

std::string with_line_ends(std::string_view text, std::string_view end) {
    std::string result;
    for (const char character : text) {
        character == '\n' ? result += end : result += character;
    }
    return result;
}

std::map<std::string, std::string> as_editors_save(const std::string& text) {
    const std::string mark = "\xEF\xBB\xBF";
    const std::string windows = with_line_ends(text, "\r\n");
    return {{"CR LF", windows},
            {"CR", with_line_ends(text, "\r")},
            {"a mark", mark + text},
            {"a mark and CR LF", mark + windows},
            {"UTF-16", recoded(mark + windows, "UTF-8", "UTF-16LE").value()},
            {"big-endian UTF-16", recoded(mark + text, "UTF-8", "UTF-16BE").value()},
            {"no last line end", std::string(trimmed(text))},
            {"trailing spaces", with_line_ends(text, " \t\n")},
            {"blank lines", "\n" + with_line_ends(text, "\n\n") + "\n"}};
}

TEST(Editors, TextReadsTheSameHoweverItIsSaved) {
    for (const Specimen& specimen : all_specimens()) {
        if (!specimen.is_text) {
            continue;
        }
        const Trial trial(specimen);
        const Observed clean = trial.run(trial.seed());
        for (const auto& [way, bytes] : as_editors_save(trial.seed())) {
            const Observed seen = trial.run(bytes);
            EXPECT_EQ(seen.facts, clean.facts) << specimen.name << " with " << way;
            EXPECT_FALSE(has_errors(seen.findings))
                << specimen.name << " with " << way << ": " << messages(seen.findings);
        }
    }
}

TEST(Editors, AMarkThatTheFrameworkChokesOnIsWarnedOf) {
    for (const std::string name : {"saver.state", "safetensors.index", "safetensors.trainer"}) {
        const Trial trial(*FuzzInput::parse(name + "\n").value().specimen);
        EXPECT_THAT(messages(trial.run("\xEF\xBB\xBF" + trial.seed()).findings),
                    testing::AllOf(testing::HasSubstr("warning"), testing::HasSubstr("byte-order mark")))
            << name;
    }
}

}  // namespace
}  // namespace ckptscope::test
