#include "core/remote/object_file.h"

#include <cstring>

#include "core/base/limits.h"

namespace ckptscope::remote {
namespace {

/// Reads with gaps up to this size count as sequential. A sequential run shorter than this is not a scan.
constexpr std::uint64_t kNear = 131'072;
constexpr std::uint64_t kMostAhead = 24 * limits::kMiB;

class ObjectReader final : public FileReader {
public:
    ObjectReader(std::shared_ptr<Downloads> downloads, Downloads::ObjectPtr object, JobLink job)
        : downloads_(std::move(downloads)), object_(std::move(object)), job_(std::move(job)) {}

    void read(std::uint64_t offset, MutableBytes out) override {
        note_move(offset, out.size());
        const std::uint64_t end = offset + out.size();
        while (!out.empty()) {
            while (!spans_.empty() && spans_.front()->end() <= offset) {
                spans_.pop_front();
            }
            if (spans_.empty() || spans_.front()->begin() > offset) {
                spans_ = {downloads_->span_at(object_, offset, std::max(end, offset + stride()), true, job_)};
            }
            order_ahead(offset, end);
            const std::string_view bytes = await_first().substr(offset - spans_.front()->begin(), out.size());
            std::memcpy(out.data(), bytes.data(), bytes.size());
            offset += bytes.size();
            out = out.subspan(bytes.size());
        }
    }

private:
    void note_move(std::uint64_t offset, std::uint64_t length) {
        streak_ = offset >= position_ && offset - position_ <= kNear ? streak_ + last_length_ : 0;
        position_ = offset + length;
        last_length_ = length;
    }

    /// Read ahead no more than was read sequentially, so that the waste at the end stays proportional.
    std::uint64_t lead() const { return streak_ < kNear ? 0 : std::min(streak_, kMostAhead); }
    std::uint64_t stride() const { return lead() / 2; }

    void order_ahead(std::uint64_t offset, std::uint64_t end) {
        const std::uint64_t horizon = std::min({end + lead(), offset + kMostAhead, object_->version().size});
        for (std::uint64_t next = spans_.back()->end(); next < horizon && downloads_->has_room();
             next = spans_.back()->end()) {
            spans_.push_back(downloads_->span_at(object_, next, std::max(end, next + stride()), false, job_));
        }
    }

    std::string_view await_first() {
        try {
            return downloads_->await(spans_.front(), job_.stop_token());
        } catch (const Failure&) {
            spans_.clear();  // So that another read tries again.
            throw;
        }
    }

    std::shared_ptr<Downloads> downloads_;
    Downloads::ObjectPtr object_;
    JobLink job_;
    /// Contiguous, in order.
    std::deque<Downloads::SpanPtr> spans_;
    std::uint64_t position_ = 0;
    std::uint64_t last_length_ = 0;
    std::uint64_t streak_ = 0;
};

class ObjectFile final : public File {
public:
    ObjectFile(std::shared_ptr<Downloads> downloads, Downloads::ObjectPtr object, std::string identity,
               JobLink job)
        : File(object->path(), object->version().size),
          downloads_(std::move(downloads)),
          object_(std::move(object)),
          job_(std::move(job)),
          identity_(std::move(identity)) {}

    std::string identity() const override { return identity_; }
    std::unique_ptr<FileReader> open(const JobLink& job) const override {
        return std::make_unique<ObjectReader>(downloads_, object_, job.or_else(job_));
    }
    std::shared_ptr<const void> prefetch(std::uint64_t offset, std::uint64_t length,
                                         const JobLink& job) const override {
        const auto spans = std::make_shared<std::vector<Downloads::SpanPtr>>();
        for (const std::uint64_t end = std::min(offset + length, size()); offset < end;
             offset = spans->back()->end()) {
            spans->push_back(downloads_->span_at(object_, offset, end, false, job.or_else(job_)));
        }
        return spans;
    }

private:
    std::shared_ptr<Downloads> downloads_;
    Downloads::ObjectPtr object_;
    JobLink job_;
    std::string identity_;
};

}  // namespace

FilePtr object_file(std::shared_ptr<Downloads> downloads, Downloads::ObjectPtr object, std::string identity,
                    JobLink job) {
    return std::make_shared<ObjectFile>(std::move(downloads), std::move(object), std::move(identity),
                                        std::move(job));
}

}  // namespace ckptscope::remote
