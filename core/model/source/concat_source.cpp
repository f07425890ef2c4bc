#include "core/model/source/concat_source.h"

namespace ckptscope {
namespace {

class ConcatReader final : public ElementReader {
public:
    ConcatReader(std::span<const ConcatPart> parts, ReadContext& context)
        : parts_(parts), context_(&context) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        const std::size_t width = width_of(out.dtype());
        const MutableBytes wanted = out.bytes(at, count);
        for (std::size_t done = 0; done < wanted.size();) {
            const std::uint64_t offset = seek((first * width) + done);
            const std::size_t size = std::min(wanted.size() - done, parts_[current_].bytes - offset);
            if (offset % width == 0 && done % width == 0 && size % width == 0) {
                reader_->read(offset / width, size / width, out, at + (done / width));
            } else {
                Values bytes(DType::UInt8, size);
                reader_->read(offset, size, bytes, 0);
                std::ranges::copy(bytes.bytes(), wanted.subspan(done).begin());
            }
            done += size;
        }
    }

private:
    /// Opens the part that holds the byte at `position`, and returns its offset in that part.
    std::uint64_t seek(std::uint64_t position) {
        for (; position < start_; reader_.reset()) {
            start_ -= parts_[--current_].bytes;
        }
        for (; position - start_ >= parts_[current_].bytes && current_ + 1 < parts_.size(); reader_.reset()) {
            start_ += parts_[current_++].bytes;
        }
        if (position - start_ >= parts_[current_].bytes) {
            throw Error(Error::Kind::Damaged, {.cause = "its data is shorter than its shape"});
        }
        if (!reader_) {
            reader_ = parts_[current_].source->open(*context_);
        }
        return position - start_;
    }

    std::span<const ConcatPart> parts_;
    ReadContext* context_;
    std::size_t current_ = 0;
    std::uint64_t start_ = 0;
    std::unique_ptr<ElementReader> reader_;
};

class ConcatSource final : public Source {
public:
    ConcatSource(std::vector<ConcatPart> parts, std::size_t slices)
        : parts_(std::move(parts)), slices_(slices) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<ConcatReader>(parts_, context);
    }
    std::vector<Extent> extents() const override {
        std::vector<Extent> all;
        for (const ConcatPart& part : parts_) {
            std::ranges::move(part.source->extents(), std::back_inserter(all));
        }
        return all;
    }
    std::optional<std::vector<Extent>> element_bytes(ReadContext& context) const override {
        std::vector<Extent> all;
        for (const ConcatPart& part : parts_) {
            const std::optional<std::vector<Extent>> own = part.source->element_bytes(context);
            if (!own) {
                return std::nullopt;
            }
            all.insert(all.end(), own->begin(), own->end());
        }
        return all;
    }
    bool can_seek() const override {
        return std::ranges::all_of(parts_, &Source::can_seek, &ConcatPart::source);
    }
    std::size_t slice_count() const override { return slices_; }
    void check_encoding(ReadContext& context) const override {
        for (const ConcatPart& part : parts_) {
            part.source->check(context);
        }
    }

private:
    std::vector<ConcatPart> parts_;
    std::size_t slices_;
};

}  // namespace

SourcePtr concat_source(std::vector<ConcatPart> parts, std::size_t slices) {
    return std::make_shared<ConcatSource>(std::move(parts), slices);
}

}  // namespace ckptscope
