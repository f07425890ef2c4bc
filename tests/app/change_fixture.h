#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/builders.h"
#include "tests/support/cli.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"
#include "tests/support/torch_files.h"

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

    /// The names in the run's folder, without the ledger.
    std::set<std::string> entries() const {
        std::set<std::string> names;
        for (const auto& [name, bytes] : tree_of(run.root())) {
            names.insert(name.substr(0, name.find('/')));
        }
        return names;
    }

    /// Makes each of these entries ten minutes younger than the one before it, and all of them hours old.
    void age_in_order(const std::vector<std::string>& names) const {
        age(run.root(), std::chrono::hours(10));
        for (std::chrono::minutes old = std::chrono::hours(9); const std::string& name : names) {
            age(run / name, old -= std::chrono::minutes(10));
        }
    }

    /// Torch files, each a step further and written later than the one before it.
    void write_torch_saves(const std::vector<std::string>& names) const {
        for (int step = 0; const std::string& name : names) {
            run.write(name, pt::torch_dict(pt::weights_at(++step)));
        }
        age_in_order(names);
    }

    void prune_to(int count) const { change({"prune", run.root(), "--keep-last", std::to_string(count)}); }

    void copy_in(const std::string& folder) const {
        std::filesystem::copy(folder, run.root(), std::filesystem::copy_options::recursive);
        age(run.root());
    }

    Scratch run;
    Scratch out;
};

}  // namespace ckptscope::test
