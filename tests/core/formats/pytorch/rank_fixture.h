#pragma once

#include <gmock/gmock.h>

#include <filesystem>

#include "tests/support/cli.h"
#include "tests/support/rank_comparison.h"
#include "tests/support/reading.h"

namespace ckptscope::test::sharded {

/// A run with one save, which is read in all the ways that must agree.
class RankReading : public testing::Test {
protected:
    explicit RankReading(std::string save_name) : name(std::move(save_name)) {}

    Checkpoint opened(const Tree& files) const {
        std::filesystem::remove_all(run / name);
        return open(write_tree(run, name, files));
    }
    std::string findings_in(const Tree& files) const { return messages(verified(opened(files))); }
    std::string refusal_of(const Tree& files) const {
        return error_of([&] { opened(files); });
    }

    Checkpoint expect_sound(const Tree& files, const Contents& expected) const {
        Checkpoint save = opened(files);
        EXPECT_EQ(differences(contents_of(save), expected), "");
        EXPECT_EQ(messages(verified(save)), "");
        EXPECT_THAT(states(list_run(run.root())), testing::ElementsAre(name + " complete"));
        const Answer check = cli({"check", save.path});
        EXPECT_EQ(check.status, 0) << check.out << check.err;
        return save;
    }

    /// Expects an error that names the file, and no wrong value. Returns the names that are still whole.
    std::set<std::string> whole_despite(const Tree& files, const std::string& file,
                                        const Contents& expected) const {
        const Checkpoint save = opened(files);
        Findings errors = verified(save);
        std::erase_if(errors, [](const Finding& finding) { return !finding.is_error(); });
        EXPECT_THAT(messages(errors), testing::HasSubstr(file));
        EXPECT_THAT(states(list_run(run.root())),
                    testing::ElementsAre(testing::AnyOf(name + " incomplete", name + " damaged")));
        std::set<std::string> whole;
        std::set<std::string> wrong;
        for (const auto& [each, values] : contents_of(save)) {
            if (values != "unreadable") {
                (expected.contains(each) && values == expected.at(each) ? whole : wrong).insert(each);
            }
        }
        EXPECT_THAT(wrong, testing::IsEmpty());
        std::erase_if(whole, [](const std::string& each) { return each.starts_with("optimizer."); });
        return whole;
    }

    /// Tries the file as missing, empty and cut short. Each time, exactly these weights must stay whole.
    void expect_loss(Tree files, const std::string& file, const Contents& expected,
                     const std::set<std::string>& whole) const {
        const std::string bytes = files.at(file);
        const std::string named =
            file.starts_with("mp_rank") ? file.substr(0, file.find('/')) : file.substr(file.rfind('/') + 1);
        for (const std::size_t size : {bytes.size() / 2, std::size_t{0}, std::string::npos}) {
            SCOPED_TRACE(testing::Message() << file << " with " << size << " bytes");
            files[file] = bytes.substr(0, size);
            files.erase(size == std::string::npos ? file : "");
            EXPECT_EQ(whole_despite(files, named, expected), whole);
            EXPECT_EQ(list_run(run.root()).saves.at(0).state, SaveState::Incomplete);
        }
    }

    Scratch run;
    std::string name;
};

}  // namespace ckptscope::test::sharded
