#pragma once

#include <cstddef>
#include <cstdint>

// Bounds on what a file may claim, set above what real models bring. docs/limits.md lists them.
namespace ckptscope::limits {

inline constexpr std::uint64_t kMiB = std::uint64_t{1} << 20U;

inline constexpr std::size_t kRank = 254;
inline constexpr std::uint64_t kShards = 100'000;
/// Index blocks, object graphs, configs and anything else that is parsed in one piece.
inline constexpr std::uint64_t kMetadataBytes = 256 * kMiB;
/// A graph that is edited is parsed whole, and then takes several times its size.
inline constexpr std::uint64_t kEditedGraphBytes = 24 * kMiB;
/// A graph that is read for what it saves is held as it is. Protobuf writes no larger binary one.
inline constexpr std::uint64_t kGraphBytes = 2048 * kMiB;
/// Functions that call functions.
inline constexpr std::size_t kCallDepth = 100;
/// Values saved, counting a function's once for each call.
inline constexpr std::size_t kSavedValues = 4'000'000;
/// State files and other text that is parsed or shown in one piece.
inline constexpr std::uint64_t kTextBytes = 16 * kMiB;
/// A larger log record holds a graph or media, not scalars, and is skipped.
inline constexpr std::uint64_t kLogRecordBytes = 16 * kMiB;
inline constexpr int kMessageDepth = 100;
/// Of one folder in an object store. A page has up to 1,000 keys.
inline constexpr std::size_t kListingPages = 2000;

}  // namespace ckptscope::limits
