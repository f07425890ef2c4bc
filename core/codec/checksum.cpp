#include "core/codec/checksum.h"

#include <fmt/format.h>
#include <isa-l/crc.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/codec/crc32c.h"
#include "core/io/read_size.h"

namespace ckptscope {
namespace {

// Polynomials are reflected: the top bit is the coefficient of x^0.
constexpr std::uint32_t kOne = 0x80000000;

std::uint32_t multiply(Crc kind, std::uint32_t a, std::uint32_t b) {
    const std::uint32_t polynomial = kind == Crc::Castagnoli ? 0x82F63B78 : 0xEDB88320;
    std::uint32_t product = 0;
    for (std::uint32_t term = kOne; term != 0; term >>= 1U) {
        product ^= (a & term) != 0 ? b : 0;
        b = (b >> 1U) ^ ((b & 1U) != 0 ? polynomial : 0);
    }
    return product;
}

}  // namespace

std::uint32_t crc_sum(Crc kind, Bytes bytes, std::uint32_t so_far) {
    return kind == Crc::Castagnoli
               ? crc32c(bytes, so_far)
               : crc32_gzip_refl(so_far, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

std::uint32_t crc_join(Crc kind, std::uint32_t first, std::uint32_t second, std::uint64_t second_length) {
    // Appending n bytes multiplies the first CRC by x^(8n).
    for (std::uint32_t power = kOne >> 8U; first != 0 && second_length != 0; second_length >>= 1U) {
        if ((second_length & 1U) != 0) {
            first = multiply(kind, first, power);
        }
        power = multiply(kind, power, power);
    }
    return first ^ second;
}

Error Checksum::mismatch() const {
    return {Error::Kind::Damaged,
            {.file = extent.file->path(),
             .offset = extent.offset,
             .cause = fmt::format("the {} of {} does not match", kind == Crc::Zlib ? "CRC-32" : "checksum",
                                  label.empty()
                                      ? fmt::format("the {} at offset {}", count_of(extent.length, "byte"),
                                                    grouped(extent.offset))
                                      : std::string(label))}};
}

std::uint32_t ExtentSummer::sum(const Extent& extent, OpenFiles& files, const JobContext& job,
                                std::uint32_t so_far, Crc kind) {
    const std::uint64_t at_once = read_size_for(*extent.file);
    require_present(extent);
    buffer_.resize(std::max(buffer_.size(), std::min(extent.length, at_once)));
    for (std::uint64_t done = 0; done < extent.length; done += at_once) {
        job.throw_if_cancelled();
        const MutableBytes part = std::span(buffer_).first(std::min(at_once, extent.length - done));
        files.read(extent.file, extent.offset + done, part);
        so_far = crc_sum(kind, part, so_far);
    }
    return so_far;
}

std::uint32_t crc32c(Bytes bytes, std::uint32_t so_far) {
    constexpr std::size_t kMostAtOnce = std::size_t{1} << 30U;  // ISA-L takes the length as an int.
    std::uint32_t state = ~so_far;
    while (!bytes.empty()) {
        const std::size_t count = std::min(bytes.size(), kMostAtOnce);
        // ISA-L does not write to its buffer; its signature only lacks the const.
        auto* data = const_cast<unsigned char*>(reinterpret_cast<const unsigned char*>(bytes.data()));
        state = crc32_iscsi(data, static_cast<int>(count), state);
        bytes = bytes.subspan(count);
    }
    return ~state;
}

std::uint32_t crc32c_join(std::uint32_t first, std::uint32_t second, std::uint64_t second_length) {
    return crc_join(Crc::Castagnoli, first, second, second_length);
}

}  // namespace ckptscope
