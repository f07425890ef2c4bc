#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/workspace/workspace.h"
#include "tests/support/builders.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::Field;
using testing::HasSubstr;
using testing::SizeIs;
using testing::StartsWith;

using Indices = std::vector<std::int32_t>;

class Paddle : public testing::Test {
protected:
    Paddle() { write_pass(folder, "pass-00000"); }

    void add(const std::string& name, const std::string& bytes) const {
        folder.write("pass-00000/" + name, bytes);
    }
    void configure(const std::string& parameters) const {
        folder.write("model.protostr", "type: \"nn\"\nlayers { name: \"data\" }\n" + parameters);
    }
    Checkpoint pass() const { return open(folder / "pass-00000"); }

    /// Deals the rows of a table that counts up, by Paddle's rule.
    void deal(const std::string& name, std::int64_t rows, std::int64_t servers) const {
        std::vector<std::vector<float>> shares(static_cast<std::size_t>(servers));
        const auto hash = static_cast<std::int64_t>(std::hash<std::string>()(name));
        for (std::int64_t row = 0; row < rows; ++row) {
            std::vector<float>& share = shares[static_cast<std::size_t>(std::abs(row + hash) % servers)];
            share.insert(share.end(), {static_cast<float>(2 * row), static_cast<float>((2 * row) + 1)});
        }
        for (std::size_t server = 0; server < shares.size(); ++server) {
            add(fmt::format("pserver.{:04}", server), parameter_file(shares[server]));
        }
        configure(
            fmt::format("parameters {{ name: '{}' size: {} dims: {} dims: 2 sparse_remote_update: true }}",
                        name, 2 * rows, rows));
    }

    Scratch folder;
};

TEST_F(Paddle, ReadsFloatsAndDoublesFlatWhereNoShapeWasSaved) {
    add("d", parameter_file<double>({0.1, 1e300}));
    const Checkpoint checkpoint = pass();
    EXPECT_THAT(names(checkpoint), ElementsAre("d", "w"));
    EXPECT_THAT(numbers(variable(checkpoint, "d")), ElementsAre(0.1, 1e300));
    EXPECT_EQ(variable(checkpoint, "w").shape, Shape{6});
    EXPECT_FALSE(variable(checkpoint, "w").shape_is_known);
    EXPECT_EQ(messages(verified(checkpoint)), "");
}

TEST_F(Paddle, ConfigsAreTextAndAnyFileOpensThePass) {
    add("path.txt", "trainer_config.py\r\n");
    add("trainer_config.py", "raise SystemExit('never run')\n");
    add("._w", parameter_file(counting(2)));
    for (const char* name : {"w", "done", "path.txt", "trainer_config.py"}) {
        const Checkpoint checkpoint = open(folder / "pass-00000/" + name);
        EXPECT_THAT(names(checkpoint), ElementsAre("w"));
        EXPECT_THAT(checkpoint.documents, SizeIs(3));
        EXPECT_THAT(checkpoint.facts, Contains(Field(&Fact::value, "trainer_config.py")));
    }
}

TEST_F(Paddle, ADumpedConfigGivesShapesAndShowsWhatIsMissing) {
    configure("parameters { name: 'w' size: 6 dims: 2 dims: 3 }\nparameters { name: 'gone' size: 1 }");
    EXPECT_THAT(numbers(variable(pass(), "w"), ":,2"), ElementsAre(2, 5));
    EXPECT_THAT(messages(pass().findings), HasSubstr("gone: the config names this parameter"));
}

TEST_F(Paddle, AConfigOfAnotherModelGivesNoShape) {
    configure("parameters { name: 'w' size: 8 dims: 2 dims: 4 }");
    EXPECT_EQ(variable(pass(), "w").shape, Shape{6});
    EXPECT_THAT(messages(pass().findings),
                StartsWith("warning: w: it has 6 values, and the config expects 8"));
}

TEST_F(Paddle, SparseParametersAreReadDense) {
    add("csr", parameter_file<float>({5, 6, 7}) + packed(Indices{0, 2, 3}) + packed(Indices{0, 2, 1}));
    add("csc", parameter_file<float>({5, 7, 6}) + packed(Indices{0, 1, 0}) + packed(Indices{0, 1, 2, 3}));
    EXPECT_THAT(numbers(variable(pass(), "csr")), ElementsAre(5, 6, 7));
    EXPECT_EQ(messages(verified(pass())), "");
    configure(
        "parameters { name: 'csr' size: 3 dims: 2 dims: 3 is_sparse: true format: 'csr' }\n"
        "parameters { name: 'csc' size: 3 dims: 2 dims: 3 is_sparse: true format: 'csc' }");
    for (const char* name : {"csr", "csc"}) {
        EXPECT_THAT(numbers(variable(pass(), name)), ElementsAre(5, 0, 6, 0, 7, 0));
        EXPECT_THAT(numbers(variable(pass(), name), "1,1:"), ElementsAre(7, 0));
    }
    add("csr", parameter_file<float>({5, 6, 7}) + packed(Indices{0, 2, 3}) + packed(Indices{0, -9, 1}));
    EXPECT_THAT(messages(verified(pass())), HasSubstr("csr: a sparse index lies outside"));
}

TEST_F(Paddle, RowsDealtOverServersArePutBackInOrder) {
    // Names whose hashes have either sign.
    for (const char* name : {"table", "emb", "_word.w0", "embedding_of_users"}) {
        deal(name, 11, 3);
        EXPECT_THAT(numbers(variable(pass(), name)), ElementsAreArray(counting<double>(22))) << name;
        EXPECT_THAT(numbers(variable(pass(), name), "4:7,1"), ElementsAre(9, 11, 13)) << name;
    }
}

TEST_F(Paddle, ALostLastServerFileIsNoticed) {
    deal("table", 11, 3);
    folder.remove("pass-00000/pserver.0002");
    EXPECT_THAT(messages(pass().findings), StartsWith("error: pserver.0002: table: "));
    EXPECT_THAT(numbers(variable(pass(), "w")), SizeIs(6));
}

TEST_F(Paddle, DamageNamesItsFile) {
    add("short.w0", parameter_file(counting(6)).substr(0, 30));
    add("long.w0", parameter_file(counting(2)) + "xyz");
    add("empty.w0", "");
    add("huge.w0", packed<std::uint32_t>({0, 4}) + packed<std::uint64_t>({std::uint64_t{1} << 50U}));
    folder.remove("pass-00000/done");
    EXPECT_THAT(messages(verified(pass())),
                AllOf(HasSubstr("short.w0: the file ends 10 B early"),
                      HasSubstr("long.w0: its values are followed by 3 bytes"),
                      HasSubstr("empty.w0: the file is empty"), HasSubstr("huge.w0: the file ends"),
                      HasSubstr("no `done` file")));
    EXPECT_THAT(numbers(variable(pass(), "w")), SizeIs(6));
}

TEST_F(Paddle, AParameterBesideThePassesDoesNotHideTheRun) {
    folder.write("pretrained", parameter_file(counting(2)));
    EXPECT_EQ(open(folder.root()).name, "pass-00000");
}

TEST_F(Paddle, AnEmptyFileOrAPageMayBeAParameter) {
    add("vectors", "");
    add("table", "<html>Not found</html>");
    EXPECT_THAT(messages(pass().findings), AllOf(HasSubstr("warning: table: this is an HTML page"),
                                                 HasSubstr("warning: vectors: the file is empty")));
}

TEST_F(Paddle, InnerSavesComeBeforeTheirPassAndAreNotResumedFrom) {
    for (const char* name : {"pass-00001", "pass-00001-002", "pass-00001-001", "pass-100000", "pass-99999",
                             "pass-100001-001", "pass-100001", "pass-best"}) {
        write_pass(folder, name);
    }
    folder.remove("pass-100001/done");
    const ckptscope::Run run = list_run(folder.root());
    EXPECT_THAT(states(run),
                ElementsAre("pass-00000 complete", "pass-00001-001 complete", "pass-00001-002 complete",
                            "pass-00001 complete", "pass-99999 complete", "pass-100000 complete",
                            "pass-100001-001 complete", "pass-100001 incomplete"));
    EXPECT_EQ(run.resume, "pass-100000");
    EXPECT_EQ(run.newest_complete()->name, "pass-100001-001");
    EXPECT_THAT(run.resume_advice, HasSubstr("--start_pass=100001"));
}

TEST_F(Paddle, TheTrainersLogGivesTheCost) {
    folder.write("../../train.log",
                 "..I1117 10:00:00.1 7 TrainerInternal.cpp:165]  Batch=5 samples=50 AvgCost=0.9 "
                 "CurrentCost=0.8 Eval: \r\n"
                 "I1117 10:00:01.1 7 TrainerInternal.cpp:181]  Pass=0 Batch=10 samples=100 AvgCost=0.75 "
                 "Eval: error=0.5\r\n"
                 "I1117 10:00:02.1 7 Tester.cpp:115]  Test samples=20 cost=0.7 Eval: \r\n"
                 "I1117 10:00:02.2 7 GradientMachine.cpp:113] Saving parameters to ./run/pass-00000\r\n");
    JobContext job;
    std::vector<std::string> points;
    for (const ScalarSeries& series : Workspace().read_log(list_run(folder.root()), job).series) {
        points.push_back(
            fmt::format("{} {} at {}", series.name, series.points.at(0).value, series.points.at(0).position));
    }
    EXPECT_THAT(points, ElementsAre("test cost 0.7 at 0", "train cost 0.75 at 0",
                                    "train cost by batch 0.8 at -0.5", "train error 0.5 at 0"));
}

}  // namespace
}  // namespace ckptscope::test
