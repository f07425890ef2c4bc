#include "core/base/limits.h"
#include "core/workspace/workspace.h"
#include "tests/app/change_fixture.h"
#include "tests/support/mindspore.h"
#include "tests/support/paddle_files.h"
#include "tests/support/store.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Remote : public ChangeTest {
protected:
    /// Writes a checkpoint of every format into `out`, and returns their names there.
    std::vector<std::string> write_every_format() const {
        write_tensorflow_run(run);
        const Scratch ranks;
        ms::write_ranks(ranks, 1);
        const auto copy = [this](const std::string& folder, const std::string& name) {
            std::filesystem::copy(folder, out / name, std::filesystem::copy_options::recursive);
            return name;
        };
        std::vector<std::string> names = {copy(ranks.root(), "ranks"), copy(run.root(), "run"),
                                          copy(source_path("resources/samples/feed-model"), "keyed"), "fluid",
                                          "run.ckptz"};
        out.write("fluid/w", fluid_tensor({"w", {2}, {1, 2}}));
        change({"pack", run.root(), "--out", out / "run.ckptz"});
        for (const auto& [format, name] :
             std::map<std::string, std::string>{{"tf-v1", "v1/model"},
                                                {"mindspore", "ms/m.ckpt"},
                                                {"paddle-pass", "pass/pass-00001"},
                                                {"paddle-tar", "tar/m.tar.gz"},
                                                {"paddle-pickle", "pd/m.pdparams"},
                                                {"safetensors", "st/m.safetensors"},
                                                {"torch", "pt/m.pt"},
                                                {"torch-dcp", "dcp/m"},
                                                {"npz", "np/m.npz"}}) {
            change({"save", run.root(), "--match", "?", "--format", format, "--out", out / name});
            names.push_back(name);
        }
        return names;
    }
};

/// Against `rclone serve s3`.
class RealStore : public Remote {
protected:
    void SetUp() override {
        if (Store::rclone().empty()) {
            ASSERT_EQ(std::getenv("CKPTSCOPE_REQUIRE_ORACLE"), nullptr) << "CKPTSCOPE_RCLONE is not set";
            GTEST_SKIP() << "Set CKPTSCOPE_RCLONE to an rclone program, to test against a real S3 server.";
        }
        store.emplace(Store::Kind::Rclone);
    }

    std::optional<Store> store;
};

TEST_F(RealStore, EveryFormatGivesTheSameDigestsAsFromTheDiskAndCanBeSavedToOne) {
    const std::vector<std::string> names = write_every_format();
    const std::string root = store->upload(out.root(), "a b+c=d/é 日本%20&?#") + "/";
    for (const std::string& name : names) {
        EXPECT_EQ(digest(open(root + name)), digest(open(out / name))) << name;
        EXPECT_EQ(cli({"verify", root + name}).status, 0) << name;
        const Scratch copies;
        const std::string file = "/" + open(out / name).name + (name == "ranks" ? ".ckpt" : "");
        change({"save", root + name, "--out", copies / ("remote" + file)});
        for (const auto& entry : std::filesystem::recursive_directory_iterator(copies / "remote")) {
            using std::filesystem::perms;
            EXPECT_TRUE(entry.is_directory() || (entry.status().permissions() &
                                                 (perms::group_all | perms::others_all)) == perms::none)
                << entry;
        }
        change({"save", out / name, "--out", copies / ("local" + file)});
        EXPECT_EQ(tree_of(copies / "remote"), tree_of(copies / "local")) << name;
    }
}

TEST_F(RealStore, HistoryDriftAndDiffAnswerAsForAFolder) {
    const std::string there = store->upload(source_path("resources/samples/click-model"), "run");
    const std::string here = store->local("run");
    for (const char* key : {"resume", "newest_complete", "findings"}) {
        EXPECT_EQ(cli({"history", there + "/", "--json"}).parsed()[key],
                  cli({"history", here, "--json"}).parsed()[key]);
    }
    EXPECT_EQ(cli({"drift", there, "--csv", "-"}).out, cli({"drift", here, "--csv", "-"}).out);
    EXPECT_EQ(cli({"diff", there + "/model.ckpt-8000", here + "/model.ckpt-8000"}).status, 0);
    EXPECT_EQ(cli({"diff", there + "/model.ckpt-8000", there + "/model.ckpt-9000"}).status, 1);
}

TEST_F(RealStore, ALocalRunIsRestoredFromARemoteSave) {
    write_tensorflow_run(run);
    change({"restore", run.root(), "--from", store->upload(run.root(), "old") + "/model-10", "--match", "w",
            "--into", run.root()});
    EXPECT_THAT(values(run / "model-31", "w"), ElementsAre(10, 1));
    EXPECT_THAT(values(run / "model-31", "b"), ElementsAre(30));
}

TEST_F(RealStore, NothingRemoteIsChanged) {
    write_tensorflow_run(run);
    const std::string there = store->upload(run.root(), "run");
    for (const std::vector<std::string>& command :
         std::vector<std::vector<std::string>>{{"rm", there + "/model-10", "--yes"},
                                               {"prune", there, "--keep-last", "1", "--yes"},
                                               {"resume-from", there + "/model-10", "--yes"},
                                               {"pin", there + "/model-10"},
                                               {"undo", there},
                                               {"save", there, "--in-place", "--yes"},
                                               {"save", run.root(), "--into", there},
                                               {"save", run.root(), "--out", there + "/new"},
                                               {"pack", run.root(), "--out", there + "/run.ckptz"},
                                               {"stats", run.root(), "--csv", there + "/stats.csv"},
                                               {"request-save", there}}) {
        const Answer answer = cli(command);
        EXPECT_EQ(answer.status, 2) << command[0];
        EXPECT_THAT(answer.err, HasSubstr("read-only")) << command[0];
    }
    EXPECT_EQ(tree_of(store->local("run")), tree_of(run.root()));
    EXPECT_FALSE(std::filesystem::exists("s3:"));
}

TEST_F(RealStore, AFolderOfMoreThanAThousandKeysIsListedWhole) {
    for (int number = 0; number < 1100; ++number) {
        store->put(fmt::format("pass-00001/w+{}", number), parameter_file<float>({1}));
    }
    EXPECT_EQ(Workspace().storage().list("s3://b/pass-00001")->size(), 1100);
}

TEST_F(RealStore, EachMistakeIsNamed) {
    const auto failure = [](const std::string& path) {
        const Answer answer = cli({"ls", path});
        EXPECT_EQ(answer.status, 2);
        return answer.err;
    };
    store->put("run/x", "x");
    EXPECT_THAT(failure("s3://none/run"), HasSubstr("no such bucket as \"none\""));
    EXPECT_THAT(failure("s3://b/typo"), HasSubstr("no such file"));
    EXPECT_THAT(failure("s3://me:hush@b/run"), AllOf(HasSubstr("bucket name"), Not(HasSubstr("hush"))));
    ::setenv("AWS_SECRET_ACCESS_KEY", "hush", 1);
    EXPECT_THAT(failure("s3://b/run"), AllOf(HasSubstr("secret is wrong"), Not(HasSubstr("hush"))));
    ::setenv("AWS_ACCESS_KEY_ID", "nobody", 1);
    EXPECT_THAT(failure("s3://b/run"), HasSubstr("is not known"));
    ::unsetenv("AWS_ACCESS_KEY_ID");
    ::unsetenv("AWS_SECRET_ACCESS_KEY");
    EXPECT_THAT(failure("s3://b/run"), HasSubstr("without credentials"));
    store->stop();
    ::setenv("AWS_MAX_ATTEMPTS", "2", 1);
    EXPECT_THAT(failure("s3://b/run"), AllOf(HasSubstr("http://127.0.0.1:"), HasSubstr("cannot be reached")));
}

TEST_F(RealStore, APublicBucketNeedsNoKey) {
    store.emplace(Store::Kind::AnonymousRclone);
    write_tensorflow_run(run);
    EXPECT_THAT(values(store->upload(run.root(), "run"), "b"), ElementsAre(30));
}

TEST_F(Remote, ListingTwoGibibytesInEightShardsTakesAFewSmallRequests) {
    constexpr std::uint64_t kShardBytes = 256 * limits::kMiB;
    Bundle bundle(8);
    nlohmann::json index;
    for (std::size_t shard = 0; shard < 8; ++shard) {
        const std::string name = fmt::format("w{}", shard);
        bundle.add(name, {kShardBytes / 4}, "", shard).set_size(kShardBytes);
        const std::string header =
            nlohmann::json(
                {{name, {{"dtype", "U8"}, {"shape", {kShardBytes}}, {"data_offsets", {0, kShardBytes}}}}})
                .dump();
        const std::string file = fmt::format("model-{:05}-of-00008.safetensors", shard + 1);
        run.write("st/" + file, packed<std::uint64_t>({header.size()}) + header);
        index["weight_map"][name] = file;
    }
    run.write("st/model.safetensors.index.json", index.dump());
    bundle.write(run, "tf/model-1");
    const Store store;
    store.upload(run.root(), "team/runs");
    for (const auto& entry : std::filesystem::recursive_directory_iterator(store.local("team"))) {
        if (entry.path().string().find("-of-") != std::string::npos) {
            std::filesystem::resize_file(entry, entry.file_size() + kShardBytes);
        }
    }
    for (const std::string path : {"st", "st/model.safetensors.index.json", "tf", "tf/model-1"}) {
        const std::size_t before = store.requests().size();
        const Workspace workspace;
        JobContext job;
        const Checkpoint checkpoint = workspace.open("s3://b/team/runs/" + path, job);
        EXPECT_EQ(checkpoint.bytes(), 8 * kShardBytes);
        EXPECT_EQ(messages(checkpoint.findings), "");
        EXPECT_LE(store.requests().size() - before, 25) << path;
        EXPECT_LT(workspace.storage().downloaded(), 2 * limits::kMiB) << path;
    }
}

TEST_F(Remote, AFailureOfTheStoreAtAnyRequestIsNeverTakenForDamage) {
    const std::vector<std::string> names = write_every_format();
    const Store store;
    ::setenv("AWS_MAX_ATTEMPTS", "1", 1);
    const std::string root = store.upload(out.root(), "all") + "/";
    for (const std::string& name : names) {
        for (const char* command : {"verify", "history"}) {
            store.misbehave("none");
            const std::size_t before = store.requests().size();
            const Answer sound = cli({command, root + name, "--json"});
            const std::size_t requests = store.requests().size() - before;
            for (std::size_t answered = 0; answered < requests; ++answered) {
                store.misbehave("busy", 1, answered);
                const Answer answer = cli({command, root + name, "--json"});
                EXPECT_TRUE((answer.status == 2 && answer.err.find("SlowDown") != std::string::npos) ||
                            (answer.out == sound.out && answer.err == sound.err))
                    << command << " " << name << " at " << answered << ": " << answer.err << answer.out;
            }
        }
    }
}

TEST_F(Remote, ARunAtABucketsRootOpensAndNoOtherBucketIsAsked) {
    const Store store;
    write_tensorflow_run(run);
    store.upload(run.root(), "");
    for (const char* command : {"ls", "history", "verify", "drift"}) {
        EXPECT_EQ(cli({command, "s3://b/"}).err, "") << command;
    }
    cli({"graph", "s3://b"});
    EXPECT_THAT(store.requests(), testing::Each(testing::ContainsRegex(" /b[/?]")));
}

TEST_F(Remote, AKeyThatMayNotListOpensACheckpointByOneOfItsFiles) {
    write_every_format();
    const Store store;
    const std::string root = store.upload(out.root(), "all");
    store.misbehave("unlisted");
    for (const char* file : {"/run/model-10.index", "/ms/m.ckpt", "/st/m.safetensors", "/pt/m.pt"}) {
        EXPECT_EQ(cli({"verify", root + file}).err, "") << file;
    }
}

TEST_F(Remote, WhatAStateFileSaysLeadsToNoStore) {
    const Store store;
    write_tensorflow_run(run);
    write_state(run, {"model-30"}, "s3://b/run/");
    EXPECT_EQ(cli({"history", run.root()}).status, 0);
    EXPECT_THAT(store.requests(), ElementsAre());
    EXPECT_THAT(cli({"history", store.upload(run.root(), "run"), "--json"}).parsed()["findings"],
                ElementsAre());
}

}  // namespace
}  // namespace ckptscope::test
