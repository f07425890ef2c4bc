#include "core/codec/gzip.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace ckptscope {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{256} * 1024;
constexpr std::size_t kInputBytes = std::size_t{64} * 1024;
/// Each takes about 85 KiB.
constexpr std::size_t kMostBookmarks = 128;

std::uint8_t* octets(std::string& bytes) {
    return reinterpret_cast<std::uint8_t*>(bytes.data());
}

/// A place in the stream, between two blocks of its contents. A copy goes on exactly as the original would.
class Inflater {
public:
    enum class Status : std::uint8_t { Going, Finished, CutShort, Corrupt, WrongChecksum };

    Inflater() { start_member(); }

    Status status() const { return status_; }
    std::uint64_t consumed() const { return consumed_; }
    std::uint64_t next_block() const { return next_block_; }

    /// Only the last block is shorter than `kBlockBytes`.
    void read_block(FileReader& packed, std::uint64_t size, std::string& block) {
        block.resize(kBlockBytes);
        state_.next_out = octets(block);
        state_.avail_out = kBlockBytes;
        std::string input;
        while (status_ == Status::Going && state_.avail_out > 0) {
            input.resize(std::min<std::uint64_t>(kInputBytes, size - consumed_));
            packed.read(consumed_, std::as_writable_bytes(std::span(input)));
            status_ = feed(input);
        }
        block.resize(kBlockBytes - state_.avail_out);
        ++next_block_;
    }

private:
    void start_member() {
        const auto [out, room] = std::pair(state_.next_out, state_.avail_out);
        isal_inflate_init(&state_);
        state_.crc_flag = ISAL_GZIP;
        state_.next_out = out;
        state_.avail_out = room;
    }

    Status feed(std::string& input) {
        if (state_.block_state == ISAL_BLOCK_FINISH) {
            if (!starts_as_gzip(input)) {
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
    std::uint64_t consumed_ = 0;
    std::uint64_t next_block_ = 0;
};

struct Bookmarks {
    /// One for every `stride` blocks, from the first on.
    std::vector<std::shared_ptr<const Inflater>> places;
    std::uint64_t stride = 4;

    void offer(const Inflater& inflater) {
        if (places.size() == kMostBookmarks) {
            stride *= 2;
            std::erase_if(places, [this](const auto& place) { return place->next_block() % stride != 0; });
        }
        if (inflater.next_block() % stride == 0) {
            places.push_back(std::make_shared<const Inflater>(inflater));
        }
    }
};

class GunzippedReader final : public FileReader {
public:
    GunzippedReader(const File& packed, std::shared_ptr<const Bookmarks> bookmarks)
        : packed_(packed.open()), packed_size_(packed.size()), bookmarks_(std::move(bookmarks)) {}

    void read(std::uint64_t offset, MutableBytes out) override {
        while (!out.empty()) {
            load_block(offset / kBlockBytes);
            const Bytes rest = bytes_of(block_).subspan(std::min(offset % kBlockBytes, block_.size()));
            if (rest.empty()) {
                throw Error(Error::Kind::InputOutput,
                            {.cause = "the gzip stream has changed since it was opened", .is_stale = true});
            }
            const std::size_t count = std::min(rest.size(), out.size());
            std::ranges::copy(rest.first(count), out.begin());
            offset += count;
            out = out.subspan(count);
        }
    }

private:
    void load_block(std::uint64_t number) {
        const Inflater& bookmark = *bookmarks_->places.at(number / bookmarks_->stride);
        if (inflater_.next_block() > number + 1 || inflater_.next_block() < bookmark.next_block()) {
            inflater_ = bookmark;
        }
        while (inflater_.next_block() <= number) {
            inflater_.read_block(*packed_, packed_size_, block_);
        }
    }

    std::unique_ptr<FileReader> packed_;
    std::uint64_t packed_size_;
    std::shared_ptr<const Bookmarks> bookmarks_;
    Inflater inflater_;
    /// The one before the inflater's next.
    std::string block_;
};

class GunzippedFile final : public File {
public:
    GunzippedFile(FilePtr packed, std::uint64_t size, Bookmarks bookmarks)
        : File(packed->path(), size),
          packed_(std::move(packed)),
          bookmarks_(std::make_shared<const Bookmarks>(std::move(bookmarks))) {}

    std::string identity() const override { return packed_->identity(); }
    std::unique_ptr<FileReader> open() const override {
        return std::make_unique<GunzippedReader>(*packed_, bookmarks_);
    }

private:
    FilePtr packed_;
    std::shared_ptr<const Bookmarks> bookmarks_;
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

Gunzipped gunzip(const FilePtr& packed, Progress& progress) {
    const std::unique_ptr<FileReader> reader = packed->open();
    const auto inflater = std::make_unique<Inflater>();
    Bookmarks bookmarks;
    std::uint64_t size = 0;
    progress.expect(packed->size());
    for (std::string block; inflater->status() == Inflater::Status::Going; size += block.size()) {
        const std::uint64_t consumed = inflater->consumed();
        bookmarks.offer(*inflater);
        inflater->read_block(*reader, packed->size(), block);
        progress.advance(inflater->consumed() - consumed);
    }
    Gunzipped result{.file = std::make_shared<GunzippedFile>(packed, size, std::move(bookmarks))};
    if (inflater->status() != Inflater::Status::Finished) {
        result.damage = {.file = packed->path(), .cause = cause_of(inflater->status())};
    }
    return result;
}

std::string gunzipped_head(const FilePtr& packed) {
    std::string block;
    std::make_unique<Inflater>()->read_block(*packed->open(), packed->size(), block);
    return block;
}

void gzip(const std::function<void(const Sink&)>& produce, const Sink& sink) {
    std::string tables(ISAL_DEF_LVL1_DEFAULT, '\0');
    std::string packed(kBlockBytes, '\0');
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
            stream->avail_out = kBlockBytes;
            if (isal_deflate(stream.get()) != COMP_OK) {
                throw Error(Error::Kind::InputOutput, {.cause = "the compressor has failed"});
            }
            sink(std::string_view(packed).substr(0, kBlockBytes - stream->avail_out));
        }
        input.clear();
    };
    produce([&](std::string_view bytes) {
        if (input.append(bytes).size() >= kBlockBytes) {
            deflate();
        }
    });
    stream->end_of_stream = 1;
    deflate();
}

}  // namespace ckptscope
