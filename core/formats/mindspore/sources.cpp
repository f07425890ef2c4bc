#include "core/formats/mindspore/sources.h"

#include "core/codec/text_file.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::mindspore {
namespace {

class RunsSource final : public Source {
public:
    RunsSource(std::vector<Extent> runs, std::uint64_t string_width)
        : runs_(std::move(runs)), string_width_(string_width) {
        for (const Extent& run : runs_) {
            ends_.push_back((ends_.empty() ? 0 : ends_.back()) + run.length);
        }
    }

    std::unique_ptr<ElementReader> open(ReadContext& context) const override {
        return std::make_unique<Reader>(*this, context.files());
    }
    std::vector<Extent> extents() const override { return runs_; }

private:
    class Reader final : public ElementReader {
    public:
        Reader(const RunsSource& source, OpenFiles& files) : source_(&source), files_(&files) {}

        void read(std::uint64_t first, std::size_t count, Values& out, std::size_t at) override {
            if (out.dtype() != DType::String) {
                source_->read(*files_, first * width_of(out.dtype()), out.bytes(at, count));
                return;
            }
            for (std::size_t index = 0; index < count; ++index) {
                out.string(at + index) = source_->read_string(*files_, first + index);
            }
        }

    private:
        const RunsSource* source_;
        OpenFiles* files_;
    };

    void read(OpenFiles& files, std::uint64_t offset, MutableBytes out) const {
        for (auto run = static_cast<std::size_t>(std::ranges::upper_bound(ends_, offset) - ends_.begin());
             !out.empty(); ++run) {
            const std::uint64_t left = ends_.at(run) - offset;
            const MutableBytes part = out.first(std::min<std::uint64_t>(out.size(), left));
            files.read(runs_[run].file, runs_[run].end() - left, part);
            offset += part.size();
            out = out.subspan(part.size());
        }
    }

    std::string read_string(OpenFiles& files, std::uint64_t index) const {
        std::ranges::for_each(runs_, require_present);
        std::string wide(string_width_, '\0');
        read(files, index * string_width_, std::as_writable_bytes(std::span(wide)));
        std::optional<std::string> text = recoded(wide, "UTF-32LE", "UTF-8");
        if (!text) {
            throw damaged(runs_[0].file->path(), "its text is not UTF-32");
        }
        return text->erase(text->find_last_not_of('\0') + 1);
    }

    std::vector<Extent> runs_;
    /// For each run, the bytes up to its end.
    std::vector<std::uint64_t> ends_;
    std::uint64_t string_width_;
};

}  // namespace

SourcePtr runs_source(std::vector<Extent> runs) {
    if (runs.size() == 1) {
        return std::make_shared<PlainSource>(runs[0]);
    }
    return std::make_shared<RunsSource>(std::move(runs), 0);
}

SourcePtr text_source(std::vector<Extent> runs, std::uint64_t width) {
    return std::make_shared<RunsSource>(std::move(runs), width);
}

}  // namespace ckptscope::mindspore
