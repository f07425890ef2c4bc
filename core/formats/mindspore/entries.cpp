#include "core/formats/mindspore/entries.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/text_file.h"
#include "core/codec/wire.h"
#include "core/formats/mindspore/file_names.h"

namespace ckptscope::mindspore {
namespace {

std::string read_text(ByteCursor& cursor) {
    const std::uint64_t length = cursor.read_varint();
    if (length > limits::kNameBytes) {
        throw cursor.damage("a name is impossibly long");
    }
    return cursor.read_string(length);
}

/// Where a delimited field ends, given that its tag has been read.
std::uint64_t read_end(ByteCursor& cursor, std::uint64_t limit) {
    const std::uint64_t length = cursor.read_varint();
    if (!fits_within(cursor.position(), length, limit)) {
        throw cursor.damage("a field is longer than the entry that holds it");
    }
    return cursor.position() + length;
}

void read_dims(ByteCursor& cursor, WireType type, std::uint64_t limit, std::vector<std::int64_t>& dims) {
    const std::uint64_t end = type == WireType::Delimited ? read_end(cursor, limit) : cursor.position() + 1;
    while (cursor.position() < end) {
        if (dims.size() == limits::kRank) {
            throw cursor.damage(fmt::format("a tensor has more than {} axes", limits::kRank));
        }
        dims.push_back(static_cast<std::int64_t>(cursor.read_varint()));
    }
}

/// The result has one run. The content is skipped, and may extend past the end of the file.
Tensor read_tensor(ByteCursor& cursor, std::uint64_t limit) {
    Tensor tensor;
    for (const std::uint64_t end = read_end(cursor, limit); cursor.position() < end;) {
        const WireTag tag = read_tag(cursor);
        if (tag.field == 1) {
            read_dims(cursor, tag.type, end, tensor.dims);
        } else if (tag.is_delimited(2)) {
            tensor.type = read_text(cursor);
        } else if (const Extent payload = skip_payload(cursor, tag.type); tag.is_delimited(3)) {
            tensor.runs = {payload};
        }
        if (cursor.position() > end) {
            throw cursor.damage("a field is longer than the tensor that holds it");
        }
    }
    if (tensor.runs.empty()) {
        throw cursor.damage("a tensor has no content");
    }
    return tensor;
}

/// Its second tensor has the values, between the keys and their states.
Tensor read_map(ByteCursor& cursor, std::uint64_t limit) {
    Tensor map{.is_map = true};
    const std::uint64_t end = read_end(cursor, limit);
    for (int count = 0; cursor.position() < end;) {
        if (const WireTag tag = read_tag(cursor); !tag.is_delimited(1)) {
            skip_payload(cursor, tag.type);
        } else if (Tensor part = read_tensor(cursor, end); ++count == 2) {
            map.dims = std::move(part.dims);
        }
    }
    return map;
}

class EntryWalker {
public:
    EntryWalker(const FilePtr& file, JobContext& job) : job_(&job), entries_{.file = file} {}

    Entries walk() && {
        const FilePtr& file = entries_.file;
        job_->expect(file->size());
        // The extent reaches past the file's end, so that a truncated entry still gives its offset and size.
        ByteCursor cursor(files_, {.file = file, .length = std::uint64_t{1} << 62U});
        std::uint64_t start = 0;
        try {
            for (; start < file->size() && !take_trailer(cursor); start = cursor.position()) {
                tag_.clear();
                add(read_entry(cursor));
                job_->advance(std::min(cursor.position(), file->size()) - start);
            }
        } catch (const Error& error) {
            if (error.kind() != Error::Kind::Damaged) {
                throw;
            }
            note_stop(error.problem(), start);
        }
        return std::move(entries_);
    }

private:
    bool take_trailer(ByteCursor& cursor) {
        const std::uint64_t start = cursor.position();
        if (entries_.file->size() - start != kTrailerBytes) {
            return false;
        }
        const std::string rest = cursor.read_string(kTrailerBytes);
        if (!rest.starts_with(kTrailerMark)) {
            cursor.seek(start);
            return false;
        }
        const auto append = [](std::uint32_t number, char byte) {
            return (number << 8U) | static_cast<std::uint8_t>(byte);
        };
        entries_.trailer = {.extent = {.file = entries_.file, .length = start},
                            .expected = std::accumulate(rest.end() - 4, rest.end(), std::uint32_t{0}, append),
                            .kind = Crc::Zlib};
        return true;
    }

    Tensor read_entry(ByteCursor& cursor) {
        entry_end_ = 0;
        if (!read_tag(cursor).is_delimited(1)) {
            throw cursor.damage("no entry begins here");
        }
        entry_end_ = entries_.file->size() + 1;
        const std::uint64_t end = entry_end_ = read_end(cursor, cursor.position() + cursor.remaining());
        if (!read_tag(cursor).is_delimited(1)) {
            throw cursor.damage("an entry has no name");
        }
        tag_ = read_text(cursor);
        const std::uint64_t body = cursor.position();
        const WireTag kind = read_tag(cursor);
        if (!kind.is_delimited(2) && !kind.is_delimited(3)) {
            throw cursor.damage("an entry holds no tensor");
        }
        Tensor tensor = kind.field == 2 ? read_tensor(cursor, end) : read_map(cursor, end);
        tensor.tag = tag_;
        tensor.bodies = {{.file = entries_.file, .offset = body, .length = end - body}};
        tensor.runs = tensor.is_map ? tensor.bodies : tensor.runs;
        cursor.seek(end);
        if (end > entries_.file->size()) {
            entries_.cut = cut_short();
        }
        return tensor;
    }

    Problem cut_short() const {
        return {.file = entries_.file->path(),
                .variable = tag_,
                .offset = entries_.file->size(),
                .cause = "the file is cut short, and whatever followed is lost"};
    }

    void note_stop(const Problem& why, std::uint64_t start) {
        if (entry_end_ > entries_.file->size()) {
            entries_.cut = cut_short();
            return;
        }
        entries_.cut = {.file = entries_.file->path(),
                        .variable = tag_,
                        .offset = start,
                        .cause = fmt::format("{}, so the last {} cannot be listed", why.cause,
                                             byte_text(entries_.file->size() - start))};
    }

    void add(Tensor tensor) {
        std::vector<Tensor>& tensors = entries_.tensors;
        if (last_ && tensors[*last_].tag == tensor.tag) {
            continue_with(tensors[*last_], tensor);
            return;
        }
        const auto [place, is_new] = places_.emplace(tensor.tag, tensors.size());
        last_ = place->second;
        if (is_new) {
            tensors.push_back(std::move(tensor));
        } else {
            entries_.repeated_tags.push_back(tensor.tag);
            tensors[*last_] = std::move(tensor);
        }
    }

    static void continue_with(Tensor& tensor, const Tensor& more) {
        if (tensor.is_map && more.is_map && !tensor.dims.empty() && !more.dims.empty()) {
            tensor.dims[0] = static_cast<std::int64_t>(static_cast<std::uint64_t>(tensor.dims[0]) +
                                                       static_cast<std::uint64_t>(more.dims[0]));
        } else if (tensor.is_map != more.is_map || tensor.dims != more.dims || tensor.type != more.type) {
            tensor.flaw = "its entries disagree about its type or its shape";
        }
        tensor.runs.push_back(more.runs[0]);
        tensor.bodies.push_back(more.bodies[0]);
    }

    JobContext* job_;
    OpenFiles files_;
    Entries entries_;
    std::unordered_map<std::string, std::size_t> places_;
    std::optional<std::size_t> last_;
    /// The tag and the end of the entry that is being read, as far as they are known.
    std::string tag_;
    std::uint64_t entry_end_ = 0;
};

/// TensorFlow's graphs begin the same way, but have an op's name where this has a tensor's first field.
bool starts_with_an_entry(const FilePtr& file) {
    OpenFiles files;
    ByteCursor cursor(files, Extent::whole(file));
    try {
        if (!read_tag(cursor).is_delimited(1) || cursor.read_varint() == 0 ||
            !read_tag(cursor).is_delimited(1)) {
            return false;
        }
        read_text(cursor);
        const WireTag kind = read_tag(cursor);
        cursor.read_varint();
        const WireTag first = read_tag(cursor);
        return kind.is_delimited(2) ? first.field == 1 || first.is_delimited(2)
                                    : kind.is_delimited(3) && first.is_delimited(1);
    } catch (const Error&) {
        return false;
    }
}

}  // namespace

FileKind kind_of_file(const FilePtr& file) {
    static const RE2 encrypted(R"(\A[\xD8-\xDA]\x5E\x3A\x7F)", RE2::Latin1);
    static const RE2 strategy(
        R"((?s)\A\x08[\x80-\xFF]{0,4}[\x00-\x7F][\x12\x1A][\x80-\xFF]{0,4}[\x00-\x7F]\x0A)", RE2::Latin1);
    static const RE2 json_strategy(
        R"re((?s)\A.{0,3}\s*\{.*"(?:current_stage|parallel_(?:layout|strategy)_item)")re", RE2::Latin1);
    constexpr std::uint64_t kHeadBytes = 4096;
    const std::string_view name = file->name();
    const bool is_named_as_one = name.ends_with(kEnding) || SaveName::parse(name);
    if (file->fault() != nullptr || file->size() == 0) {
        return SaveName::parse(name) ? FileKind::Checkpoint : FileKind::Other;
    }
    const std::string head = read_head(file, kHeadBytes);
    if (RE2::PartialMatch(head, encrypted)) {
        return FileKind::Encrypted;
    }
    // A SavedModel begins the same way as a strategy file.
    if (name.ends_with(".json") ? RE2::PartialMatch(decode_text(head).text, json_strategy)
                                : !name.ends_with(".pb") && RE2::PartialMatch(head, strategy)) {
        return FileKind::Strategy;
    }
    // A file that is damaged from its first entry on is recognised by its name.
    const bool is_begun =
        is_named_as_one && head[0] == '\n' && head.find('\n', 1) <= 16 && !looks_like_text(head);
    return starts_with_an_entry(file) || is_begun || SaveName::parse(name).value_or(SaveName()).is_unfinished
               ? FileKind::Checkpoint
               : FileKind::Other;
}

std::uint64_t Tensor::bytes() const {
    return std::transform_reduce(runs.begin(), runs.end(), std::uint64_t{0}, std::plus(),
                                 std::mem_fn(&Extent::length));
}

Entries Entries::read(const FilePtr& file, JobContext& job) {
    return EntryWalker(file, job).walk();
}

}  // namespace ckptscope::mindspore
