#include "core/formats/numpy/npy_array.h"

#include <fmt/format.h>

#include <numeric>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/text_file.h"
#include "core/formats/numpy/npz_format.h"
#include "core/formats/storing.h"
#include "core/formats/view_source.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::numpy {
namespace {

constexpr std::uint64_t kUnicodeBytes = 4;

/// The size in bytes of each string. Nothing for a non-string type.
std::optional<std::uint64_t> string_bytes(std::string_view code) {
    const std::optional<std::uint32_t> length = code.starts_with('S') || code.starts_with('U')
                                                    ? parse_number<std::uint32_t>(code.substr(1))
                                                    : std::nullopt;
    return length && *length <= limits::kTextBytes
               ? std::optional(*length * (code[0] == 'U' ? kUnicodeBytes : 1))
               : std::nullopt;
}

class StringReader final : public ElementReader {
public:
    StringReader(const Extent& array, const Header& header, OpenFiles& files)
        : array_(&array), header_(&header), files_(&files), strides_(column_major_strides(header.shape)) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        std::string stored(string_bytes(header_->code).value(), '\0');
        for (std::size_t index = 0; index < count; ++index) {
            files_->read(array_->file,
                         array_->offset + header_->bytes + (place_of(first + index) * stored.size()),
                         std::as_writable_bytes(std::span(stored)));
            std::optional<std::string> text =
                header_->code[0] == 'U'
                    ? recoded(stored, header_->is_big_endian ? "UTF-32BE" : "UTF-32LE", "UTF-8")
                    : stored;
            if (!text) {
                throw damaged(array_->file->path(), "one of its strings is not Unicode");
            }
            out.string(at + index) = text->substr(0, text->find_last_not_of('\0') + 1);
        }
    }

private:
    std::uint64_t place_of(std::uint64_t element) const {
        if (!header_->is_column_major) {
            return element;
        }
        const Index index = unflatten(element, header_->shape);
        return std::inner_product(index.begin(), index.end(), strides_.begin(), std::uint64_t{0});
    }

    const Extent* array_;
    const Header* header_;
    OpenFiles* files_;
    Index strides_;
};

/// Strings and opaque values, which are copied together with their header.
class WholeArraySource final : public Source {
public:
    WholeArraySource(Blob array, Header header) : array_(std::move(array)), header_(std::move(header)) {}

    const Blob& array() const { return array_; }

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<StringReader>(array_.bytes, header_, context.files());
    }
    std::vector<Extent> extents() const override { return {array_.packed.value_or(array_.bytes)}; }
    bool can_seek() const override { return !array_.packed; }
    std::optional<Checksum> checksum() const override { return array_.checksum; }

private:
    Blob array_;
    Header header_;
};

void for_each_string(const Variable& variable, ReadContext& context, const Sink& visit) {
    stream_box(variable, Box::whole(variable.shape), context, [&visit](const Values& values) {
        for (std::size_t index = 0; index < values.size(); ++index) {
            visit(values.string(index));
        }
    });
}

NewFile strings_of(const Variable& variable, JobContext& job) {
    ReadContext measuring(job.quiet());
    std::size_t longest = 1;
    for_each_string(variable, measuring, [&](std::string_view text) {
        if (text.ends_with('\0') || text.size() > limits::kTextBytes) {
            throw cannot_store(variable,
                               "NumPy cannot hold a string that is this long or ends in a zero byte");
        }
        longest = std::max(longest, text.size());
    });
    const std::string header = header_for(fmt::format("S{}", longest), variable.shape);
    return {.bytes = header.size() + (variable.count() * longest),
            .produce = [=](ReadContext& context, const Sink& sink) {
                sink(header);
                for_each_string(variable, context, [&](std::string_view text) {
                    sink(std::string(text).append(longest - text.size(), '\0'));
                });
            }};
}

}  // namespace

Variable read_array(const Blob& array, bool is_a_file) {
    Header header = Header::read(array.bytes);
    const DType dtype = string_bytes(header.code) ? DType::String : dtype_of(header.code);
    const std::optional<std::uint64_t> bytes =
        checked_product(element_count(header.shape), string_bytes(header.code).value_or(width_of(dtype)));
    if (!bytes || !fits_within(header.bytes, *bytes,
                               is_a_file ? std::numeric_limits<std::int64_t>::max() : array.bytes.length)) {
        throw damaged(array.bytes.file->path(), "its shape does not agree with the length of its data");
    }
    Blob blob = array;
    if (!is_numeric(dtype)) {
        if (is_a_file && dtype == DType::String) {  // The file may be truncated, or have more arrays.
            blob.bytes.length = header.bytes + *bytes;
        }
        return variable_over(std::make_shared<WholeArraySource>(std::move(blob), header), dtype,
                             header.shape);
    }
    blob.bytes = array.bytes.part(header.bytes, *bytes);
    View view{.blob = std::move(blob),
              .dtype = dtype,
              .shape = header.shape,
              .strides = header.is_column_major ? column_major_strides(header.shape)
                                                : row_major_strides(header.shape),
              .order = header.is_big_endian ? std::endian::big : std::endian::little};
    return variable_over(std::make_shared<ViewSource>(std::move(view)), dtype, header.shape);
}

NewFile array_of(const Variable& variable, JobContext& job) {
    if (const auto* whole = variable.pieces.size() == 1
                                ? dynamic_cast<const WholeArraySource*>(variable.pieces[0].source.get())
                                : nullptr) {
        return copy_of_blob({}, whole->array(), variable.name);
    }
    if (variable.dtype == DType::String) {
        return strings_of(variable, job);
    }
    if (code_of(variable.dtype).empty()) {
        throw cannot_store_dtype(variable, kNpzInfo);
    }
    const std::string header = header_for(code_of(variable.dtype), variable.shape);
    return values_after(header, variable);
}

}  // namespace ckptscope::numpy
