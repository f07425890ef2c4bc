#include "core/formats/numpy/object_array.h"

#include <fmt/format.h>

#include "core/formats/numpy/npy_array.h"
#include "core/formats/pickle_walker.h"
#include "core/formats/storing.h"

namespace ckptscope::numpy {
namespace {

class ObjectArrayWalker final : public PickleWalker {
public:
    using Id = pickle::Id;
    using Kind = pickle::Container::Kind;

    ObjectArrayWalker(pickle::Pickle& pickle, ObjectArray& result, Findings& findings, const JobContext& job)
        : PickleWalker(pickle, findings, job), result_(&result) {}

private:
    bool add_leaf(const Node& node) override {
        if (pickle::is_array_of_values(*pickle_, node.id)) {
            add_array(node.id, node.name());
            return true;
        }
        const std::optional<std::string> text = pickle_->plain_text(node.id);
        if (text && result_->facts.size() < limits::kShownValues) {
            result_->facts.push_back({.name = node.name(), .value = *text});
        }
        return text || pickle_->as<pickle::None>(node.id) != nullptr;
    }

    /// Nothing is edited by its route here, so a route only counts the levels.
    void enter(const Node& node) override {
        const auto inner = [&node](Id id) {
            return Node{.id = id, .route = node.route, .scope = node.name().empty() ? "" : node.name() + "."};
        };
        if (pickle::is_array_of_objects(*pickle_, node.id)) {
            const std::span<const Id> state =
                pickle_->children(pickle_->children(node.id)[pickle::Object::State]);
            const std::span<const Id> elements = pickle_->children(state[pickle::kElementsInState]);
            if (pickle_->children(state[1]).empty() && elements.size() == 1) {  // It has no axes.
                visit({.id = elements[0], .route = pickle::operator+(node.route, 0), .key = node.name()});
            } else {
                enter_list(inner(state[pickle::kElementsInState]));
            }
        } else if (pickle_->is(node.id, Kind::List) || pickle_->is(node.id, Kind::Tuple)) {
            enter_list(inner(node.id));
        } else if (pickle_->is(node.id, Kind::Dict)) {
            enter_dict(inner(node.id));
        } else if (const auto* object = pickle_->as<pickle::Object>(node.id)) {
            result_->has_other_data |= !pickle_->callee(node.id).starts_with("collections.") ||
                                       object->parts[pickle::Object::Entries] == pickle::kAbsent;
            enter_dict(inner(object->parts[pickle::Object::Entries]));
            enter_dict(inner(object->parts[pickle::Object::State]));
        } else {
            result_->has_other_data = true;
        }
    }

    void enter_list(const Node& list) {
        result_->has_other_data |= std::ranges::any_of(
            pickle_->children(list.id), [this](Id id) { return pickle_->as<double>(id) != nullptr; });
        visit_items(list);
    }

    void enter_dict(const Node& dict) {
        visit_entries(dict, [&](std::size_t index) {
            return pickle_->plain_text(pickle_->children(dict.id)[index])
                .value_or(fmt::format("#{}", index / 2));
        });
    }

    void add_array(Id id, const std::string& name) {
        spend(kBytesOfAVariable);
        if (!known_.contains(id)) {  // An array under two names has one source, which ties them.
            const std::optional<pickle::Array> array = pickle::array_at(*pickle_, id);
            const std::optional<Variable> variable =
                array ? pickled_variable(*array, dtype_of(array->type), result_->blob.checksum)
                      : std::nullopt;
            if (!array || !variable) {
                throw damaged(
                    pickle_->file->path(),
                    fmt::format(
                        "the pickled array {} is incomplete, or its shape does not agree with its data",
                        name));
            }
            known_.emplace(id, ObjectArray::Inner{.variable = *variable, .array = *array});
        }
        result_->arrays.emplace_back(known_.at(id)).variable.name = name;
    }

    ObjectArray* result_;
    std::map<Id, ObjectArray::Inner> known_;
};

Error cannot_edit_pickled(const Variable& variable, std::string_view what) {
    return cannot_store(variable, fmt::format("it lies in a pickled object, where {}", what),
                        Hint(Remedy::Format, "writes the arrays by themselves", "safetensors"));
}

}  // namespace

std::optional<ObjectArray> ObjectArray::read(const Blob& array, const std::string& name, JobContext& job) {
    const Header header = Header::read(array.bytes);
    const Extent data = array.bytes.part(header.bytes, array.bytes.length - header.bytes);
    if (!header.code.starts_with('O') || data.length < 2 ||
        !pickle::starts_as_pickle(read_bytes(data.part(0, 2), 2))) {
        return std::nullopt;
    }
    try {
        pickle::Pickle pickle = pickle::Pickle::read(data, job.quiet());
        if (pickle.damage) {
            throw Error(Error::Kind::Damaged, *pickle.damage);
        }
        pickle::modernise_ordered_dicts(pickle);
        ObjectArray result{.blob = array};
        result.blob.bytes.length = array.checksum ? array.bytes.length : pickle.end - array.bytes.offset;
        Findings too_deep;
        ObjectArrayWalker(pickle, result, too_deep, job).visit({.id = pickle.root, .key = name});
        result.has_other_data |= !too_deep.empty();
        return result;
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Unsupported) {
            throw;
        }
        return std::nullopt;  // If a limit is exceeded, it stays opaque.
    }
}

NewFile ObjectArray::edited(const ResolvedEdit& resolved,
                            std::span<const ResolvedEdit::Item* const> items) const {
    std::map<std::uint64_t, Variable> patches;
    std::map<std::uint64_t, const ResolvedEdit::Item*> owners;
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        const auto& [old, array] = arrays[index];
        const ResolvedEdit::Item* item = items[index];
        if (item == nullptr || item->variable.name != old.name || item->variable.dtype != old.dtype) {
            throw cannot_edit_pickled(old, "an array cannot be left out, renamed or cast");
        }
        // Python stores equal bytes once if they are one object.
        const ResolvedEdit::Item* owner = owners.try_emplace(array.data.offset, item).first->second;
        if (array.data.length > 0 && owner->stored_in != item->stored_in) {
            throw cannot_edit_pickled(old, "it shares its bytes with " + owner->variable.name);
        }
        if (resolved.keeps_values(*item) || old.count() == 0) {
            continue;
        }
        if (array.is_latin1 || array.is_big_endian || !is_numeric(old.dtype) ||
            (array.is_column_major && array.shape.size() > 1)) {
            throw cannot_edit_pickled(old, "only plain row-major numbers can be replaced");
        }
        patches.emplace(array.data.offset, item->variable);
    }
    return {.bytes = blob.bytes.length,
            .produce = [old = blob, patches](ReadContext& context, const Sink& sink) {
                if (old.checksum) {
                    context.require(*old.checksum);
                }
                std::uint64_t position = old.bytes.offset;
                const auto copy_up_to = [&](std::uint64_t end) {
                    stream_extent({.file = old.bytes.file, .offset = position, .length = end - position},
                                  context, sink);
                };
                for (const auto& [offset, variable] : patches) {
                    copy_up_to(offset);
                    stream_values(variable, context, sink);
                    position = offset + variable.bytes();
                }
                copy_up_to(old.bytes.end());
            }};
}

}  // namespace ckptscope::numpy
