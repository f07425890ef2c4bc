#include <algorithm>
#include <map>
#include <set>

#include "core/base/limits.h"
#include "core/base/path.h"
#include "core/base/text.h"
#include "core/formats/orbax/element_types.h"
#include "core/formats/orbax/formats.h"
#include "core/formats/orbax/tree_roles.h"
#include "core/formats/storing.h"
#include "core/formats/structure.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope::orbax {
namespace {

struct MsgpackOrigin : Origin {
    PackedValue root;
};

/// A tag and a big-endian number. msgpack allows the widest form for any length.
std::string tagged(std::uint8_t tag, std::uint64_t number, std::size_t bytes = 4) {
    std::string text(chars_of(bytes_of(number)).substr(0, bytes));
    std::ranges::reverse(text);
    return static_cast<char>(tag) + text;
}

std::string packed_text(std::string_view text) {
    return tagged(0xDB, text.size()).append(text);
}
std::string packed_count(std::uint64_t count) {
    return tagged(0xCF, count, 8);
}
std::string packed_map(std::uint64_t size) {
    return tagged(0xDF, size);
}
std::string packed_list(std::uint64_t size) {
    return tagged(0xDD, size);
}

class Packer {
public:
    explicit Packer(const ResolvedEdit& resolved) : resolved_(&resolved) {
        for (const ResolvedEdit::Item& item : resolved.items) {
            unplaced_.emplace(item.variable.name, &item.variable);
        }
    }

    NewFile pack(PackedValue root) && {
        root.kind = root.children.empty() ? PackedValue::Kind::Map : root.kind;
        update(root, "");
        for (const auto& [name, variable] : unplaced_) {
            insert(root, *variable);
        }
        add(root);
        return concatenated({}, std::move(parts_));
    }

private:
    /// Gives the tree its new arrays, and returns whether the value stays. A list keeps its length.
    bool update(PackedValue& value, const std::string& name) {
        if (value.variable) {
            const auto found = unplaced_.extract(name);
            value.variable = found ? std::optional(*found.mapped()) : std::nullopt;
            return value.variable.has_value();
        }
        if (value.children.empty()) {
            return !(resolved_->strips_optimizer && is_optimizer_state(name));
        }
        std::vector<PackedValue> kept;
        bool keeps_any = false;
        for (PackedValue& child : value.children) {
            const bool stays = update(child, name.empty() ? child.key : name + "." + child.key);
            if (stays || value.kind == PackedValue::Kind::List) {
                kept.push_back(stays ? std::move(child) : PackedValue{.key = child.key});
            }
            keeps_any = keeps_any || stays;
        }
        value.children = std::move(kept);
        return keeps_any;
    }

    static void insert(PackedValue& root, const Variable& variable) {
        PackedValue* node = &root;
        bool is_new = false;
        for (const std::string_view key : split(variable.name, '.')) {
            if (node->kind != PackedValue::Kind::Map || valid_utf8(key) != key) {
                throw cannot_store_name(variable, "this name has no free place in the tree");
            }
            // Names come in order, so a key that is there already is usually the last.
            const auto found =
                std::ranges::find(node->children.rbegin(), node->children.rend(), key, &PackedValue::key);
            is_new = found == node->children.rend();
            node = is_new ? &node->children.emplace_back(
                                PackedValue{.kind = PackedValue::Kind::Map, .key = std::string(key)})
                          : &*found;
        }
        node->kind = is_new ? PackedValue::Kind::Array
                            : throw cannot_store_name(variable, "this name has no free place in the tree");
        node->variable = variable;
    }

    void add_text(std::string bytes) { parts_.push_back(NewFile::with_text({}, std::move(bytes))); }

    void add(const PackedValue& value) {
        if (value.variable) {
            add_array(*value.variable,
                      value.kind == PackedValue::Kind::Scalar ? kScalarExtension : kArrayExtension);
            return;
        }
        if (value.kind == PackedValue::Kind::Plain) {
            parts_.push_back(value.stored.file ? copy_of_extent({}, value.stored)
                                               : NewFile::with_text({}, "\xC0"));
            return;
        }
        const bool is_a_map = value.kind == PackedValue::Kind::Map;
        add_text(is_a_map ? packed_map(value.children.size()) : packed_list(value.children.size()));
        for (const PackedValue& child : value.children) {
            if (is_a_map) {
                parts_.push_back(child.stored_key.file ? copy_of_extent({}, child.stored_key)
                                                       : NewFile::with_text({}, packed_text(child.key)));
            }
            add(child);
        }
    }

    static std::string array_header(const Shape& shape, const ElementType& type, std::uint8_t extension) {
        const std::uint64_t bytes = element_count(shape) * type.width();
        std::string header = packed_list(3) + packed_list(shape.size());
        std::ranges::for_each(shape, [&header](std::uint64_t length) { header += packed_count(length); });
        header += packed_text(type.name) + tagged(0xC6, bytes);
        return tagged(0xC9, header.size() + bytes) + static_cast<char>(extension) + header;
    }

    void add_array(const Variable& variable, std::uint8_t extension) {
        constexpr std::uint64_t kMostBytes = 1024 * limits::kMiB;
        const ElementType* type = ElementType::of(variable);
        if (type == nullptr) {
            throw cannot_store_dtype(variable, {.title = "Flax file"});
        }
        const auto values = std::make_shared<const Variable>(as_copyable(variable));
        if (values->bytes() <= kMostBytes) {
            parts_.push_back(values_after(array_header(variable.shape, *type, extension), *values));
            return;
        }
        const std::uint64_t most = kMostBytes / type->width();
        std::string start = packed_map(3) + packed_text(kChunkedArrayKey) + "\xC3" + packed_text("shape") +
                            packed_map(variable.shape.size());
        for (std::size_t axis = 0; axis < variable.shape.size(); ++axis) {
            start += packed_text(std::to_string(axis)) + packed_count(variable.shape[axis]);
        }
        add_text(start + packed_text("chunks") + packed_map(divide_rounding_up(variable.count(), most)));
        for (std::uint64_t first = 0; first < variable.count(); first += most) {
            const std::uint64_t count = std::min(most, variable.count() - first);
            add_text(packed_text(std::to_string(first / most)) +
                     array_header({count}, *type, kArrayExtension));
            parts_.push_back({.bytes = count * type->width(),
                              .produce = [values, first, count](ReadContext& context, const Sink& sink) {
                                  for (std::uint64_t done = 0; done < count;) {
                                      const Box box =
                                          next_box(Box::whole(values->shape), first + done, count - done);
                                      stream_box(*values, box, context, [&sink](const Values& part) {
                                          sink(chars_of(part.bytes()));
                                      });
                                      done += box.count();
                                  }
                              }});
        }
    }

    const ResolvedEdit* resolved_;
    std::map<std::string, const Variable*> unplaced_;
    std::vector<NewFile> parts_;
};

}  // namespace

std::optional<std::string> MsgpackFormat::locate(const Storage& storage, const std::string& path) const {
    return storage.is_file(path) && starts_as_flax(storage.file(path)) ? std::optional(path) : std::nullopt;
}

Checkpoint MsgpackFormat::open(const Storage& storage, const std::string& path, JobContext& job) const {
    Checkpoint checkpoint{.format = info(), .path = path, .name = std::string(base_name(path))};
    checkpoint.shards = {storage.file(path)};
    PackedTree tree = PackedTree::read(checkpoint.shards[0], job);
    checkpoint.findings = std::move(tree.findings);
    std::set<std::string> names;
    std::vector<Fact> plain;
    tree.for_each_leaf([&](const std::string& name, const PackedValue& leaf) {
        if (!leaf.variable) {
            plain.push_back({.name = name, .value = leaf.text});
        } else if (names.insert(name).second) {
            checkpoint.variables.emplace_back(*leaf.variable).name = name;
        } else {
            add_error(checkpoint.findings, path, "two of its arrays have the name " + name);
        }
    });
    if (!plain.empty()) {
        checkpoint.facts.push_back(plain_values_fact(std::move(plain)));
    }
    settle_structure(checkpoint);
    assign_tree_roles(checkpoint);
    const auto origin = std::make_shared<MsgpackOrigin>();
    origin->root = std::move(tree.root);
    checkpoint.origin = origin;
    return checkpoint;
}

OutputFiles MsgpackFormat::lay_out(const Storage& /*storage*/, const ResolvedEdit& resolved,
                                   const std::string& path, JobContext& /*job*/) const {
    require_unsharded(resolved, info());
    const auto* origin = dynamic_cast<const MsgpackOrigin*>(resolved.base->origin.get());
    OutputFiles output;
    output.files = {changes_nothing(resolved, info())
                        ? NewFile::copy_of({}, resolved.base->shards[0])
                        : Packer(resolved).pack(origin != nullptr ? origin->root : PackedValue())};
    output.files[0].name = output.path = output.commit_marker = base_name(path);
    return output;
}

}  // namespace ckptscope::orbax
