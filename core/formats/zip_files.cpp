#include "core/formats/zip_files.h"

namespace ckptscope {
namespace {

std::uint32_t produce_summed(const Producer& produce, ReadContext& context, const Sink& sink) {
    std::uint32_t crc = 0;
    produce(context, [&](std::string_view bytes) {
        crc = crc_sum(Crc::Zlib, bytes_of(bytes), crc);
        sink(bytes);
    });
    return crc;
}

}  // namespace

NewFile zip_of(std::vector<NewFile> members) {
    ZipFraming rehearsal;
    std::uint64_t bytes = 0;
    for (const NewFile& member : members) {
        bytes += rehearsal.before_member(member.name, member.bytes).size() + member.bytes;
        bytes += rehearsal.after_member(0).size();
    }
    return {.bytes = bytes + rehearsal.ending().size(),
            .produce = [all = std::make_shared<const std::vector<NewFile>>(std::move(members))](
                           ReadContext& context, const Sink& sink) {
                ZipFraming framing;
                for (const NewFile& member : *all) {
                    sink(framing.before_member(member.name, member.bytes));
                    sink(framing.after_member(produce_summed(member.produce, context, sink)));
                }
                sink(framing.ending());
            }};
}

NewFile copy_of_blob(std::string name, const Blob& blob, const std::string& variable) {
    return {.name = std::move(name),
            .bytes = blob.bytes.length,
            .produce = [blob, variable](ReadContext& context, const Sink& sink) {
                const std::uint32_t crc =
                    produce_summed(std::bind_front(stream_extent, blob.bytes), context, sink);
                if (blob.checksum && crc != blob.checksum->expected) {
                    throw blob.checksum->mismatch().in_variable(variable);
                }
            }};
}

}  // namespace ckptscope
