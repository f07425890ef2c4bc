#include "core/formats/orbax/msgpack.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/codec/byte_cursor.h"
#include "core/formats/orbax/element_types.h"
#include "core/model/source/concat_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::orbax {
namespace {

using Kind = PackedValue::Kind;

/// What a value's first bytes say.
struct Tag {
    enum class Type : std::uint8_t { Plain, Text, Binary, List, Map, Extension };

    Type type = Type::Plain;
    /// The bytes or the members that follow.
    std::uint64_t length = 0;
    std::string text;
};

class Unpacker {
public:
    Unpacker(const FilePtr& file, JobContext& job, bool stops_at_an_array)
        : file_(file),
          job_(&job),
          files_(job.link()),
          cursor_(files_, Extent::whole(file)),
          stops_at_an_array_(stops_at_an_array) {}

    bool has_found_an_array() const { return has_found_an_array_; }
    std::uint64_t remaining() const { return cursor_.remaining(); }

    /// `name_bytes` is the length of the value's name.
    void read(PackedValue& value, std::size_t depth, std::uint64_t name_bytes) {
        constexpr std::size_t kMostProbed = 10'000;
        job_->throw_if_cancelled();
        names_ += name_bytes;
        if (depth > limits::kObjectDepth ||
            ++values_ > (stops_at_an_array_ ? kMostProbed : limits::kTreeNodes) ||
            names_ > limits::kMetadataBytes) {
            throw unsupported(
                file_->path(),
                fmt::format(
                    "it has more than {} values, or nests them more than {} deep, which is ckptscope's limit",
                    grouped(limits::kTreeNodes), limits::kObjectDepth));
        }
        const std::uint64_t start = cursor_.position();
        Tag tag = read_tag();
        if (tag.type == Tag::Type::Map || tag.type == Tag::Type::List) {
            value.kind = tag.type == Tag::Type::Map ? Kind::Map : Kind::List;
            read_members(value, tag.length, depth, name_bytes);
        } else if (tag.type == Tag::Type::Extension) {
            read_extension(value, tag.length, depth, name_bytes);
        } else {
            value.text = text_of(std::move(tag));
            has_found_an_array_ = has_found_an_array_ || value.text.starts_with(kPlaceholder);
        }
        value.stored = since(start);
    }

private:
    Extent since(std::uint64_t start) const {
        return {.file = file_, .offset = start, .length = cursor_.position() - start};
    }

    std::uint64_t big_endian(unsigned bytes) {
        std::uint64_t number = 0;
        for (; bytes > 0; --bytes) {
            number = (number << 8U) | cursor_.read_fixed<std::uint8_t>();
        }
        return number;
    }

    Tag read_tag() {
        using enum Tag::Type;
        const unsigned code = cursor_.read_fixed<std::uint8_t>();
        if (code < 0x80 || code >= 0xE0) {
            return {.text = fmt::to_string(static_cast<std::int8_t>(code))};
        }
        if (code < 0xA0) {
            return {code < 0x90 ? Map : List, code % 16};
        }
        if (code < 0xC0) {
            return {Text, code % 32};
        }
        switch (code) {
            case 0xC0: return {.text = "None"};
            case 0xC2: return {.text = "False"};
            case 0xC3: return {.text = "True"};
            case 0xC4:
            case 0xC5:
            case 0xC6: return {Binary, big_endian(1U << (code - 0xC4))};
            case 0xC7:
            case 0xC8:
            case 0xC9: return {Extension, big_endian(1U << (code - 0xC7))};
            case 0xCA:
                return {.text =
                            fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(big_endian(4))))};
            case 0xCB: return {.text = fmt::to_string(std::bit_cast<double>(big_endian(8)))};
            case 0xCC:
            case 0xCD:
            case 0xCE:
            case 0xCF: return {.text = fmt::to_string(big_endian(1U << (code - 0xCC)))};
            case 0xD0:
            case 0xD1:
            case 0xD2:
            case 0xD3: {
                const unsigned unused = 64 - (8U << (code - 0xD0));
                return {.text = fmt::to_string(
                            static_cast<std::int64_t>(big_endian(1U << (code - 0xD0)) << unused) >> unused)};
            }
            case 0xD4:
            case 0xD5:
            case 0xD6:
            case 0xD7:
            case 0xD8: return {Extension, 1U << (code - 0xD4)};
            case 0xD9:
            case 0xDA:
            case 0xDB: return {Text, big_endian(1U << (code - 0xD9))};
            case 0xDC:
            case 0xDD: return {List, big_endian(2U << (code - 0xDC))};
            case 0xDE:
            case 0xDF: return {Map, big_endian(2U << (code - 0xDE))};
            default: throw cursor_.damage("this is not a msgpack value");
        }
    }

    std::string text_of(Tag tag) {
        if (tag.type == Tag::Type::Plain) {
            return std::move(tag.text);
        }
        if (tag.type != Tag::Type::Text && tag.type != Tag::Type::Binary) {
            throw cursor_.damage("a msgpack key or dtype is not text");
        }
        if (tag.length > limits::kNameBytes) {
            return byte_text(cursor_.skip(tag.length).length);
        }
        names_ += tag.length;
        return cursor_.read_string(tag.length);
    }

    void read_members(PackedValue& value, std::uint64_t count, std::size_t depth, std::uint64_t name_bytes) {
        for (std::uint64_t number = 0; number < count && !(stops_at_an_array_ && has_found_an_array_);
             ++number) {
            const std::uint64_t start = cursor_.position();
            std::string key = value.kind == Kind::Map ? text_of(read_tag()) : std::to_string(number);
            PackedValue& member =
                value.children.emplace_back(PackedValue{.key = std::move(key), .stored_key = since(start)});
            read(member, depth + 1, name_bytes + member.key.size() + 1);
        }
        if (!stops_at_an_array_ &&
            std::ranges::count(value.children, kChunkedArrayKey, &PackedValue::key) > 0) {
            join_chunks(value);
        }
    }

    void read_extension(PackedValue& value, std::uint64_t length, std::size_t depth,
                        std::uint64_t name_bytes) {
        constexpr std::uint8_t kTupleExtension = 4;
        const auto type = cursor_.read_fixed<std::uint8_t>();
        const std::uint64_t end = cursor_.position() + length;
        if (type == kArrayExtension || type == kScalarExtension) {
            value.variable = read_array(end);
            value.kind = type == kArrayExtension ? Kind::Array : Kind::Scalar;
            has_found_an_array_ = true;
            cursor_.skip(stops_at_an_array_ ? 0 : end - cursor_.position());
        } else if (type == kTupleExtension) {
            read(value, depth + 1, name_bytes);
        } else {
            value.text = fmt::format("a msgpack extension of {}", byte_text(cursor_.skip(length).length));
        }
    }

    /// The shape, the dtype and the elements.
    Variable read_array(std::uint64_t end) {
        const Tag parts = read_tag();
        const Tag lengths = read_tag();
        if (parts.type != Tag::Type::List || parts.length != 3 || lengths.type != Tag::Type::List ||
            lengths.length > limits::kRank) {
            throw cursor_.damage("an array does not have a shape, a dtype and data");
        }
        Shape shape(lengths.length);
        std::ranges::generate(shape, [this] { return length_in(read_tag().text); });
        const ElementType* type = ElementType::named(text_of(read_tag()));
        const Tag data = read_tag();
        if (!is_possible(shape) || data.type != Tag::Type::Binary ||
            cursor_.position() + data.length != end ||
            (type != nullptr && element_count(shape) * type->width() != data.length)) {
            throw cursor_.damage("an array's shape does not agree with the length of its data");
        }
        Variable variable = type != nullptr ? type->variable(shape) : Variable{.shape = shape};
        variable.pieces = {
            {.box = Box::whole(shape),
             .source = std::make_shared<PlainSource>(Extent{file_, cursor_.position(), data.length})}};
        return variable;
    }

    std::uint64_t length_in(const std::string& text) const {
        const std::optional<std::uint64_t> length = parse_number<std::uint64_t>(text);
        return length ? *length : throw cursor_.damage("an array's shape is not valid");
    }

    /// Flax cuts an array of more than 1 GiB into flat pieces.
    void join_chunks(PackedValue& value) const {
        Shape shape;
        std::vector<ConcatPart> parts;
        const Variable* first = nullptr;
        std::uint64_t count = 0;
        for (const PackedValue& member : value.children) {
            for (const PackedValue& each : member.children) {
                if (member.key == "shape") {
                    shape.push_back(length_in(each.text));
                } else if (each.variable && each.key == std::to_string(parts.size()) &&
                           (first == nullptr || first->dtype == each.variable->dtype)) {
                    first = first != nullptr ? first : &*each.variable;
                    parts.push_back(
                        {.source = each.variable->pieces[0].source, .bytes = each.variable->bytes()});
                    count += each.variable->count();
                }
            }
        }
        if (first == nullptr || !is_possible(shape) || element_count(shape) != count) {
            throw cursor_.damage("the chunks of an array do not fill its shape");
        }
        value.variable =
            Variable{.dtype = first->dtype,
                     .opaque_type = first->opaque_type,
                     .shape = shape,
                     .pieces = {{.box = Box::whole(shape), .source = concat_source(std::move(parts))}}};
        value.kind = Kind::Array;
        value.children.clear();
    }

    FilePtr file_;
    JobContext* job_;
    OpenFiles files_;
    ByteCursor cursor_;
    bool stops_at_an_array_;
    bool has_found_an_array_ = false;
    std::size_t values_ = 0;
    std::uint64_t names_ = 0;
};

void visit_leaves(const PackedValue& value, const std::string& scope,
                  const std::function<void(const std::string&, const PackedValue&)>& visit) {
    for (const PackedValue& child : value.children) {
        child.kind == Kind::Map || child.kind == Kind::List
            ? visit_leaves(child, scope + child.key + ".", visit)
            : visit(scope + child.key, child);
    }
}

}  // namespace

PackedTree PackedTree::read(const FilePtr& file, JobContext& job) {
    PackedTree tree;
    try {
        require_present(Extent::whole(file));
        Unpacker unpacker(file, job, false);
        unpacker.read(tree.root, 0, 0);
        if (unpacker.remaining() > 0) {
            add_error(tree.findings, file->path(),
                      fmt::format("its map is followed by {}, so Flax refuses the file",
                                  count_of(unpacker.remaining(), "byte")));
        }
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Damaged) {
            throw;
        }
        tree.findings.push_back(Finding::error(error.problem()));
    }
    return tree;
}

void PackedTree::for_each_leaf(
    const std::function<void(const std::string& name, const PackedValue&)>& visit) const {
    visit_leaves(root, "", visit);
}

bool starts_as_flax(const FilePtr& file) {
    const std::string head = file->fault() == nullptr ? read_head(file, 1) : "";
    const unsigned code = head.empty() ? 0 : load<std::uint8_t>(bytes_of(head));
    if ((code <= 0x80 || code >= 0x90) && code != 0xDE && code != 0xDF) {
        return false;
    }
    JobContext job;
    Unpacker unpacker(file, job, true);
    try {
        PackedValue root;
        unpacker.read(root, 0, 0);
    } catch (const Error&) {
        // Ignored: it is some other file.
    }
    return unpacker.has_found_an_array();
}

}  // namespace ckptscope::orbax
