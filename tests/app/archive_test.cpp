#include "core/archive/archive.h"

#include <sys/stat.h>

#include "core/io/local_storage.h"
#include "tests/app/change_fixture.h"
#include "tests/support/archives.h"
#include "tests/support/mindspore.h"
#include "tests/support/tables.h"

namespace ckptscope::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;

class Archives : public ChangeTest {
protected:
    /// The mode, the time and the target of everything in a folder, and of itself.
    static auto attributes(const std::string& folder) {
        const auto facts = [](const std::string& path) {
            const Node node = *LocalStorage().writer()->node(path);
            return std::tuple(node.mode, node.modified.time_since_epoch().count(), node.target);
        };
        std::map found{std::pair(fs::path(), facts(folder))};
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
            found.emplace(entry.path().lexically_relative(folder), facts(entry.path()));
        }
        return found;
    }

    void flip_in(const std::string& name, std::uint32_t chunk) const {
        const archive::Archive opened(LocalStorage().file(file));
        out.flip_byte("a.ckptz", opened.index().chunks[opened.find(name)->first_chunk + chunk].place + 30);
    }

    std::string file = out / "a.ckptz";
};

TEST_F(Archives, EveryFileComesBackWithItsNameModeAndTime) {
    write_tensorflow_run(run);
    fs::permissions(run.write("logs/deep/tr\xE4in \n.log", "loss 1\n"), fs::perms(0604));
    fs::permissions(run / "logs", fs::perms(0710));
    run.write("empty.txt", "");
    run.write("older.ckptz", "no archive");
    fs::create_directory(run / "nothing");
    fs::create_symlink("model-20.index", run / "best.index");
    change({"pack", run.root(), "--out", file});
    change({"unpack", file, "--out", out / "new/run"});
    EXPECT_EQ(tree_of(out / "new/run"), tree_of(run.root()));
    EXPECT_EQ(attributes(out / "new/run"), attributes(run.root()));
}

TEST_F(Archives, AnArchiveOpensLikeItsRun) {
    write_sparse_run(run, 4, 9000);
    pack(run.root(), file);
    for (const auto& [command, key] : {std::pair("ls", "variables"),
                                       {"stats", "variables"},
                                       {"drift", "variables"},
                                       {"history", "resume"},
                                       {"verify", "ok"}}) {
        EXPECT_EQ(cli({command, file, "--json"}).parsed().at(key),
                  cli({command, run.root(), "--json"}).parsed().at(key))
            << command;
    }
    EXPECT_EQ(cli({"diff", file + "/model-3", run / "model-3"}).status, 0);
    EXPECT_EQ(cli({"diff", file + "/model-3", file + "/model-2"}).status, 1);
    change({"restore", run.root(), "--from", file + "/model-2", "--match", "table", "--into", run.root()});
    EXPECT_EQ(values(run.root(), "table"), values(run / "model-2", "table"));
    change({"save", file + "/model-1", "--out", out / "copy"});
    EXPECT_EQ(digest(open(out / "copy")), digest(open(run / "model-1")));
}

TEST_F(Archives, NothingInAnArchiveIsChanged) {
    write_tensorflow_run(run);
    pack(run.root(), file);
    const std::string model = pack(fixture("saved_model"), out / "model.ckptz");
    const std::string save = file + "/model-10";
    for (const std::vector<std::string>& command :
         std::vector<std::vector<std::string>>{{"rm", save},
                                               {"rm", file},
                                               {"prune", file, "--keep-last", "1"},
                                               {"pin", save},
                                               {"resume-from", save},
                                               {"undo", file},
                                               {"trash", file, "--empty"},
                                               {"save", save, "--in-place"},
                                               {"save", model, "--in-place"},
                                               {"save", run.root(), "--into", file},
                                               {"save", run.root(), "--out", file + "/new"},
                                               {"pack", run.root(), "--out", file + "/b.ckptz"},
                                               {"pack", save, "--out", out / "b.ckptz"},
                                               {"unpack", file, "--out", file + "/new"}}) {
        EXPECT_THAT(refusal(command), HasSubstr("this is an archive, which can only be read")) << command[0];
    }
}

TEST_F(Archives, BadRequestsNameTheFileAndTheCause) {
    write_paddle_run(run);
    EXPECT_THAT(refusal({"pack", run.root(), "--out", out / "a.zip"}), HasSubstr("ends in .ckptz"));
    EXPECT_THAT(refusal({"pack", run / "pass-00009", "--out", file}),
                HasSubstr("pass-00009: there is no such"));
    EXPECT_THAT(refusal({"rm", run / "pass-00000", "--archive", run / "pass-00000/a.ckptz"}),
                HasSubstr("lies in one of the saves"));
    pack(run.root(), file);
    EXPECT_THAT(refusal({"pack", run.root(), "--out", file}), HasSubstr("a.ckptz: this exists already"));
    EXPECT_THAT(refusal({"rm", run / "pass-00000", "--archive", file}), HasSubstr("exists already"));
    EXPECT_THAT(refusal({"unpack", file + "/pass-00009", "--out", out / "x"}), HasSubstr("there is no such"));
    EXPECT_THAT(refusal({"unpack", run.root(), "--out", out / "x"}), HasSubstr("this is no archive"));
    EXPECT_THAT(refusal({"unpack", file, "--out", run / "pass-00000/w"}), HasSubstr("is no folder"));
    EXPECT_THAT(cli({"ls", out.write("b.ckptz", "text")}).err,
                HasSubstr("b.ckptz: this is named as an archive"));
    EXPECT_THAT(cli({"ls", out.write("renamed", read_file(file))}).err, HasSubstr("must end in .ckptz"));
}

TEST_F(Archives, ADryRunEstimatesAndWritesNothing) {
    write_sparse_run(run, 4, 9000);
    const nlohmann::json plan =
        cli({"pack", run.root(), "--out", file, "--dry-run", "--json"}).parsed()["plans"][0];
    EXPECT_TRUE(fs::is_empty(out.root()));
    EXPECT_GT(plan["bytes_packed"], 4 * 36'000);
    EXPECT_NEAR(plan["bytes_needed"], static_cast<double>(fs::file_size(pack(run.root(), file))), 500);
}

TEST_F(Archives, SavesArePackedAndExtractedAlone) {
    write_tensorflow_run(run);
    change({"pack", run / "model-30.index", run / "model-10", "--out", file});
    EXPECT_THAT(states(list_run(file)), ElementsAre("model-10 complete", "model-30 complete"));
    change({"unpack", file + "/model-30", "--out", out / "one"});
    EXPECT_THAT(tree_of(out / "one"),
                ElementsAre(Key("model-30.data-00000-of-00002"), Key("model-30.data-00001-of-00002"),
                            Key("model-30.index")));
    EXPECT_THAT(values(out / "one", "w"), ElementsAre(30, 1));
}

TEST_F(Archives, SavesOfRanksJoinTheFoldersThatAreThere) {
    ms::write_ranks(run, 5);
    ms::write_ranks(run, 10);
    pack(run.root(), file);
    for (const std::string name : {"net-1_5.ckpt", "net-1_10.ckpt"}) {
        change({"unpack", file + "/" + name, "--out", out / "x"});
        EXPECT_EQ(digest(open(out / ("x/" + name))), digest(open(run / name)));
    }
}

TEST_F(Archives, AStrategyFromBesideTheRunComesAlong) {
    ms::write_ranks(run, 5);
    fs::create_directories(run / "ranks");
    fs::create_directories(run / "strategy");
    fs::rename(run / "strategy.ckpt", run / "strategy/s.ckpt");
    for (const std::string rank : {"rank_0", "rank_1"}) {
        fs::rename(run / rank, run / ("ranks/" + rank));
    }
    const std::string whole = pack(run.root(), out / "whole.ckptz");
    change({"unpack", whole + "/ranks", "--out", out / "x"});
    change({"unpack", whole + "/ranks/net-1_5.ckpt", "--out", out / "y"});
    for (const std::string& path :
         {pack(run / "ranks", file), pack(run / "ranks/net-1_5.ckpt", out / "b.ckptz"), out / "x",
          out / "y"}) {
        EXPECT_THAT(values(path, "w"), ElementsAre(5, 1, 2, 3)) << path;
    }
}

TEST_F(Archives, ARanksFolderOnAnotherDiskIsPacked) {
    ms::write_ranks(run, 5);
    fs::rename(run / "rank_1", out / "far");
    fs::create_symlink(out / "far", run / "rank_1");
    pack(run.root(), file);
    fs::remove_all(out / "far");
    EXPECT_THAT(values(file, "w"), ElementsAre(5, 1, 2, 3));
}

TEST_F(Archives, AnIncrementComesWithItsBase) {
    write_deeprec_run(run);
    const Save increment = list_run(run.root()).increments.at(0);
    pack(increment.path, file);
    EXPECT_EQ(digest(open(list_run(file).increments.at(0).replayed_path)),
              digest(open(increment.replayed_path)));
}

TEST_F(Archives, SeveralRunsKeepTheirFolders) {
    for (const char* name : {"saver_run", "manager_run"}) {
        fs::copy(fixture(name), run / name, fs::copy_options::recursive);
    }
    change({"pack", run / "saver_run", run / "manager_run", "--out", file});
    EXPECT_THAT(cli({"ls", file}).err, HasSubstr("There are some in manager_run and saver_run"));
    change({"unpack", file + "/saver_run", "--out", out / "x"});
    EXPECT_EQ(tree_of(out / "x"), tree_of(run / "saver_run"));
}

TEST_F(Archives, ExtractingWritesOverNothingAndThroughNoLink) {
    write_paddle_run(run);
    pack(run.root(), file);
    EXPECT_THAT(refusal({"unpack", file, "--out", run.root()}), HasSubstr("here already"));
    out.write("x/pass-00001/w", parameter_file<float>({7, 7}));
    EXPECT_THAT(refusal({"unpack", file, "--out", out / "x"}),
                HasSubstr("pass-00001/w: this exists already and differs"));
    fs::create_directories(out / "y");
    fs::create_directories(out / "elsewhere");
    fs::create_symlink(out / "elsewhere", out / "y/pass-00002");
    EXPECT_THAT(refusal({"unpack", file, "--out", out / "y"}), HasSubstr("pass-00002: this exists already"));
}

TEST_F(Archives, ALinkToWhatIsNotPackedGivesWayToItsTarget) {
    write_paddle_run(run);
    fs::rename(run / "pass-00001", out / "moved");
    fs::create_symlink(out / "moved", run / "pass-00001");
    fs::remove(run / "pass-00002/b");
    fs::create_symlink("../pass-00000/b", run / "pass-00002/b");
    fs::create_symlink(out.root(), run / "data");
    ASSERT_EQ(::mkfifo((run / "pipe").c_str(), 0600), 0);
    EXPECT_THAT(change({"pack", run.root(), "--out", file}),
                AllOf(HasSubstr("in their place: pass-00001."), HasSubstr("not what they lead to: data."),
                      HasSubstr("left out: pipe.")));
    fs::remove_all(out / "moved");
    EXPECT_THAT(values(file + "/pass-00001", "w"), ElementsAre(1, 1));
    EXPECT_THAT(values(file + "/pass-00002", "b"), ElementsAre(0));
    change({"unpack", file + "/pass-00002", "--out", out / "x"});
    EXPECT_THAT(values(out / "x/pass-00002", "b"), ElementsAre(0));
}

TEST_F(Archives, ALinkThatOnlySeemsToLeadToWhatIsPackedGivesWayToo) {
    write_paddle_run(run);
    out.write("store/blob", "through a folder's link");
    fs::create_symlink(out / "store", run / "data");
    fs::create_symlink("data/blob", run / "one");
    run.write("_ckptscope/kept", "in the ledger");
    fs::create_symlink("_ckptscope/kept", run / "two");
    fs::rename(run / "pass-00001", out / "moved");
    fs::create_symlink(out / "moved", run / "pass-00001");
    fs::rename(out / "moved/w", out / "w");
    fs::create_symlink("../w", out / "moved/w");
    fs::create_symlink("pass-00002", run / "latest");
    fs::create_symlink("latest/w", run / "three");
    change({"unpack", pack(run.root(), file), "--out", out / "x"});
    EXPECT_EQ(read_file(out / "x/one"), "through a folder's link");
    EXPECT_EQ(read_file(out / "x/two"), "in the ledger");
    EXPECT_THAT(values(file + "/pass-00001", "w"), ElementsAre(1, 1));
    EXPECT_EQ(fs::read_symlink(out / "x/three"), "latest/w");
}

TEST_F(Archives, AnArchiveIsAsPrivateAsAnythingInIt) {
    write_paddle_run(run);
    fs::permissions(run.root(), fs::perms(0750));
    EXPECT_EQ(fs::status(pack(run.root(), file)).permissions(), fs::perms(0640));
    fs::permissions(run.write("token", "secret"), fs::perms(0600));
    EXPECT_EQ(fs::status(pack(run.root(), out / "b.ckptz")).permissions(), fs::perms(0600));
}

TEST_F(Archives, AnArchiveNamedAfterASaveDoesNotGoWithIt) {
    write_tensorflow_run(run);
    pack(run / "model-10", run / "model-10.ckptz");
    change({"rm", run / "model-10", "--permanent"});
    change({"rm", run / "model-20", "--permanent", "--archive", run / "model-20.ckptz"});
    EXPECT_THAT(saves(), ElementsAre("model-30"));
    EXPECT_THAT(values(run / "model-10.ckptz", "w"), ElementsAre(10, 1));
    EXPECT_THAT(values(run / "model-20.ckptz", "w"), ElementsAre(20, 1));
}

TEST_F(Archives, ASaveThatKeepsATrashOfItsOwnIsNotArchivedAndDeleted) {
    write_paddle_run(run);
    run.write("pass-00000/_ckptscope/aside/000001/w", "the only copy");
    EXPECT_THAT(refusal({"prune", run.root(), "--keep-last", "1", "--permanent", "--archive", file}),
                HasSubstr("would go without being archived"));
}

TEST_F(Archives, TheRemainsOfAFileTakeNoOtherFilesName) {
    write_sparse_run(run, 1, 9000);
    const std::string data = "model-1.data-00000-of-00001";
    run.write(data + ".damaged", "from an earlier rescue");
    pack(run.root(), file);
    flip_in(data, 1);
    EXPECT_EQ(cli({"unpack", file, "--out", out / "x"}).status, 1);
    EXPECT_EQ(read_file(out / ("x/" + data + ".damaged")), "from an earlier rescue");
    EXPECT_EQ(fs::file_size(out / ("x/" + data + ".2.damaged")), fs::file_size(run / data));
}

TEST_F(Archives, TheTrashIsLeftOutAndSavesSetAsideAreWarnedOf) {
    write_tensorflow_run(run);
    change({"resume-from", run / "model-20"});
    EXPECT_THAT(change({"pack", run.root(), "--out", file}), HasSubstr("1 save set aside"));
    change({"unpack", file, "--out", out / "x"});
    EXPECT_FALSE(fs::exists(out / "x/_ckptscope"));
    change({"rm", list_run(run.root()).shelved.at(0).path, "--archive", out / "b.ckptz"});
    EXPECT_THAT(values(out / "b.ckptz", "w"), ElementsAre(30, 1));
}

TEST_F(Archives, PruningArchivesWhatGoesAndItCanBePutBack) {
    write_paddle_run(run);
    const Tree before = tree_of(run.root());
    const std::vector<std::string> command = {"prune",       run.root(),  "--keep-last", "1",
                                              "--permanent", "--archive", file,          "--json"};
    EXPECT_EQ(cli(command).status, 2);
    EXPECT_FALSE(fs::exists(file));
    EXPECT_EQ(nlohmann::json::parse(change(command))["plans"][0]["written"], file);
    EXPECT_THAT(saves(), ElementsAre("pass-00002"));
    EXPECT_THAT(states(list_run(file)), ElementsAre("pass-00000 complete", "pass-00001 complete"));
    change({"unpack", file, "--out", run.root()});
    EXPECT_EQ(tree_of(run.root()), before);
}

TEST_F(Archives, NoArchiveIsWrittenIfNothingGoes) {
    write_tensorflow_run(run);
    EXPECT_THAT(change({"prune", run.root(), "--keep-last", "5", "--archive", file}),
                HasSubstr("nothing to change"));
    EXPECT_FALSE(fs::exists(file));
}

TEST_F(Archives, ACutArchiveNamesWhatIsLostAndYieldsTheRest) {
    write_sparse_run(run, 3, 9000);
    out.truncate("a.ckptz", fs::file_size(pack(run.root(), file)) - 1200);
    EXPECT_THAT(cli({"history", file}).out, HasSubstr("it has lost part of model-3.data"));
    EXPECT_EQ(cli({"verify", file}).status, 1);
    EXPECT_EQ(cli({"verify", file + "/model-2"}).status, 0);
    EXPECT_EQ(values(file + "/model-3", "table"), values(run / "model-3", "table"));

    const Answer answer = cli({"unpack", file, "--out", out / "x", "--json"});
    EXPECT_EQ(answer.status, 1);
    EXPECT_EQ(answer.parsed()["findings"][0]["file"], "model-3.data-00000-of-00001");
    Tree expected = tree_of(run.root());
    auto cut = expected.extract("model-3.data-00000-of-00001");
    expected[cut.key() + ".damaged"] = cut.mapped().replace(36'000, 2048, 2048, '\0');
    EXPECT_EQ(tree_of(out / "x"), expected);
}

TEST_F(Archives, VerifyFindsDamageEvenInAFormatWithoutChecksums) {
    run.write("pass-00000/w", parameter_file(noise(9000)));
    run.write("pass-00000/done", "ok\n");
    EXPECT_EQ(cli({"verify", pack(run.root(), file)}).status, 0);
    flip_in("pass-00000/w", 1);
    const Answer answer = cli({"verify", file});
    EXPECT_EQ(answer.status, 1);
    EXPECT_THAT(answer.out, HasSubstr("the archive is damaged"));
    EXPECT_EQ(cli({"dump", file, "w", "--raw"}).status, 2);
}

TEST_F(Archives, ALostStateFileOrIndexCostsNoOtherSave) {
    write_sparse_run(run, 3, 9000);
    pack(run.root(), file);
    flip_in("checkpoint", 0);
    flip_in("model-3.index", 0);
    EXPECT_EQ(values(file + "/model-2", "table"), values(run / "model-2", "table"));
    EXPECT_EQ(cli({"history", file}).status, 0);
    EXPECT_EQ(cli({"unpack", file + "/model-2", "--out", out / "x"}).status, 0);
    const Answer answer = cli({"unpack", file, "--out", out / "y"});
    EXPECT_THAT(answer.out, AllOf(HasSubstr("checkpoint: the archive has lost"),
                                  HasSubstr("model-3.index: the archive")));
    EXPECT_EQ(tree_of(out / "y").size(), 5);
}

}  // namespace
}  // namespace ckptscope::test
