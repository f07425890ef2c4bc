#include <gmock/gmock.h>

#include <filesystem>

#include "core/archive/chunk_reader.h"
#include "core/archive/lanes.h"
#include "core/archive/planes.h"
#include "core/archive/records.h"
#include "core/archive/tensor_map.h"
#include "core/archive/unpacking.h"
#include "core/io/local_storage.h"
#include "core/model/source/plain_source.h"
#include "tests/support/archives.h"
#include "tests/support/counting_storage.h"
#include "tests/support/reading.h"

namespace ckptscope::archive {
namespace {

namespace fs = std::filesystem;
using namespace test;
using testing::ElementsAre;
using testing::HasSubstr;

FilePtr in_memory(std::string bytes) {
    return memory_file("/m.ckptz", std::move(bytes));
}

/// The files that come out whole, and the names of the others.
std::pair<Tree, std::set<std::string>> salvage(const FilePtr& file) {
    const Archive archive(file);
    std::pair<Tree, std::set<std::string>> found;
    for (const Member& member : archive.index().members | std::views::filter(&Member::is_file)) {
        if (!lost_chunks(archive, std::array{&member}, unwatched).empty()) {
            found.second.insert(member.name);
            continue;
        }
        std::string& contents = found.first[member.name];
        unpack(
            archive, member, {}, [](const Member&) { return nullptr; },
            [&contents](std::string_view part) { contents += part; }, {});
    }
    return found;
}

std::pair<Tree, std::set<std::string>> salvage(const std::string& bytes) {
    return salvage(in_memory(bytes));
}

TEST(ArchiveChunks, PlanesHoldOneByteOfEachValueAndJoinAgain) {
    const std::string bytes = packed(noise(300));
    for (const std::size_t width : {1U, 2U, 4U, 8U}) {
        for (const std::size_t size : {1U, 7U, 8U, 255U, 256U, 1027U}) {
            const Bytes values = bytes_of(bytes).first(size);
            std::vector<std::byte> planes(size);
            std::vector<std::byte> joined(size);
            split_planes(values, width, planes);
            for (std::size_t at = 0; at < size / width * width; ++at) {
                ASSERT_EQ(plane_of(std::span(planes), width, at % width)[at / width], values[at]);
            }
            join_planes(planes, width, joined);
            EXPECT_EQ(chars_of(joined), chars_of(values)) << width << " " << size;
        }
    }
}

TEST(ArchiveChunks, ADeltaIsStoredOnlyWhereItIsSmaller) {
    ChunkEncoder encoder;
    const auto encode = [&encoder](const std::vector<float>& values, std::vector<float> base) {
        const Bytes payload =
            encoder.encode(std::as_bytes(std::span(values)), 4, std::as_writable_bytes(std::span(base)));
        return std::pair(ChunkPayload::parse(payload)->is_delta, payload.size());
    };
    EXPECT_THAT(encode(noise(9000), noise(9000)), testing::Pair(true, testing::Lt(200)));
    EXPECT_EQ(encode(counting(9000), noise(9000)), encode(counting(9000), {}));
    EXPECT_FALSE(encode(counting(9000), {}).first);
}

TEST(ArchiveChunks, SpansCoverAFileExactlyWhateverItsCheckpointClaims) {
    const FilePtr file = memory_file("/f", std::string(200'000, 'x'));
    Checkpoint checkpoint;
    for (const auto& [offset, length] : {std::pair(100U, 50'000U),
                                         {100U, 50'000U},
                                         {40'100U, 50'000U},
                                         {150'000U, 90'000U},
                                         {300'000U, 8U}}) {
        checkpoint.variables.push_back(
            {.dtype = DType::Float32,
             .pieces = {{.source = std::make_shared<PlainSource>(Extent{file, offset, length})}}});
    }
    TensorMap tensors;
    tensors.learn(checkpoint);
    std::vector<std::pair<std::uint64_t, std::uint32_t>> ends;
    for (const Span& span : tensors.spans_of(*file)) {
        EXPECT_EQ(span.offset, ends.empty() ? 0 : ends.back().first);
        ends.emplace_back(span.end(), span.width);
    }
    using testing::Pair;
    EXPECT_THAT(ends, ElementsAre(Pair(100, 1), Pair(50'100, 4), Pair(90'100, 4), Pair(150'000, 1),
                                  Pair(200'000, 4)));
}

TEST(ArchiveLanes, ResultsComeInOrderUpToAFailure) {
    std::vector<std::size_t> taken;
    const auto run = [&taken](std::size_t failing) {
        taken.clear();
        in_order(
            500, [] { return 0; },
            [failing](int /*lane*/, std::size_t index) {
                return index != failing ? index : throw bad_request("no");
            },
            [&taken](std::size_t /*index*/, std::size_t result) { taken.push_back(result); });
    };
    run(500);
    EXPECT_EQ(taken, counting<std::size_t>(500));
    EXPECT_EQ(error_of([&] { run(100); }), "no.");
    EXPECT_LE(taken.size(), 100);
    EXPECT_EQ(taken, counting<std::size_t>(taken.size()));
}

TEST(ArchiveIndex, NoNameLeadsOutOfTheRootOrThroughALink) {
    const auto parses = [](const std::string& name) {
        return Index::parse(Index{.members = {{{.is_folder = true}},
                                              {{.is_folder = true}, "folder"},
                                              {{.is_link = true, .target = "/"}, "link"},
                                              {{}, "file"},
                                              {{}, name}}}
                                .payload())
            .has_value();
    };
    EXPECT_TRUE(parses("folder/new"));
    for (const char* name : {"", "..", ".", "../x", "/x", "folder/../x", "folder//x", "folder/", "link/x",
                             "file/x", "absent/x", "file", "link"}) {
        EXPECT_FALSE(parses(name)) << name;
    }
    EXPECT_FALSE(parses(std::string("a\0b", 3)));
}

TEST(ArchiveIndex, UnknownFieldsAreSkippedAndBrokenOnesRefused) {
    const std::string root = "\x0A\x02\x10\x01";
    EXPECT_TRUE(Index::parse(compressed(root + "\x78\x01")));
    EXPECT_FALSE(Index::parse(compressed(root + "\x0A\x7F")));
    EXPECT_FALSE(Index::parse(compressed("")));
}

TEST(ArchiveIndex, ChunksAndChainsAreBounded) {
    const auto parses = [](std::uint32_t links, const std::function<void(Chunk&)>& bend) {
        Index index{.members = {{{.is_folder = true}}, {{}, "file", 0, links}}};
        for (std::uint32_t number = 0; number < links; ++number) {
            index.chunks.push_back(
                {.length = 8, .base = number > 0 ? std::optional(number - 1) : std::nullopt});
        }
        bend(index.chunks.back());
        return Index::parse(index.payload()).has_value();
    };
    EXPECT_TRUE(parses(kLongestChain, [](Chunk&) {}));
    EXPECT_FALSE(parses(kLongestChain + 1, [](Chunk&) {}));
    EXPECT_FALSE(parses(2, [](Chunk& chunk) { chunk.length = 9; }));
    EXPECT_FALSE(parses(1, [](Chunk& chunk) { chunk.length = kChunkBytes + 1; }));
    EXPECT_FALSE(parses(1, [](Chunk& chunk) { chunk.width = 3; }));
    EXPECT_FALSE(parses(1, [](Chunk& chunk) { chunk.base = 5; }));
}

class PackedRun : public testing::Test {
protected:
    void pack_run(unsigned saves, std::size_t size) {
        write_sparse_run(run, saves, size);
        bytes = read_file(pack(run.root(), out / "a.ckptz"));
    }

    Scratch run;
    Scratch out;
    std::string bytes;
};

TEST_F(PackedRun, ACutAnywhereLeavesEveryFileBeforeIt) {
    pack_run(3, 9000);
    const Tree original = tree_of(run.root());
    const Archive whole(in_memory(bytes));
    const std::vector<Chunk>& chunks = whole.index().chunks;
    EXPECT_THAT(error_of([&] { salvage(bytes.substr(0, chunks[0].place - 1)); }),
                HasSubstr("both lists of its files are lost"));
    for (std::size_t size = chunks[0].place; size < bytes.size();
         size += size + 400 < bytes.size() ? 211 : 1) {
        Tree expected = original;
        for (const Chunk& chunk : chunks) {
            if (chunk.place + RecordHead::kBytes + chunk.stored_length > size) {
                expected.erase(whole.index().members[chunk.member].name);
            }
        }
        const auto [kept, lost] = salvage(bytes.substr(0, size));
        ASSERT_EQ(kept, expected) << size;
        const Findings findings = Archive(in_memory(bytes.substr(0, size))).findings();
        EXPECT_EQ(has_errors(findings), !lost.empty());
        for (const std::string& name : lost) {
            EXPECT_THAT(messages(findings), HasSubstr(name));
        }
    }
}

TEST_F(PackedRun, AFlippedByteAnywhereIsNoticedAndYieldsNoWrongByte) {
    pack_run(2, 300);
    const Tree original = tree_of(run.root());
    for (std::size_t at = 0; at < bytes.size(); at += at < 400 || at + 400 > bytes.size() ? 1U : 37U) {
        std::string flipped = bytes;
        flipped[at] ^= 0x10;
        const auto [kept, lost] = salvage(flipped);
        EXPECT_TRUE(std::ranges::includes(original, kept)) << at;
        EXPECT_EQ(kept.size() + lost.size(), original.size()) << at;
        EXPECT_LE(lost.size(), 2) << at;
        ASSERT_NE(error_of([&] { read_back(Archive(in_memory(flipped)), unwatched); }), "no error") << at;
    }
}

TEST_F(PackedRun, TheScanGoesOnPastAHole) {
    pack_run(3, 9000);
    const Archive whole(in_memory(bytes));
    const Chunk& chunk = whole.index().chunks[whole.find("model-2.data-00000-of-00001")->first_chunk + 1];
    bytes.replace(chunk.place, 100, 100, '\0');
    const auto [kept, lost] = salvage(bytes.substr(0, bytes.size() - 40));
    EXPECT_TRUE(lost.contains("model-2.data-00000-of-00001"));
    EXPECT_EQ(kept.at("model-3.index"), read_file(run / "model-3.index"));
}

/// A file on a disk that cannot read one of its bytes.
class FailingFile final : public File {
public:
    FailingFile(std::string bytes, std::uint64_t bad, int error_number)
        : File("/m.ckptz", bytes.size()), bytes_(std::move(bytes)), bad_(bad), error_number_(error_number) {}

    std::unique_ptr<FileReader> open(const JobLink& /*job*/) const override {
        return std::make_unique<Reader>(*this);
    }

private:
    struct Reader final : FileReader {
        explicit Reader(const FailingFile& of) : file(&of) {}

        void read(std::uint64_t offset, MutableBytes out) override {
            if (offset <= file->bad_ && file->bad_ - offset < out.size()) {
                throw Error(Error::Kind::InputOutput, {.cause = system_cause(file->error_number_),
                                                       .error_number = file->error_number_});
            }
            std::ranges::copy(bytes_of(file->bytes_).subspan(offset, out.size()), out.begin());
        }

        const FailingFile* file;
    };

    std::string bytes_;
    std::uint64_t bad_;
    int error_number_;
};

TEST_F(PackedRun, ABadSectorCostsItsChunkButNoOtherFailureIsTakenForDamage) {
    pack_run(1, 9000);
    const auto [kept, lost] = salvage(std::make_shared<FailingFile>(bytes, bytes.size() / 2, EIO));
    EXPECT_THAT(lost, ElementsAre("model-1.data-00000-of-00001"));
    EXPECT_EQ(kept.at("model-1.index"), read_file(run / "model-1.index"));
    EXPECT_THAT(error_of([&] { salvage(std::make_shared<FailingFile>(bytes, bytes.size() / 2, ESTALE)); }),
                HasSubstr("stale"));
}

TEST_F(PackedRun, DamageSpreadsOverOneChainAndNoFurther) {
    pack_run(20, 9000);
    EXPECT_LT(bytes.size(), sizeof(float) * 20 * 9000 / 4);
    const Archive whole(in_memory(bytes));
    bytes[whole.index().chunks[whole.find("model-1.data-00000-of-00001")->first_chunk].place + 100] ^= 1;
    const auto [kept, lost] = salvage(bytes);
    EXPECT_EQ(lost.size(), kLongestChain);
    EXPECT_TRUE(kept.contains("model-17.data-00000-of-00001"));
}

TEST_F(PackedRun, AVariableIsReadWithoutTheOthersChunks) {
    pack_run(2, 700'000);
    const auto storage = std::make_shared<CountingStorage>();
    const Checkpoint inside =
        Workspace(Registry::built_in(), storage).open(out / "a.ckptz/model-2", unwatched);
    EXPECT_EQ(raw_bytes(variable(inside, "dense")), packed(noise(512, 2)));
    EXPECT_LT(storage->bytes_read(), bytes.size() / 100);
    EXPECT_EQ(raw_bytes(variable(inside, "table")), raw_bytes(variable(open(run / "model-2"), "table")));
}

TEST_F(PackedRun, TheEstimateFromASampleIsClose) {
    pack_run(4, 700'000);
    const Plan plan = Archiver(Workspace()).plan_packing({run.root()}, out / "b.ckptz", unwatched);
    EXPECT_NEAR(static_cast<double>(plan.bytes_needed()) / static_cast<double>(bytes.size()), 1, 0.1);
}

TEST_F(PackedRun, ALaterVersionIsRefused) {
    pack_run(1, 8);
    EXPECT_THAT(error_of([&] { salvage(bytes.replace(0, kHeaderBytes, header_of(kVersion + 1))); }),
                HasSubstr("later release"));
}

TEST(ArchiveOfVersion1, OpensAndUnpacksWhole) {
    const std::string path = source_path("tests/fixtures/archive_v1.ckptz");
    const Scratch out;
    Editor(Workspace()).commit(Archiver(Workspace()).plan_unpacking(path, out / "run", unwatched), unwatched);
    const ckptscope::Run run = list_run(path);
    ASSERT_EQ(run.saves.size(), 18);
    for (const Save& save : run.saves) {
        std::vector<float> values(600);
        for (std::size_t at = 0; at < values.size(); ++at) {
            values[at] =
                static_cast<float>(std::sqrt(at) + static_cast<double>(at % 100 == 0 ? *save.step : 0));
        }
        EXPECT_EQ(raw_bytes(variable(open(save.path), "w")), packed(values));
        EXPECT_EQ(read_file(out / ("run/" + save.name + "/w")), parameter_file(values));
    }
    const Node notes = *LocalStorage().writer()->node(out / "run/notes.txt");
    EXPECT_EQ(notes.mode, 0640);
    EXPECT_EQ(notes.modified.time_since_epoch().count(), 1'700'000'000'123'456'789);
    EXPECT_EQ(read_file(out / "run/notes.txt"), "Eighteen passes.\n");
    EXPECT_EQ(fs::read_symlink(out / "run/best"), "pass-00003");
    EXPECT_TRUE(fs::is_empty(out / "run/empty"));
    EXPECT_EQ(read_file(out / "run/long.log"), std::string(kChunkBytes + 5, 'x'));
    for (const std::string& root : {path, out / "run"}) {
        const Checkpoint wide = open(root + "/more/widths.safetensors");
        EXPECT_EQ(raw_bytes(variable(wide, "two")), packed(counting<std::int16_t>(600)));
        EXPECT_EQ(raw_bytes(variable(wide, "eight")), packed(counting<std::int64_t>(600)));
    }
}

TEST(ArchiveOfVersion1, OpensByItsCatalogWhenItsEndIsLost) {
    const std::string bytes = read_file(source_path("tests/fixtures/archive_v1.ckptz"));
    const Chunk last = Archive(in_memory(bytes)).index().chunks.back();
    EXPECT_EQ(salvage(bytes.substr(0, last.place + RecordHead::kBytes + last.stored_length)), salvage(bytes));
}

}  // namespace
}  // namespace ckptscope::archive
