#pragma once

#include <cstddef>
#include <cstdint>

// Bounds on what a file may claim, set above what real models need. docs/limits.md has a row for each.
namespace ckptscope::limits {

inline constexpr std::uint64_t kMiB = std::uint64_t{1} << 20U;

// Limits for all formats.
inline constexpr std::size_t kRank = 254;
/// Elements in one tensor. At 16 bytes each, their total size still fits an int64.
inline constexpr std::uint64_t kElements = std::uint64_t{1} << 58U;
inline constexpr std::uint64_t kShards = 100'000;
/// Index blocks, object graphs, configs and anything else that is parsed in one piece.
inline constexpr std::uint64_t kMetadataBytes = 256 * kMiB;
/// State files and other text that is parsed or shown in one piece.
inline constexpr std::uint64_t kTextBytes = 16 * kMiB;
/// A pickle's key, or the name of a MindSpore entry.
inline constexpr std::uint64_t kNameBytes = 65'536;
/// A larger log record holds a graph or media, not scalars, and is skipped.
inline constexpr std::uint64_t kLogRecordBytes = 16 * kMiB;
/// The nesting depth of protobuf and JSON.
inline constexpr int kMessageDepth = 100;
/// Fields in a protobuf message that is parsed whole. A 2-byte field can take 100 bytes of memory.
inline constexpr std::size_t kMessageFields = 10'000'000;
/// Values in one JSON text. Each takes up to a hundred bytes of memory.
inline constexpr std::size_t kJsonValues = 8'000'000;
/// The highest id in a vocabulary's JSON, whose gaps take memory too.
inline constexpr std::uint64_t kVocabularyWords = 16'000'000;
/// The nesting depth of a pickle's containers, and of TensorFlow's objects.
inline constexpr std::size_t kObjectDepth = 200;

// Limits for folders and archives.
inline constexpr std::size_t kFolderFiles = 1'000'000;
inline constexpr std::size_t kFolderDepth = 64;
inline constexpr std::size_t kTarMembers = 1'000'000;
/// Listing pages for one folder in an object store. A page has up to 1,000 keys.
inline constexpr std::size_t kListingPages = 2000;
inline constexpr std::uint32_t kArchiveChunks = 1U << 24U;
/// The size of an archive's catalog or index, once it is decompressed.
inline constexpr std::uint32_t kArchiveIndexBytes = 256 * kMiB;

/// Beside the values that it changes, a change reads this much unasked, since that takes no time.
inline constexpr std::uint64_t kQuickReadBytes = 4 * kMiB;

// Limits for what a host sends.

/// One reply, once it is decompressed. An index of a million variables takes about 200 MiB.
inline constexpr std::uint64_t kReplyBytes = 1024 * kMiB;
/// The memory that one reply may take when it is decoded.
inline constexpr std::uint64_t kDecodedReplyBytes = 8192 * kMiB;
/// Byte ranges in one index, counted once for each variable that uses them.
inline constexpr std::uint64_t kIndexExtents = 100'000'000;

// Limits for graphs.
/// A graph that is edited is parsed whole, and then takes several times its size.
inline constexpr std::uint64_t kEditedGraphBytes = 24 * kMiB;
/// A graph that is only inspected is kept unparsed. Protobuf cannot write a larger binary one.
inline constexpr std::uint64_t kGraphBytes = 2048 * kMiB;
/// The nesting depth of function calls.
inline constexpr std::size_t kCallDepth = 100;
/// Values that a graph saves. A function's values count once for each call.
inline constexpr std::size_t kSavedValues = 4'000'000;

// Limits for pickles and PyTorch's files.
/// Values, marks and memo entries.
inline constexpr std::size_t kPickleValues = 10'000'000;
/// Layers in one of Megatron's stacked tensors. A longer first axis is left as it is.
inline constexpr std::uint64_t kLayers = 4096;
inline constexpr std::size_t kShownValues = 5000;
/// How many values are searched for the storages of a tensor whose layout is not known.
inline constexpr std::size_t kSearchedValues = 2000;
inline constexpr std::uint64_t kShownItemBytes = kMiB;
/// The same limit as in the safetensors library.
inline constexpr std::uint64_t kSafetensorsHeaderBytes = 100'000'000;

// Limits for quantized weights.

/// The part of a weight that must be in memory to decode one row: 32 rows, or one expert of MXFP4.
inline constexpr std::uint64_t kDecodedBytes = 64 * kMiB;
/// The tensors of one GGUF file, and its metadata keys.
inline constexpr std::uint64_t kGgufEntries = 1'000'000;

// Limits for the files of Keras and JAX.

/// Groups, datasets and attributes in one HDF5 file, or values in one msgpack file.
inline constexpr std::size_t kTreeNodes = 2'000'000;
/// The chunks of all arrays in one item of an Orbax save, and the keys of its database.
inline constexpr std::uint64_t kZarrChunks = 4'000'000;
/// The keys and the small values of that database, which are kept in memory.
inline constexpr std::uint64_t kDatabaseBytes = 1024 * kMiB;

}  // namespace ckptscope::limits
