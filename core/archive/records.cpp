#include "core/archive/records.h"

#include "core/archive/index.h"
#include "core/base/limits.h"
#include "core/codec/crc32c.h"

namespace ckptscope::archive {
namespace {

constexpr std::string_view kMarker = "CKZ";

void append(std::string& bytes, std::uint32_t number) {
    bytes += chars_of(bytes_of(number));
}

std::optional<RecordHead> head_at(FileReader& reader, std::uint64_t size, std::uint64_t place) {
    std::array<std::byte, RecordHead::kBytes> bytes{};
    if (!fits_within(place, bytes.size(), size)) {
        return std::nullopt;
    }
    reader.read(place, bytes);
    const std::optional<RecordHead> head = RecordHead::parse(bytes, place);
    return head && head->end() <= size ? head : std::nullopt;
}

std::optional<RecordHead> first_head_from(FileReader& reader, std::uint64_t size, std::uint64_t place) {
    if (const std::optional<RecordHead> head = head_at(reader, size, place)) {
        return head;
    }
    std::string window;
    for (; fits_within(place, RecordHead::kBytes, size); place += window.size() - RecordHead::kBytes + 1) {
        window.resize(std::min(limits::kMiB, size - place));
        reader.read(place, std::as_writable_bytes(std::span(window)));
        for (std::size_t at = window.find(kMarker); at != std::string::npos;
             at = window.find(kMarker, at + 1)) {
            const std::optional<RecordHead> head =
                RecordHead::parse(bytes_of(window).subspan(at), place + at);
            if (head && head->end() <= size) {
                return head;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

std::string header_of(std::uint32_t version) {
    std::string header(kMagic);
    append(header, version);
    append(header, crc32c(bytes_of(header)));
    return header;
}

std::optional<std::uint32_t> version_in(std::string_view head) {
    const auto version = head.size() < kHeaderBytes ? 0 : load<std::uint32_t>(bytes_of(head), kMagic.size());
    return head.starts_with(header_of(version)) ? std::optional(version) : std::nullopt;
}

std::optional<RecordHead> RecordHead::parse(Bytes bytes, std::uint64_t place) {
    if (bytes.size() < kBytes) {
        return std::nullopt;
    }
    const RecordHead head{.place = place,
                          .kind = static_cast<RecordKind>(load<char>(bytes, kMarker.size())),
                          .number = load<std::uint32_t>(bytes, 4),
                          .length = load<std::uint32_t>(bytes, 8),
                          .crc = load<std::uint32_t>(bytes, 12)};
    return chars_of(bytes).starts_with(head.bytes()) ? std::optional(head) : std::nullopt;
}

std::string RecordHead::bytes() const {
    std::string head = std::string(kMarker) + static_cast<char>(kind);
    append(head, number);
    append(head, length);
    append(head, crc);
    append(head, crc32c(bytes_of(place), crc32c(bytes_of(head))));
    return head;
}

RecordWriter::RecordWriter(const Sink& sink) : sink_(&sink) {
    sink(header_of(kVersion));
}

std::uint64_t RecordWriter::write(RecordKind kind, Bytes payload, std::uint32_t number) {
    const RecordHead head{.place = place_,
                          .kind = kind,
                          .number = number,
                          .length = static_cast<std::uint32_t>(payload.size()),
                          .crc = crc32c(payload)};
    (*sink_)(head.bytes());
    (*sink_)(chars_of(payload));
    place_ = head.end();
    return head.place;
}

std::optional<std::string> read_record(const FilePtr& file, std::uint64_t place, RecordKind kind) {
    const std::optional<RecordHead> head = head_at(*file->open({}), file->size(), place);
    if (!head || head->kind != kind || head->length > limits::kArchiveIndexBytes) {
        return std::nullopt;
    }
    std::string payload =
        read_bytes({.file = file, .offset = place + RecordHead::kBytes, .length = head->length},
                   limits::kArchiveIndexBytes);
    return crc32c(bytes_of(payload)) == head->crc ? std::optional(std::move(payload)) : std::nullopt;
}

void scan_records(const FilePtr& file, const std::function<void(const RecordHead&)>& visit) {
    const std::unique_ptr<FileReader> reader = file->open({});
    std::uint64_t place = kHeaderBytes;
    while (const std::optional<RecordHead> head = first_head_from(*reader, file->size(), place)) {
        visit(*head);
        place = head->end();
    }
}

}  // namespace ckptscope::archive
