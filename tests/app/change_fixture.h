#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/builders.h"
#include "tests/support/cli.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"

namespace ckptscope::test {

/// A run to change through the command line, and a place to write to.
class ChangeTest : public testing::Test {
protected:
    /// Expects the command to succeed, with `--yes`, and returns what it printed.
    static std::string change(std::vector<std::string> arguments) {
        arguments.emplace_back("--yes");
        const Answer answer = cli(arguments);
        EXPECT_EQ(answer.status, 0) << answer.err;
        return answer.out;
    }

    /// Expects the command to be refused in spite of `--yes` and to leave everything alone, and returns why.
    std::string refusal(std::vector<std::string> arguments) const {
        const std::pair before(tree_of(run.root()), tree_of(out.root()));
        arguments.emplace_back("--yes");
        const Answer answer = cli(arguments);
        EXPECT_EQ(answer.status, 2) << answer.out;
        EXPECT_EQ(std::pair(tree_of(run.root()), tree_of(out.root())), before);
        return answer.err;
    }

    bool has(const std::string& name) const {
        return std::filesystem::exists(std::filesystem::symlink_status(run / name));
    }
    std::string state() const { return read_file(run / "checkpoint"); }

    std::vector<std::string> saves() const {
        std::vector<std::string> names;
        std::ranges::transform(list_run(run.root()).saves, std::back_inserter(names), &Save::name);
        return names;
    }

    static std::vector<double> values(const std::string& path, std::string_view name) {
        return numbers(variable(open(path), name));
    }

    void copy_in(const std::string& folder) const {
        std::filesystem::copy(folder, run.root(), std::filesystem::copy_options::recursive);
        age(run.root());
    }

    Scratch run;
    Scratch out;
};

}  // namespace ckptscope::test
