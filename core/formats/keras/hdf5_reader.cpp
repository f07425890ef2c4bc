#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/byte_cursor.h"
#include "core/formats/keras/hdf5.h"

namespace ckptscope::hdf5 {
namespace {

constexpr std::uint64_t kSuperblockBytes = 96;

/// Takes fields from the front of some bytes.
class Fields {
public:
    Fields(std::string_view bytes, const std::string& path) : rest_(bytes), path_(&path) {}

    std::string_view take(std::uint64_t length) {
        if (length > rest_.size()) {
            throw damaged(*path_, "an HDF5 structure is shorter than its contents");
        }
        return std::exchange(rest_, rest_.substr(length)).substr(0, length);
    }
    /// Skips the padding after it.
    std::string_view take_padded(std::uint64_t length, std::uint64_t alignment = 8) {
        const std::string_view bytes = take(length);
        take(std::min(-length % alignment, rest_.size()));
        return bytes;
    }
    std::uint64_t number(std::size_t width) {
        std::uint64_t value = 0;
        std::memcpy(&value, take(width).data(), width);
        return value;
    }
    std::size_t remaining() const { return rest_.size(); }

private:
    std::string_view rest_;
    const std::string* path_;
};

std::string_view up_to_nul(std::string_view text) {
    return text.substr(0, text.find('\0'));
}

class Reader {
public:
    Reader(Extent file, std::string path, std::size_t most_depth, JobContext& job)
        : file_(std::move(file)),
          path_(std::move(path)),
          most_depth_(most_depth),
          job_(&job),
          files_(job.link()),
          cursor_(files_, file_) {}

    Contents read() && {
        const std::string superblock = bytes_at(0, kSuperblockBytes);
        if (!superblock.starts_with(kSignature)) {
            throw damaged(path_, "it does not start as an HDF5 file does");
        }
        if (superblock[8] != 0 || superblock[13] != 8 || superblock[14] != 8) {
            throw not_read(
                fmt::format("an HDF5 superblock of version {}", load<std::uint8_t>(bytes_of(superblock), 8)));
        }
        if (const auto length = load<std::uint64_t>(bytes_of(superblock), 40); length > file_.length) {
            findings_.push_back(
                Finding::error({.file = path_,
                                .offset = file_.length,
                                .cause = fmt::format("its HDF5 data is cut short, at {} of {}",
                                                     grouped(file_.length), count_of(length, "byte"))}));
        }
        Object root = read_object(load<std::uint64_t>(bytes_of(superblock), 64), "", 0);
        return {.root = std::move(root), .findings = std::move(findings_)};
    }

private:
    using Links = std::vector<std::pair<std::string, std::uint64_t>>;

    /// What the messages of one object say.
    struct Header {
        Object object;
        Links links;
        bool is_group = false;
        std::optional<Datatype> type;
        std::optional<Shape> shape;
        std::optional<Extent> bytes;
    };

    Error not_read(const std::string& feature) const {
        return unsupported(
            path_, fmt::format("it uses {}, which Keras does not write and ckptscope does not read", feature),
            "Load it with Keras, and save it again.");
    }

    /// Many structures may name the same large one, so all that is read counts towards one limit.
    void spend(std::uint64_t bytes) {
        job_->throw_if_cancelled();
        if (bytes > limits::kMetadataBytes - spent_ || ++structures_ > 8 * limits::kTreeNodes ||
            visited_.size() > limits::kTreeNodes) {
            is_exhausted_ = true;
            throw unsupported(
                path_,
                fmt::format("it has more than {} objects or {} of metadata, which is ckptscope's limit",
                            grouped(limits::kTreeNodes), byte_text(limits::kMetadataBytes)));
        }
        spent_ += bytes;
    }

    std::string bytes_at(std::uint64_t address, std::uint64_t length) {
        if (!fits_within(address, length, file_.length)) {
            throw damaged(path_, "its HDF5 metadata lies past the end of the file");
        }
        spend(length);
        cursor_.seek(file_.offset + address);
        return cursor_.read_string(length);
    }

    std::string signed_bytes_at(std::uint64_t address, std::uint64_t length, std::string_view signature) {
        std::string bytes = bytes_at(address, length);
        return bytes.starts_with(signature)
                   ? std::move(bytes)
                   : throw damaged(path_, fmt::format("there is no HDF5 {} at offset {}", signature,
                                                      grouped(file_.offset + address)));
    }

    void visit(std::uint64_t address) {
        if (!visited_.insert(address).second) {
            throw damaged(path_, "two HDF5 links lead to the same object");
        }
    }

    Object read_object(std::uint64_t address, const std::string& name, std::size_t depth) {
        if (depth > limits::kObjectDepth) {
            throw unsupported(path_,
                              fmt::format("its groups are nested more than {} deep", limits::kObjectDepth));
        }
        Header header = read_header(address);
        if (!header.is_group) {
            if (!header.type || !header.shape || !header.bytes ||
                checked_product(element_count(*header.shape), header.type->width()) != header.bytes->length) {
                throw damaged(path_, "its shape, its type and the length of its data do not agree");
            }
            header.object.dataset = {.type = *header.type, .shape = *header.shape, .bytes = *header.bytes};
        }
        for (const auto& [link, target] : header.links) {
            const std::string inner = name.empty() ? link : fmt::format("{}/{}", name, link);
            spend(inner.size());
            try {
                if (link.empty() || link.find('/') != std::string::npos ||
                    !header.object.children
                         .emplace(link,
                                  depth < most_depth_ ? read_object(target, inner, depth + 1) : Object())
                         .second) {
                    throw damaged(path_, "its name is not valid, or is used twice");
                }
            } catch (const Error& error) {
                if (is_exhausted_) {
                    throw;
                }
                findings_.push_back(Finding::of(error.in_variable(inner)));
            }
        }
        return std::move(header.object);
    }

    Header read_header(std::uint64_t address) {
        visit(address);
        const std::string start = bytes_at(address, 16);
        if (start[0] != 1) {
            throw start.starts_with("OHDR")
                ? not_read("version 2 object headers")
                : damaged(path_, fmt::format("there is no HDF5 object at offset {}",
                                             grouped(file_.offset + address)));
        }
        Header header;
        std::vector<std::pair<std::uint64_t, std::uint64_t>> blocks = {
            {address + 16, load<std::uint32_t>(bytes_of(start), 8)}};
        for (std::size_t next = 0; next < blocks.size(); ++next) {
            const std::string block = bytes_at(blocks[next].first, blocks[next].second);
            for (Fields messages(block, path_); messages.remaining() >= 8;) {
                const std::uint64_t type = messages.number(2);
                const std::uint64_t length = messages.number(2);
                const bool is_shared = (messages.number(4) & 2U) != 0;
                const std::uint64_t body_address = blocks[next].first + block.size() - messages.remaining();
                Fields body(messages.take(length), path_);
                if (is_shared || type > UINT8_MAX) {
                    throw is_shared ? not_read("shared messages")
                                    : damaged(path_, "an HDF5 message has an unknown type");
                }
                if (static_cast<MessageType>(type) == MessageType::Continuation) {
                    const std::uint64_t more = body.number(8);
                    visit(more);
                    blocks.emplace_back(more, body.number(8));
                } else {
                    read_message(static_cast<MessageType>(type), body, body_address, header);
                }
            }
        }
        return header;
    }

    void read_message(MessageType type, Fields body, std::uint64_t address, Header& header) {
        switch (type) {
            case MessageType::Dataspace: header.shape = read_shape(body); break;
            case MessageType::Datatype: header.type = read_type(body.take(body.remaining())); break;
            case MessageType::Layout: header.bytes = read_layout(body, address); break;
            case MessageType::Attribute: read_attribute(body, header.object); break;
            case MessageType::Link: header.links.push_back(read_link(body)); break;
            case MessageType::SymbolTable: read_symbol_table(body, header); break;
            case MessageType::LinkInfo:
                header.is_group = true;
                require_compact(body, 8, "a fractal heap of links");
                break;
            case MessageType::AttributeInfo: require_compact(body, 2, "a fractal heap of attributes"); break;
            case MessageType::Filters: throw not_read("compressed datasets");
            case MessageType::ExternalFiles: throw not_read("data in other files");
            default: break;
        }
    }

    void require_compact(Fields body, std::size_t counter_width, const std::string& feature) const {
        body.take(body.number(2) / 256 % 2 * counter_width);
        if (body.number(8) != kNoAddress) {
            throw not_read(feature);
        }
    }

    Shape read_shape(Fields body) const {
        const std::uint64_t version = body.number(1);
        Shape shape(body.number(1));
        body.take(1);
        const bool is_null = version == 2 && body.number(1) == 2;
        body.take(version == 1 ? 5 : 0);
        std::ranges::generate(shape, [&body] { return body.number(8); });
        if ((version != 1 && version != 2) || !is_possible(shape)) {
            throw damaged(path_, "its shape is impossible");
        }
        return is_null ? Shape{0} : shape;
    }

    Datatype read_type(std::string_view message) const {
        Fields(message, path_).take(8);
        return {std::string(message)};
    }

    Extent read_layout(Fields body, std::uint64_t address) const {
        const std::uint64_t version = body.number(1);
        const std::uint64_t kind = body.number(1);
        if (version != 3 || kind > 1) {
            throw not_read(version == 3 ? "chunked datasets"
                                        : fmt::format("a data layout of version {}", version));
        }
        if (kind == 0) {  // The values follow in the message.
            return file_.part(address + 4, body.take(body.number(2)).size());
        }
        const std::uint64_t start = body.number(8);
        const std::uint64_t length = body.number(8);
        if (length > 0 && !fits_within(start, length,
                                       file_.end() < file_.file->size() ? file_.length : limits::kElements)) {
            throw damaged(path_, start == kNoAddress ? "its values were never written"
                                                     : "its values lie outside the HDF5 data");
        }
        return file_.part(length > 0 ? start : 0, length);
    }

    /// h5py lists a group's members in this way once one of their names is not ASCII.
    Links::value_type read_link(Fields body) const {
        const std::uint64_t flags = body.number(2) / 256;
        if ((flags & 8U) != 0 && body.number(1) != 0) {
            throw not_read("soft or external links");
        }
        body.take(((flags & 4U) != 0 ? 8U : 0U) + ((flags & 16U) != 0 ? 1U : 0U));
        const std::string name(body.take(body.number(std::size_t{1} << (flags & 3U))));
        return {name, body.number(8)};
    }

    void read_symbol_table(Fields body, Header& header) {
        header.is_group = true;
        std::vector<std::uint64_t> trees = {body.number(8)};
        const std::string heap = signed_bytes_at(body.number(8), 32, "HEAP");
        const std::string names =
            bytes_at(load<std::uint64_t>(bytes_of(heap), 24), load<std::uint64_t>(bytes_of(heap), 8));
        while (!trees.empty()) {
            const std::uint64_t address = trees.back();
            trees.pop_back();
            visit(address);
            const std::string node = signed_bytes_at(address, 8, "TREE");
            const std::string entries =
                bytes_at(address + 24, std::uint64_t{16} * load<std::uint16_t>(bytes_of(node), 6));
            for (std::size_t at = 8; at < entries.size(); at += 16) {
                const auto child = load<std::uint64_t>(bytes_of(entries), at);
                node[5] != 0 ? trees.push_back(child) : read_symbols(child, names, header.links);
            }
        }
    }

    void read_symbols(std::uint64_t address, std::string_view names, Links& links) {
        visit(address);
        const auto count = load<std::uint16_t>(bytes_of(signed_bytes_at(address, 8, "SNOD")), 6);
        const std::string entries = bytes_at(address + 8, std::uint64_t{40} * count);
        for (Fields entry(entries, path_); entry.remaining() > 0; entry.take(20)) {
            const std::string_view name = up_to_nul(names.substr(std::min(entry.number(8), names.size())));
            spend(name.size());
            links.emplace_back(name, entry.number(8));
            if (entry.number(4) == 2) {
                throw not_read("soft or external links");
            }
        }
    }

    void read_attribute(Fields body, Object& object) {
        const std::uint64_t version = body.number(1);
        if (body.number(1) != 0 && version > 1) {
            throw not_read("shared messages");
        }
        const std::array lengths = {body.number(2), body.number(2), body.number(2)};
        body.take(version == 3 ? 1 : 0);
        const std::uint64_t alignment = version == 1 ? 8 : 1;
        const std::string name(up_to_nul(body.take_padded(lengths[0], alignment)));
        Attribute attribute{.type = read_type(body.take_padded(lengths[1], alignment)),
                            .space = std::string(body.take_padded(lengths[2], alignment))};
        const std::uint64_t width = attribute.type.width();
        attribute.bytes = body.take(
            checked_product(element_count(read_shape({attribute.space, path_})), width).value_or(kNoAddress));
        const bool is_variable = attribute.type.is_variable_string();
        for (Fields values(attribute.bytes, path_);
             (is_variable || attribute.type.is_fixed_string()) && values.remaining() > 0;) {
            spend(sizeof(std::string));
            attribute.strings.emplace_back(is_variable ? read_heap_string(values)
                                                       : up_to_nul(values.take(width)));
        }
        attribute.bytes.resize(is_variable ? 0 : attribute.bytes.size());
        object.attributes.insert_or_assign(name, std::move(attribute));
    }

    std::string_view read_heap_string(Fields& reference) {
        const std::uint64_t length = reference.number(4);
        const std::uint64_t address = reference.number(8);
        const std::uint64_t index = reference.number(4);
        if (length == 0) {
            return {};
        }
        const auto [heap, is_new] = heaps_.try_emplace(address);
        if (is_new) {
            const std::string bytes =
                bytes_at(address, load<std::uint64_t>(bytes_of(signed_bytes_at(address, 16, "GCOL")), 8));
            Fields objects(bytes, path_);
            // Object 0 is the free space at the end.
            for (objects.take(16); objects.remaining() >= 16;) {
                const std::uint64_t number = objects.number(8) % 0x10000;
                if (number == 0) {
                    break;
                }
                heap->second.emplace(number, objects.take_padded(objects.number(8)));
            }
        }
        spend(length);
        return Fields(heap->second[index], path_).take(length);
    }

    Extent file_;
    std::string path_;
    std::size_t most_depth_;
    JobContext* job_;
    OpenFiles files_;
    ByteCursor cursor_;
    Findings findings_;
    std::set<std::uint64_t> visited_;
    std::map<std::uint64_t, std::map<std::uint64_t, std::string>> heaps_;
    std::uint64_t spent_ = 0;
    std::uint64_t structures_ = 0;
    bool is_exhausted_ = false;
};

}  // namespace

std::optional<std::uint64_t> stated_length(const Extent& file) {
    constexpr std::uint64_t kHeadBytes = 48;
    const std::string head = read_bytes(file.part(0, std::min(file.present(), kHeadBytes)), kHeadBytes);
    if (!head.starts_with(kSignature)) {
        return std::nullopt;
    }
    if (head.size() < kHeadBytes) {
        return kSuperblockBytes;
    }
    return load<std::uint64_t>(bytes_of(head), head[8] == 0 ? 40 : 28);
}

Contents read(const Extent& file, const std::string& path, std::size_t most_depth, JobContext& job) {
    return Reader(file, path, most_depth, job).read();
}

}  // namespace ckptscope::hdf5
