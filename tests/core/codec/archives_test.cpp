#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "core/codec/gzip.h"
#include "core/codec/tar.h"
#include "tests/support/paddle_files.h"

namespace ckptscope::test {
namespace {

using testing::HasSubstr;

std::string noise(std::size_t size) {
    std::minstd_rand random(size);
    std::string bytes(size, '\0');
    std::ranges::generate(bytes, [&random] { return static_cast<char>(random() % 16); });
    return bytes;
}

Gunzipped unpacked(const std::string& bytes) {
    JobContext job;
    return gunzip(memory_file("a.gz", bytes), job);
}

TarListing listed(const std::string& bytes) {
    JobContext job;
    return list_tar(memory_file("a.tar", bytes), job);
}

TEST(Gzip, IsReadAtAnyOffsetInAnyOrderAndAcrossMembers) {
    const std::string contents = noise(3'500'000);
    const Gunzipped result = unpacked(gzipped(contents.substr(0, 1'000'001)) +
                                      gzipped(contents.substr(1'000'001)) + std::string(9, '\0'));
    ASSERT_FALSE(result.damage);
    ASSERT_EQ(result.file->size(), contents.size());
    const std::unique_ptr<FileReader> reader = result.file->open({});
    for (const std::size_t offset : {3'200'000U, 0U, 900'000U, 899'999U, 2'097'152U, 1'048'575U}) {
        std::string part(300'000, '\0');
        reader->read(offset, std::as_writable_bytes(std::span(part)));
        EXPECT_TRUE(part == contents.substr(offset, part.size())) << offset;
    }
}

TEST(Gzip, WhatComesBeforeACutIsRead) {
    const std::string contents = noise(600'000);
    const std::string packed = gzipped(contents);
    const Gunzipped result = unpacked(packed.substr(0, packed.size() * 2 / 3));
    EXPECT_THAT(result.damage.value().cause, HasSubstr("cut short"));
    EXPECT_GT(result.file->size(), 300'000);
    EXPECT_TRUE(contents.starts_with(read_head(result.file, contents.size())));
    EXPECT_THAT(unpacked(packed.substr(0, packed.size() - 1)).damage.value().cause, HasSubstr("cut short"));
}

TEST(Gzip, AWrongChecksumIsDamage) {
    std::string packed = gzipped("values");
    ++packed[packed.size() - 6];
    EXPECT_THAT(unpacked(packed).damage.value().cause, HasSubstr("checksum does not match"));
}

TEST(Tar, LongNamesAndHugeSizesReadBack) {
    const std::string name(300, 'n');
    const std::uint64_t size = std::uint64_t{9} << 30U;
    const TarListing listing =
        listed(tar_header(name, 1) + "x" + tar_padding(1) + tar_header("./huge", size));
    ASSERT_EQ(listing.members.size(), 2);
    EXPECT_EQ(listing.members[0].name, name);
    EXPECT_EQ(listing.members[1].name, "huge");
    EXPECT_EQ(listing.members[1].data.length, size);
}

TEST(Tar, NoKindOfFileIsPassedOverInSilence) {
    const auto of_type = [](char type) {
        std::string bytes = tar_of({{"w", "1"}});
        const int sum = std::stoi(bytes.substr(148, 6), nullptr, 8) + type - bytes[156];
        bytes[156] = type;
        return listed(bytes.replace(148, 6, fmt::format("{:06o}", sum)));
    };
    EXPECT_EQ(of_type('7').members.size(), 1);
    EXPECT_THAT(of_type('S').damage.value().cause, HasSubstr("w is stored sparse"));
}

TEST(Tar, OnlyTheClosingBlocksMayBeLeftOut) {
    const std::string one = tar_of({{"a", "1"}});
    EXPECT_FALSE(listed(one).damage);
    EXPECT_FALSE(listed(one + std::string(1024, '\0')).damage);
    EXPECT_THAT(listed(one + one.substr(0, 100)).damage.value().cause, HasSubstr("cut short"));
    EXPECT_THAT(listed(one + "b" + one.substr(1)).damage.value().cause,
                HasSubstr("corrupt, at offset 1,024"));
    EXPECT_THAT(listed(one + std::string(1024, '\0') + one).damage.value().cause,
                HasSubstr("block of zeros"));
}

}  // namespace
}  // namespace ckptscope::test
