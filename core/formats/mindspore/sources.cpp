#include "core/formats/mindspore/sources.h"

#include "core/codec/text_file.h"
#include "core/model/source/concat_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::mindspore {
namespace {

class Utf32Reader final : public ElementReader {
public:
    Utf32Reader(const Source& bytes, std::uint64_t width, ReadContext& context)
        : runs_(bytes.extents()), reader_(bytes.open(context)), width_(width) {}

    void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
        std::ranges::for_each(runs_, require_present);
        Values wide(DType::UInt8, width_);
        for (std::size_t index = 0; index < count; ++index) {
            reader_->read((first + index) * width_, width_, wide, 0);
            std::optional<std::string> text = recoded(chars_of(wide.bytes()), "UTF-32LE", "UTF-8");
            if (!text) {
                throw damaged(runs_[0].file->path(), "its text is not UTF-32");
            }
            out.string(at + index) = text->erase(text->find_last_not_of('\0') + 1);
        }
    }

private:
    std::vector<Extent> runs_;
    std::unique_ptr<ElementReader> reader_;
    std::uint64_t width_;
};

class Utf32Source final : public Source {
public:
    Utf32Source(SourcePtr bytes, std::uint64_t width) : bytes_(std::move(bytes)), width_(width) {}

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<Utf32Reader>(*bytes_, width_, context);
    }
    std::vector<Extent> extents() const override { return bytes_->extents(); }

private:
    SourcePtr bytes_;
    std::uint64_t width_;
};

}  // namespace

SourcePtr runs_source(const std::vector<Extent>& runs) {
    std::vector<ConcatPart> parts;
    parts.reserve(runs.size());
    for (const Extent& run : runs) {
        parts.push_back({.source = std::make_shared<PlainSource>(run), .bytes = run.length});
    }
    return parts.size() == 1 ? parts[0].source : concat_source(std::move(parts));
}

SourcePtr text_source(const std::vector<Extent>& runs, std::uint64_t width) {
    return std::make_shared<Utf32Source>(runs_source(runs), width);
}

}  // namespace ckptscope::mindspore
