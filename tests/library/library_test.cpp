#include <ckptscope/ckptscope.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace ckptscope::v1 {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsNan;
using testing::Pair;
using testing::Property;
using Kind = Error::Kind;
using Status = Difference::Status;

std::string fixture(const std::string& name) {
    return CKPTSCOPE_SOURCE_DIR "/tests/fixtures/data/" + name;
}

std::string sample(const std::string& name) {
    return CKPTSCOPE_SOURCE_DIR "/resources/samples/" + name;
}

std::pair<Kind, std::string> failure_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return {error.kind(), error.what()};
    }
    return {Kind::Other, "nothing was thrown"};
}

std::map<std::string, Difference> by_name(const Comparison& comparison) {
    std::map<std::string, Difference> differences;
    for (const Difference& difference : comparison.differences()) {
        differences.emplace(difference.name(), difference);
    }
    return differences;
}

class Library : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_NE(::mkdtemp(folder_.data()), nullptr);
        ::setenv("XDG_CACHE_HOME", path("cache").c_str(), 1);
    }

    void TearDown() override {
        EXPECT_FALSE(fs::exists(path("cache"))) << "The library is to write nothing.";
        fs::remove_all(folder_);
    }

    std::string path(const std::string& name) const { return folder_ + "/" + name; }

    /// A safetensors file of flat float32 variables.
    Checkpoint written(const std::string& name, const std::map<std::string, std::vector<float>>& variables) {
        std::string header;
        std::string bytes;
        for (const auto& [variable, values] : variables) {
            const std::size_t start = bytes.size();
            bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
            header += (header.empty() ? "{\"" : ",\"") + variable + R"(":{"dtype":"F32","shape":[)" +
                      std::to_string(values.size()) + R"(],"data_offsets":[)" + std::to_string(start) + "," +
                      std::to_string(bytes.size()) + "]}";
        }
        header += "}";
        const std::uint64_t length = header.size();
        const std::string file = path(name + ".safetensors");
        std::ofstream(file).write(reinterpret_cast<const char*>(&length), sizeof(length)) << header << bytes;
        return Checkpoint::open(file);
    }

    /// Its `float32` counts through 70 x 12 elements, in five slices on two shards.
    static Checkpoint tiled() { return Checkpoint::open(fixture("v2_tiled/model")); }

private:
    std::string folder_ = fs::temp_directory_path() / "ckptscope-library-XXXXXX";
};

TEST_F(Library, ListsWhatTensorFlowWrote) {
    const Checkpoint checkpoint = tiled();
    EXPECT_EQ(checkpoint.format(), "tf-v2");
    EXPECT_THAT(checkpoint.findings(), IsEmpty());
    std::vector<std::string> names;
    std::ranges::transform(checkpoint.variables(), std::back_inserter(names), &Variable::name);
    EXPECT_THAT(names, ElementsAre("float32", "int64", "only_in_0", "only_in_1", "string", "wide"));
    EXPECT_EQ(checkpoint.variable("wide").dtype(), "int8");
    EXPECT_THAT(checkpoint.variable("wide").shape(), ElementsAre(2, 8200));
}

TEST_F(Library, ARunStandsForTheSaveThatTrainingResumesFrom) {
    EXPECT_EQ(Checkpoint::open(sample("click-model")).path(), sample("click-model/model.ckpt-10000"));
}

TEST_F(Library, ReadsABoxAcrossSlicesAfterItsCheckpointIsGone) {
    const Box box{.start = {2, 2}, .shape = {2, 2}};
    const Variable floats = tiled().variable("float32");
    EXPECT_THAT(floats.read_doubles(box), ElementsAre(26, 27, 38, 39));
    EXPECT_THAT(tiled().variable("string").read_strings(box), ElementsAre("26", "27", "38", "39"));

    const std::vector<std::byte> bytes = tiled().variable("int64").read_bytes(box);
    std::vector<std::int64_t> integers(4);
    ASSERT_EQ(bytes.size(), 32);
    std::memcpy(integers.data(), bytes.data(), bytes.size());
    EXPECT_THAT(integers, ElementsAre(25'999'999'995, 26'999'999'995, 37'999'999'995, 38'999'999'995));
}

TEST_F(Library, ReadsSmallFloatsScalarsAndNothing) {
    const Checkpoint checkpoint = Checkpoint::open(fixture("v2_dtypes/model"));
    const auto all_of = [&checkpoint](const char* name) {
        const Variable variable = checkpoint.variable(name);
        return variable.read_doubles(variable.whole());
    };
    EXPECT_THAT(all_of("bfloat16"), ElementsAre(1.5, 0, IsNan(), -HUGE_VAL, 448, 0x1p-9));
    EXPECT_THAT(all_of("scalar"), ElementsAre(7));
    EXPECT_THAT(all_of("empty"), IsEmpty());
}

TEST_F(Library, ReadsAVariableOfManyChunksOnSeveralThreads) {
    std::vector<float> values(700'000);
    for (float next = 0; float& value : values) {
        value = next++;
    }
    const Variable variable = written("long", {{"w", values}}).variable("w");
    const auto read = [&variable] { return variable.read_doubles(variable.whole()); };
    std::future<std::vector<double>> other = std::async(std::launch::async, read);
    const std::vector<double> expected(values.begin(), values.end());
    EXPECT_TRUE(read() == expected);
    EXPECT_TRUE(other.get() == expected);
    EXPECT_EQ(variable.read_bytes(variable.whole()).size(), 2'800'000);
}

TEST_F(Library, StatisticsAreOverTheFiniteValues) {
    const Statistics figures =
        written("a", {{"w", {3, NAN, -4, 0, INFINITY, 1, NAN}}}).variable("w").statistics();
    EXPECT_EQ(figures.count(), 7);
    EXPECT_EQ(figures.nan_count(), 2);
    EXPECT_EQ(figures.inf_count(), 1);
    EXPECT_EQ(figures.zero_count(), 1);
    EXPECT_EQ(figures.min(), -4);
    EXPECT_EQ(figures.max(), 3);
    EXPECT_EQ(figures.mean(), 0);
    EXPECT_DOUBLE_EQ(figures.deviation(), std::sqrt(6.5));
    EXPECT_DOUBLE_EQ(figures.l2(), std::sqrt(26));

    const Statistics of_strings = tiled().variable("string").statistics();
    EXPECT_EQ(of_strings.count(), 840);
    EXPECT_THAT(of_strings.mean(), IsNan());
}

TEST_F(Library, ComparesByValue) {
    const Checkpoint a = written("a", {{"gone", {1}}, {"grown", {1}}, {"kept", {NAN}}, {"moved", {6, 8, 0}}});
    const Checkpoint b =
        written("b", {{"new", {1}}, {"grown", {1, 2}}, {"kept", {NAN}}, {"moved", {9, 4, 0}}});
    const std::map<std::string, Difference> differences = by_name(compare(a, b));
    const auto is = [](const char* name, Status status) {
        return Pair(name, Property(&Difference::status, status));
    };
    ASSERT_THAT(differences, ElementsAre(is("gone", Status::Removed), is("grown", Status::Reshaped),
                                         is("kept", Status::Same), is("moved", Status::Changed),
                                         is("new", Status::Added)));
    const Difference& moved = differences.at("moved");
    EXPECT_EQ(moved.changed_count(), 2);
    EXPECT_EQ(moved.max_abs(), 4);
    EXPECT_EQ(moved.l2(), 5);
    EXPECT_EQ(moved.relative_l2(), 0.5);
    EXPECT_FALSE(compare(a, b).is_same());
    EXPECT_TRUE(compare(tiled(), Checkpoint::open(fixture("v1_tiled"))).is_same());

    EXPECT_EQ(by_name(compare(a, b, {.absolute = 3})).at("moved").changed_count(), 1);
    EXPECT_EQ(by_name(compare(a, b, {.relative = 0.5})).at("moved").status(), Status::Same);
    for (const double bound : {-1.0, HUGE_VAL, std::nan("")}) {
        EXPECT_EQ(failure_of([&] { compare(a, b, {.absolute = bound}); }).first, Kind::BadRequest);
        EXPECT_EQ(failure_of([&] { compare(a, b, {.relative = bound}); }).first, Kind::BadRequest);
    }
}

TEST_F(Library, ComparesAnIncrementAsAWholeModelAndTablesByKey) {
    const Comparison comparison =
        compare(Checkpoint::open(sample("feed-model/model.ckpt-3000")),
                Checkpoint::open(sample("feed-model/.incremental_checkpoint/incremental_model.ckpt-3200")));
    EXPECT_FALSE(comparison.is_same());
    for (const Difference& difference : comparison.differences()) {
        EXPECT_THAT(difference.status(), testing::AnyOf(Status::Same, Status::Changed)) << difference.name();
    }
}

TEST_F(Library, RefusesWhatIsNoCheckpoint) {
    std::ofstream(path("notes.txt")) << "Nothing to see.";
    EXPECT_THAT(failure_of([&] { Checkpoint::open(path("absent")); }),
                Pair(Kind::NotFound, HasSubstr("absent")));
    EXPECT_THAT(failure_of([&] { Checkpoint::open(path("notes.txt")); }),
                Pair(Kind::Unrecognised, HasSubstr("notes.txt")));
    EXPECT_EQ(failure_of([] { Checkpoint::open(""); }).first, Kind::BadRequest);
    EXPECT_EQ(failure_of([] { Checkpoint::open(fixture("v2_tiled") + '\0' + "x"); }).first, Kind::BadRequest);
}

TEST_F(Library, RefusesAWrongNameBoxOrType) {
    EXPECT_THAT(failure_of([] { tiled().variable("float23"); }),
                Pair(Kind::BadRequest, HasSubstr("float32")));
    const Variable variable = tiled().variable("float32");
    constexpr std::uint64_t kMost = std::numeric_limits<std::uint64_t>::max();
    for (const Box& box : std::vector<Box>{{{69, 0}, {2, 1}},
                                           {{kMost, 0}, {2, 1}},
                                           {{1, 1}, {kMost, kMost}},
                                           {{0}, {1, 1}},
                                           {{0, 0}, {1}},
                                           {}}) {
        EXPECT_THAT(failure_of([&] { variable.read_bytes(box); }),
                    Pair(Kind::BadRequest, HasSubstr("v2_tiled/model: float32: ")));
    }
    EXPECT_THAT(failure_of([&] { variable.read_strings(variable.whole()); }),
                Pair(Kind::BadRequest, HasSubstr("its values are float32")));
    EXPECT_THAT(failure_of([&] { tiled().variable("string").read_bytes(variable.whole()); }),
                Pair(Kind::BadRequest, HasSubstr("read_strings")));
    const Variable complex = Checkpoint::open(fixture("v2_dtypes")).variable("complex64");
    EXPECT_THAT(failure_of([&] { complex.read_doubles(complex.whole()); }),
                Pair(Kind::BadRequest, HasSubstr("read_bytes")));
}

TEST_F(Library, OpaqueValuesAreListedButNotRead) {
    const std::vector<Variable> variables = Checkpoint::open(fixture("objects")).variables();
    const auto opaque = std::ranges::find(variables, "opaque", &Variable::dtype);
    ASSERT_NE(opaque, variables.end());
    EXPECT_EQ(failure_of([&] { opaque->read_bytes(opaque->whole()); }).first, Kind::Unsupported);
}

TEST_F(Library, AMissingShardIsAFindingAndTheRestStaysReadable) {
    fs::copy(fixture("v2_tiled"), path("copy"));
    fs::remove(path("copy/model.data-00001-of-00002"));
    const Checkpoint checkpoint = Checkpoint::open(path("copy/model"));
    const auto blames_shard = Contains(
        AllOf(Property(&Finding::is_error, true), Property(&Finding::message, HasSubstr("00001-of-00002"))));
    EXPECT_THAT(checkpoint.findings(), blames_shard);
    EXPECT_THAT(checkpoint.variable("only_in_0").read_doubles({{0}, {2}}), ElementsAre(0, 0.5));
    EXPECT_THAT(failure_of([&] { checkpoint.variable("only_in_1").statistics(); }),
                Pair(Kind::Damaged, HasSubstr("00001-of-00002")));

    const Comparison comparison = compare(checkpoint, checkpoint);
    EXPECT_FALSE(comparison.is_same());
    EXPECT_EQ(by_name(comparison).at("only_in_0").status(), Status::Same);
    EXPECT_EQ(by_name(comparison).at("only_in_1").status(), Status::Unreadable);
    EXPECT_THAT(comparison.findings(), blames_shard);
}

TEST_F(Library, ACancellationStopsOnlyTheCallsThatWereGivenIt) {
    const Cancellation cancellation;
    const Checkpoint checkpoint = Checkpoint::open(fixture("v2_tiled/model"), cancellation);
    const Variable variable = checkpoint.variable("only_in_0");
    const Variable stoppable = variable.cancelled_by(cancellation).ignoring_checksums();
    EXPECT_EQ(stoppable.statistics().count(), variable.statistics().count());

    cancellation.cancel();
    const auto was_cancelled = Pair(Kind::Cancelled, HasSubstr("cancelled"));
    EXPECT_THAT(failure_of([&] { stoppable.statistics(); }), was_cancelled);
    EXPECT_THAT(failure_of([&] { stoppable.read_doubles(variable.whole()); }), was_cancelled);
    EXPECT_THAT(failure_of([&] { compare(checkpoint, checkpoint, {}, cancellation); }), was_cancelled);
    EXPECT_THAT(failure_of([&] { Checkpoint::open(checkpoint.path(), cancellation); }), was_cancelled);
    EXPECT_THAT(variable.read_doubles({{0}, {2}}), ElementsAre(0, 0.5));
}

TEST_F(Library, AFileThatChangedAfterOpeningIsNotCalledDamaged) {
    const Variable variable = written("a", {{"w", {1, 2}}}).variable("w");
    written("a", {{"w", {3}}});
    const auto is_stale = Pair(Kind::InputOutput, HasSubstr("a.safetensors"));
    EXPECT_THAT(failure_of([&] { variable.read_doubles(variable.whole()); }), is_stale);
    EXPECT_THAT(failure_of([&] { variable.statistics(); }), is_stale);
}

TEST_F(Library, AFileThatTheSystemDoesNotGiveIsNotCalledDamaged) {
    fs::copy(fixture("v2_tiled"), path("copy"));
    const std::string shard = path("copy/model.data-00001-of-00002");
    const Variable variable = Checkpoint::open(path("copy/model")).variable("only_in_1");
    fs::remove(shard);
    fs::create_symlink(shard, shard);
    const auto is_io_error = Pair(Kind::InputOutput, HasSubstr(shard));
    EXPECT_THAT(failure_of([&] { variable.read_doubles(variable.whole()); }), is_io_error);
    EXPECT_THAT(failure_of([&] { variable.statistics(); }), is_io_error);
}

TEST_F(Library, WrongBytesAreNeverHandedOut) {
    fs::copy(fixture("v2_tiled"), path("copy"));
    const std::string shard = path("copy/model.data-00000-of-00002");
    const std::string garbage(fs::file_size(shard), 'x');
    std::ofstream(shard) << garbage;
    const Variable variable = Checkpoint::open(path("copy/model")).variable("only_in_0");
    EXPECT_THAT(failure_of([&] { variable.read_doubles(variable.whole()); }),
                Pair(Kind::Damaged, AllOf(HasSubstr(shard), HasSubstr("checksum"))));
    EXPECT_THAT(failure_of([&] { variable.read_doubles({{0}, {1}}); }),
                Pair(Kind::Damaged, HasSubstr("checksum")));
    EXPECT_THAT(variable.ignoring_checksums().read_bytes({{0}, {1}}), testing::Each(std::byte{'x'}));
}

}  // namespace
}  // namespace ckptscope::v1
