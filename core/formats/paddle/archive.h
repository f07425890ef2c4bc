#pragma once

#include "core/codec/tar.h"

// A tar, plain or gzipped, with something of Paddle's in it.
namespace ckptscope::paddle {

/// Ends the name of the member that has a v2 parameter's config.
inline constexpr std::string_view kConfigSuffix = ".protobuf";

struct Archive {
    enum class Contents : std::uint8_t { Other, Parameters, FluidModel };

    /// As it lies on the disk, and unpacked. For a plain tar they are the same.
    FilePtr stored;
    FilePtr tar;
    /// The whole ones, and of several with one name the last. macOS's clutter is left out.
    std::vector<TarMember> members;
    std::vector<TarEntry> entries;
    Findings findings;

    /// By the first few members.
    static Contents sniff(const FilePtr& file);
    static Archive read(const FilePtr& file, JobContext& job);
};

}  // namespace ckptscope::paddle
