#include "core/model/edit/new_file.h"

#include "core/base/limits.h"
#include "core/codec/crc32c.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {

NewFile NewFile::with_text(std::string name, std::string text) {
    const std::uint64_t bytes = text.size();
    return {.name = std::move(name),
            .bytes = bytes,
            .produce = [text = std::make_shared<const std::string>(std::move(text))](
                           ReadContext& /*context*/, const Sink& sink) { sink(*text); }};
}

NewFile NewFile::copy_of(std::string name, const FilePtr& original) {
    if (original->fault() != nullptr) {
        throw Error(Error::Kind::InputOutput, *original->fault());
    }
    return {
        .name = std::move(name),
        .bytes = original->size(),
        .produce = [original](ReadContext& context,
                              const Sink& sink) { stream_extent(Extent::whole(original), context, sink); },
        .original = original};
}

void NewFile::note_copy_of(const Variable& variable, const Piece& piece, std::uint64_t offset) {
    const std::uint64_t length = piece.box.count() * width_of(variable.dtype);
    if (!is_numeric(variable.dtype) || length < 2 * kReflinkBlockBytes || piece.is_padding ||
        !piece.replicas.empty()) {
        return;
    }
    // The length rules out the sources that would have to read in order to answer.
    const std::vector<Extent> extents = piece.source->extents();
    JobContext job;
    ReadContext context(job);
    if (extents.size() == 1 && extents[0].length == length &&
        piece.source->element_bytes(context) == extents) {
        copied.push_back({.offset = offset, .source = extents[0]});
    }
}

void NewFile::note_copies_in(const NewFile& part, std::uint64_t offset) {
    for (const CopiedRange& range : part.copied) {
        copied.push_back({.offset = offset + range.offset, .source = range.source});
    }
}

std::uint64_t NewFile::padding_to_share(std::uint64_t offset, std::uint64_t alignment) const {
    constexpr std::uint64_t kWorthPadding = 64 * kReflinkBlockBytes;
    const auto largest =
        std::ranges::max_element(copied, {}, [](const CopiedRange& range) { return range.source.length; });
    if (largest == copied.end() || largest->source.length < kWorthPadding) {
        return 0;
    }
    const std::uint64_t padding = (largest->source.offset - largest->offset - offset) % kReflinkBlockBytes;
    return padding % alignment == 0 ? padding : 0;
}

std::uint32_t stream_extent(const Extent& extent, ReadContext& context, const Sink& sink) {
    require_present(extent);
    Buffer<> buffer(std::min(extent.length, limits::kMiB));
    std::uint32_t crc = 0;
    for (std::uint64_t done = 0; done < extent.length; done += buffer.size()) {
        context.job().throw_if_cancelled();
        const MutableBytes part = std::span(buffer).first(std::min(buffer.size(), extent.length - done));
        context.files().read(extent.file, extent.offset + done, part);
        crc = crc32c(part, crc);
        sink(chars_of(part));
    }
    return crc;
}

void stream_piece(const Variable& variable, const Piece& piece, ReadContext& context,
                  const std::function<void(const Values&)>& consume) {
    constexpr std::uint64_t kStringsPerChunk = 256;
    const Variable alone{
        .name = variable.name, .dtype = variable.dtype, .shape = variable.shape, .pieces = {piece}};
    VariableReader reader(alone, piece.box, context);
    const Chunks chunks(
        piece.box, is_numeric(variable.dtype) ? limits::kMiB / width_of(variable.dtype) : kStringsPerChunk);
    Values values(variable.dtype);
    for (std::uint64_t chunk = 0; chunk < chunks.size(); ++chunk) {
        reader.read(chunks[chunk], values);
        consume(values);
    }
}

std::uint32_t stream_piece_bytes(const Variable& variable, const Piece& piece, ReadContext& context,
                                 const Sink& sink) {
    if (piece.source->is_verbatim() && piece.replicas.empty()) {
        const Checksum checksum = *piece.source->checksum();
        if (stream_extent(checksum.extent, context, sink) != checksum.expected) {
            throw checksum.mismatch().in_variable(variable.name);
        }
        return checksum.expected;
    }
    std::uint32_t crc = 0;
    stream_piece(variable, piece, context, [&](const Values& values) {
        crc = crc32c(values.bytes(), crc);
        sink(chars_of(values.bytes()));
    });
    return crc;
}

}  // namespace ckptscope
