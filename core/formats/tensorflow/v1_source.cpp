#include "core/codec/wire.h"
#include "core/formats/tensorflow/v1_table.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::tensorflow {
namespace {

/// Decodes a repeated field in any of its legal forms: packed, unpacked, or in several runs.
class FieldReader final : public ElementReader {
public:
    FieldReader(const Source& source, ReadContext& context, const Extent& tensor, DType dtype,
                std::uint64_t count)
        : source_(&source),
          count_(count),
          context_(&context),
          cursor_(context.files(), tensor),
          dtype_(dtype),
          field_(value_field_of(dtype)) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        skip_to(first);
        for (; next_ < first + count; ++next_) {
            read_element(out, at + (next_ - first));
        }
        if (next_ == count_ && context_->deferred() != nullptr) {
            read_to_end();
            context_->deferred()->decoded.insert(source_);
        }
    }

    void read_to_end() {
        skip_to(count_);
        if (find_value()) {
            throw damage("a slice holds more values than its shape has room for");
        }
    }

private:
    void skip_to(std::uint64_t element) {
        constexpr std::uint64_t kElementsBetweenChecks = 65536;
        for (Values skipped(dtype_, 1); next_ < element; ++next_) {
            if (next_ % kElementsBetweenChecks == 0) {
                context_->job().throw_if_cancelled();
            }
            read_element(skipped, 0);
        }
    }

    /// Moves to the next value of the field, if there is one.
    bool find_value() {
        while (cursor_.position() >= run_end_) {
            if (cursor_.at_end()) {
                return false;
            }
            const WireTag tag = read_tag(cursor_);
            if (tag.field == field_.number && tag.type == field_.type) {
                return true;
            }
            const Extent payload = skip_payload(cursor_, tag.type);
            if (tag.is_delimited(field_.number)) {
                cursor_.seek(payload.offset);
                run_end_ = payload.end();
            }
        }
        return true;
    }

    Error damage(std::string_view cause) const { return cursor_.damage(cause); }

    void require_value() {
        if (!find_value()) {
            throw damage("a slice holds fewer values than its shape needs");
        }
    }

    void read_element(Values& out, std::size_t index) {
        if (dtype_ == DType::String) {
            require_value();
            out.string(index) = cursor_.read_string(cursor_.read_varint());
        } else if (field_.is_raw()) {
            const std::size_t word = field_.type == WireType::Fixed32 ? 4 : 8;
            for (MutableBytes rest = out.bytes(index, 1); !rest.empty(); rest = rest.subspan(word)) {
                require_value();
                cursor_.read(rest.first(word));
            }
        } else {
            require_value();
            const std::uint64_t number = cursor_.read_varint();
            const MutableBytes element = out.bytes(index, 1);
            std::memcpy(element.data(), &number, element.size());
        }
    }

    const Source* source_;
    std::uint64_t count_;
    ReadContext* context_;
    ByteCursor cursor_;
    DType dtype_;
    ValueField field_;
    std::uint64_t run_end_ = 0;
    std::uint64_t next_ = 0;
};

class FieldSource final : public Source {
public:
    FieldSource(TableBlock block, Extent tensor, DType dtype, std::uint64_t count)
        : block_(std::move(block)), tensor_(std::move(tensor)), dtype_(dtype), count_(count) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        context.will_read_under(block_.checksum);
        return std::make_unique<FieldReader>(*this, context, tensor_, dtype_, count_);
    }
    std::vector<Extent> extents() const override { return {block_.compressed ? block_.stored : tensor_}; }
    bool can_seek() const override { return false; }
    std::optional<Checksum> checksum() const override { return block_.checksum; }

    void check_encoding(ReadContext& context) const override {
        if (dtype_ != DType::Opaque && !context.has_decoded(*this)) {
            FieldReader(*this, context, tensor_, dtype_, count_).read_to_end();
        }
    }

private:
    TableBlock block_;
    Extent tensor_;
    DType dtype_;
    std::uint64_t count_;
};

}  // namespace

ValueField value_field_of(DType dtype) {
    switch (dtype) {
        case DType::Float32: return {.number = 5, .type = WireType::Fixed32};
        case DType::Float64: return {.number = 6, .type = WireType::Fixed64};
        case DType::String: return {.number = 8, .type = WireType::Delimited};
        case DType::Complex64: return {.number = 9, .type = WireType::Fixed32};
        case DType::Int64: return {.number = 10};
        case DType::Bool: return {.number = 11};
        case DType::Complex128: return {.number = 12, .type = WireType::Fixed64};
        case DType::Float16:
        case DType::BFloat16: return {.number = 13};
        case DType::UInt32: return {.number = 16};
        case DType::UInt64: return {.number = 17};
        default: return {.number = 7};
    }
}

SourcePtr v1_source(OpenFiles& files, const TableBlock& block, const Extent& tensor, DType dtype,
                    std::uint64_t count) {
    // TensorFlow writes floats as one packed run, which is plain bytes and can be read at any offset.
    const ValueField field = value_field_of(dtype);
    if (field.is_raw() && !block.compressed && tensor.length > 0) {
        ByteCursor cursor(files, tensor);
        if (read_tag(cursor).is_delimited(field.number)) {
            const Extent run = skip_payload(cursor, WireType::Delimited);
            if (cursor.at_end() && run.length == count * width_of(dtype)) {
                return std::make_shared<PlainSource>(run, block.checksum);
            }
        }
    }
    return std::make_shared<FieldSource>(block, tensor, dtype, count);
}

}  // namespace ckptscope::tensorflow
