#include "core/codec/gzip.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

namespace ckptscope {
namespace {

constexpr std::size_t kInflateBlockBytes = std::size_t{256} * 1024;
constexpr std::size_t kInputBytes = std::size_t{64} * 1024;
/// Each takes about 85 KiB.
constexpr std::size_t kMostBookmarks = 128;

std::uint8_t* octets(std::string& bytes) {
    return reinterpret_cast<std::uint8_t*>(bytes.data());
}

/// Deflated bytes: gzip members or a raw deflate stream.
struct Stream {
    Extent packed;
    bool is_bare = false;
};

/// The decompressor's state between two output blocks. A copy continues exactly as the original would.
class Inflater {
public:
    enum class Status : std::uint8_t { Going, Finished, CutShort, Corrupt, WrongChecksum };

    explicit Inflater(const Stream& stream)
        : is_bare_(stream.is_bare), consumed_(stream.packed.offset), end_(stream.packed.end()) {
        start_member();
    }

    Status status() const { return status_; }
    std::uint64_t consumed() const { return consumed_; }
    std::uint64_t next_block() const { return next_block_; }

    /// Only the last block is shorter than `kInflateBlockBytes`.
    void read_block(FileReader& packed, std::string& block) {
        block.resize(kInflateBlockBytes);
        state_.next_out = octets(block);
        state_.avail_out = kInflateBlockBytes;
        std::string input;
        while (status_ == Status::Going && state_.avail_out > 0) {
            input.resize(std::min<std::uint64_t>(kInputBytes, end_ - consumed_));
            packed.read(consumed_, std::as_writable_bytes(std::span(input)));
            status_ = feed(input);
        }
        block.resize(kInflateBlockBytes - state_.avail_out);
        ++next_block_;
    }

private:
    void start_member() {
        const auto [out, room] = std::pair(state_.next_out, state_.avail_out);
        isal_inflate_init(&state_);
        state_.crc_flag = is_bare_ ? ISAL_DEFLATE : ISAL_GZIP;
        state_.next_out = out;
        state_.avail_out = room;
    }

    Status feed(std::string& input) {
        if (state_.block_state == ISAL_BLOCK_FINISH) {
            if (is_bare_ || !starts_as_gzip(input)) {
                return Status::Finished;  // Padding may follow the last member.
            }
            start_member();
        }
        const std::uint32_t room = state_.avail_out;
        state_.next_in = octets(input);
        state_.avail_in = static_cast<std::uint32_t>(input.size());
        const int result = isal_inflate(&state_);
        const std::size_t taken = input.size() - state_.avail_in;
        consumed_ += taken;
        if (result < 0) {
            return result == ISAL_INCORRECT_CHECKSUM ? Status::WrongChecksum : Status::Corrupt;
        }
        const bool is_stuck =
            taken == 0 && state_.avail_out == room && state_.block_state != ISAL_BLOCK_FINISH;
        return is_stuck ? Status::CutShort : Status::Going;
    }

    inflate_state state_{};
    Status status_ = Status::Going;
    bool is_bare_;
    std::uint64_t consumed_;
    std::uint64_t end_;
    std::uint64_t next_block_ = 0;
};

/// Restart points for seeking. The first reader to pass one saves it for all readers.
class RestartPoints {
public:
    explicit RestartPoints(std::uint64_t stride) : stride_(stride) {}

    void offer(const Inflater& inflater) {
        const std::scoped_lock lock(mutex_);
        if (places_.size() == kMostBookmarks) {
            stride_ *= 2;
            std::erase_if(places_, [this](const auto& place) { return place->next_block() % stride_ != 0; });
        }
        if (inflater.next_block() == (places_.size() + 1) * stride_) {
            places_.push_back(std::make_shared<const Inflater>(inflater));
        }
    }

    /// Null for the start of the stream.
    std::shared_ptr<const Inflater> before(std::uint64_t block) const {
        const std::scoped_lock lock(mutex_);
        const std::uint64_t count = std::min(block / stride_, places_.size());
        return count > 0 ? places_[count - 1] : nullptr;
    }

private:
    mutable std::mutex mutex_;
    /// One after every `stride_` blocks.
    std::vector<std::shared_ptr<const Inflater>> places_;
    std::uint64_t stride_;
};

class InflatedReader final : public FileReader {
public:
    InflatedReader(Stream stream, std::shared_ptr<RestartPoints> bookmarks, const JobLink& job)
        : stream_(std::move(stream)),
          packed_(stream_.packed.file->open(job)),
          bookmarks_(std::move(bookmarks)),
          inflater_(stream_) {}

    void read(std::uint64_t offset, MutableBytes out) override {
        while (!out.empty()) {
            load_block(offset / kInflateBlockBytes);
            const Bytes rest = bytes_of(block_).subspan(std::min(offset % kInflateBlockBytes, block_.size()));
            if (rest.empty()) {
                throw early_end();
            }
            const std::size_t count = std::min(rest.size(), out.size());
            std::ranges::copy(rest.first(count), out.begin());
            offset += count;
            out = out.subspan(count);
        }
    }

private:
    /// A gzip file's size was measured, but a raw deflate stream's size is only declared.
    Error early_end() const {
        if (stream_.is_bare) {
            return {Error::Kind::Damaged,
                    {.file = stream_.packed.file->path(),
                     .offset = stream_.packed.offset,
                     .cause = "its deflated bytes are corrupt"}};
        }
        return {Error::Kind::InputOutput,
                {.cause = "the gzip stream has changed since it was opened", .is_stale = true}};
    }

    void load_block(std::uint64_t number) {
        const std::shared_ptr<const Inflater> bookmark = bookmarks_->before(number);
        if (inflater_.next_block() > number + 1 ||
            (bookmark && inflater_.next_block() < bookmark->next_block())) {
            inflater_ = bookmark ? *bookmark : Inflater(stream_);
        }
        while (inflater_.next_block() <= number) {
            if (inflater_.status() != Inflater::Status::Going) {
                throw early_end();
            }
            bookmarks_->offer(inflater_);
            inflater_.read_block(*packed_, block_);
        }
    }

    Stream stream_;
    std::unique_ptr<FileReader> packed_;
    std::shared_ptr<RestartPoints> bookmarks_;
    Inflater inflater_;
    /// The block that the inflater produced last.
    std::string block_;
};

class InflatedFile final : public File {
public:
    InflatedFile(Stream stream, std::uint64_t size, std::shared_ptr<RestartPoints> bookmarks)
        : File(stream.packed.file->path(), size),
          stream_(std::move(stream)),
          bookmarks_(std::move(bookmarks)) {}

    std::string identity() const override {
        return stream_.is_bare ? std::string() : stream_.packed.file->identity();
    }
    std::unique_ptr<FileReader> open(const JobLink& job) const override {
        return std::make_unique<InflatedReader>(stream_, bookmarks_, job);
    }

private:
    Stream stream_;
    std::shared_ptr<RestartPoints> bookmarks_;
};

std::string cause_of(Inflater::Status status) {
    switch (status) {
        case Inflater::Status::CutShort: return "the gzip stream is cut short";
        case Inflater::Status::WrongChecksum:
            return "the gzip checksum does not match, so any value may be wrong";
        default: return "the gzip stream is corrupt, so any value may be wrong";
    }
}

}  // namespace

bool starts_as_gzip(std::string_view head) {
    return head.starts_with("\x1F\x8B");
}

Gunzipped gunzip(const FilePtr& packed, JobContext& job) {
    const Stream stream{.packed = Extent::whole(packed)};
    const std::unique_ptr<FileReader> reader = packed->open(job.link());
    const auto inflater = std::make_unique<Inflater>(stream);
    const auto bookmarks = std::make_shared<RestartPoints>(4);
    std::uint64_t size = 0;
    job.expect(packed->size());
    for (std::string block; inflater->status() == Inflater::Status::Going; size += block.size()) {
        const std::uint64_t consumed = inflater->consumed();
        bookmarks->offer(*inflater);
        inflater->read_block(*reader, block);
        job.advance(inflater->consumed() - consumed);
    }
    Gunzipped result{.file = std::make_shared<InflatedFile>(stream, size, bookmarks)};
    if (inflater->status() != Inflater::Status::Finished) {
        result.damage = {.file = packed->path(), .cause = cause_of(inflater->status())};
    }
    return result;
}

std::string gunzipped_head(const FilePtr& packed) {
    std::string block;
    std::make_unique<Inflater>(Stream{.packed = Extent::whole(packed)})->read_block(*packed->open({}), block);
    return block;
}

FilePtr inflated(const Extent& packed, std::uint64_t size) {
    constexpr std::uint64_t kStride = 64;  // A zip may have thousands of these.
    return std::make_shared<InflatedFile>(Stream{.packed = packed, .is_bare = true}, size,
                                          std::make_shared<RestartPoints>(kStride));
}

void gzip(const std::function<void(const Sink&)>& produce, const Sink& sink) {
    std::string tables(ISAL_DEF_LVL1_DEFAULT, '\0');
    std::string packed(kInflateBlockBytes, '\0');
    const auto stream = std::make_unique<isal_zstream>();
    isal_deflate_init(stream.get());
    stream->gzip_flag = IGZIP_GZIP;
    stream->level = 1;
    stream->level_buf = octets(tables);
    stream->level_buf_size = static_cast<std::uint32_t>(tables.size());
    std::string input;
    const auto deflate = [&] {
        stream->next_in = octets(input);
        stream->avail_in = static_cast<std::uint32_t>(input.size());
        while (stream->end_of_stream != 0 ? stream->internal_state.state != ZSTATE_END
                                          : stream->avail_in > 0) {
            stream->next_out = octets(packed);
            stream->avail_out = kInflateBlockBytes;
            if (isal_deflate(stream.get()) != COMP_OK) {
                throw Error(Error::Kind::InputOutput, {.cause = "the compressor has failed"});
            }
            sink(std::string_view(packed).substr(0, kInflateBlockBytes - stream->avail_out));
        }
        input.clear();
    };
    produce([&](std::string_view bytes) {
        if (input.append(bytes).size() >= kInflateBlockBytes) {
            deflate();
        }
    });
    stream->end_of_stream = 1;
    deflate();
}

}  // namespace ckptscope
