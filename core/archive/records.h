#pragma once

#include <functional>

#include "core/base/bytes.h"
#include "core/io/file.h"

// The framing of a `.ckptz`, which docs/ckptz.md specifies.
namespace ckptscope::archive {

inline constexpr std::string_view kMagic = "\211CKPTZ\r\n";
inline constexpr std::uint32_t kVersion = 1;
inline constexpr std::uint32_t kHeaderBytes = 16;

std::string header_of(std::uint32_t version);
/// Nullopt unless these bytes start with a valid header.
std::optional<std::uint32_t> version_in(std::string_view head);

enum class RecordKind : char { Catalog = 'C', Chunk = 'D', Index = 'I', End = 'E' };

/// The header before a record's payload. Its checksum also covers its offset, so the records of a nested
/// archive are never mistaken for those of the outer archive.
struct RecordHead {
    static constexpr std::uint32_t kBytes = 20;

    std::uint64_t place = 0;
    RecordKind kind = RecordKind::Chunk;
    /// The chunk's number, in a chunk record.
    std::uint32_t number = 0;
    /// The payload's length.
    std::uint32_t length = 0;
    std::uint32_t crc = 0;

    /// Nullopt unless `bytes` start with a valid header that was written at offset `place`.
    static std::optional<RecordHead> parse(Bytes bytes, std::uint64_t place);
    std::string bytes() const;

    std::uint64_t end() const { return place + kBytes + length; }
};

/// Writes the header, and then record after record.
class RecordWriter {
public:
    /// `sink` must outlive the writer.
    explicit RecordWriter(const Sink& sink);

    /// Returns the record's offset.
    std::uint64_t write(RecordKind kind, Bytes payload, std::uint32_t number = 0);

private:
    const Sink* sink_;
    std::uint64_t place_ = kHeaderBytes;
};

/// The payload of the record at offset `place`, if the record is intact and of this kind.
std::optional<std::string> read_record(const FilePtr& file, std::uint64_t place, RecordKind kind);

/// Visits each record that has a valid header and a complete payload. Skips over damaged bytes.
void scan_records(const FilePtr& file, const std::function<void(const RecordHead&)>& visit);

}  // namespace ckptscope::archive
