#pragma once

#include "core/codec/tar.h"

// A tar, plain or gzipped, that holds Paddle parameters or a Paddle model.
namespace ckptscope::paddle {

/// Ends the name of the member that has a v2 parameter's config.
inline constexpr std::string_view kConfigSuffix = ".protobuf";

struct Archive {
    enum class Contents : std::uint8_t { Other, Parameters, FluidModel };

    /// The file on disk, and its decompressed contents. For a plain tar they are the same.
    FilePtr stored;
    FilePtr tar;
    /// The complete members. For duplicate names, only the last. macOS metadata files are left out.
    std::vector<TarMember> members;
    std::vector<TarEntry> entries;
    Findings findings;

    /// Decides from the first few members.
    static Contents sniff(const FilePtr& file);
    static Archive read(const FilePtr& file, JobContext& job);
};

}  // namespace ckptscope::paddle
