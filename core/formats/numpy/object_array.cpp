#include "core/formats/numpy/object_array.h"

#include <fmt/format.h>

#include "core/codec/pickle_edits.h"
#include "core/formats/numpy/npy_header.h"
#include "core/formats/numpy/pickled_array.h"
#include "core/formats/storing.h"

namespace ckptscope::numpy {
namespace {

class ObjectArrayWalker {
public:
    using Id = pickle::Id;
    using Kind = pickle::Container::Kind;

    ObjectArrayWalker(const pickle::Pickle& pickle, ObjectArray& result, const JobContext& job)
        : pickle_(&pickle), result_(&result), job_(&job) {}

    void visit(Id id, const std::string& name) {
        spend(name.size() + pickle_->children(id).size());
        if (pickle::is_array_of_values(*pickle_, id)) {
            add_array(id, name);
        } else if (const std::optional<std::string> text = pickle_->plain_text(id)) {
            if (result_->facts.size() < limits::kShownValues) {
                result_->facts.push_back({.name = name, .value = *text});
            }
        } else if (ancestors_.size() >= limits::kObjectDepth) {
            result_->has_other_data = true;
        } else if (pickle_->as<pickle::None>(id) == nullptr && std::ranges::count(ancestors_, id) == 0) {
            ancestors_.push_back(id);
            enter(id, name);
            ancestors_.pop_back();
        }
    }

private:
    static std::string below(const std::string& name, const std::string& key) {
        return name.empty() ? key : name + "." + key;
    }

    /// Shared containers can make far more routes than the pickle has values.
    void spend(std::uint64_t bytes) {
        constexpr std::uint64_t kBytesOfAVisit = 16;
        job_->throw_if_cancelled();
        if (spent_ += bytes + kBytesOfAVisit; spent_ > limits::kMetadataBytes) {
            throw Error(
                Error::Kind::Unsupported,
                {.file = pickle_->file->path(), .cause = "the pickle holds more entries than can be listed"});
        }
    }

    void enter(Id id, const std::string& name) {
        if (pickle::is_array_of_objects(*pickle_, id)) {
            const std::span<const Id> state = pickle_->children(pickle_->children(id)[pickle::Object::State]);
            const std::span<const Id> elements = pickle_->children(state[pickle::kElementsInState]);
            if (pickle_->children(state[1]).empty() && elements.size() == 1) {  // It has no axes.
                visit(elements[0], name);
            } else {
                enter_items(elements, name);
            }
        } else if (pickle_->is(id, Kind::List) || pickle_->is(id, Kind::Tuple)) {
            enter_items(pickle_->children(id), name);
        } else if (pickle_->is(id, Kind::Dict)) {
            enter_entries(id, name);
        } else if (const auto* object = pickle_->as<pickle::Object>(id)) {
            result_->has_other_data |= !pickle_->callee(id).starts_with("collections.") ||
                                       object->parts[pickle::Object::Entries] == pickle::kAbsent;
            enter_entries(object->parts[pickle::Object::Entries], name);
            enter_entries(object->parts[pickle::Object::State], name);
        } else {
            result_->has_other_data = true;
        }
    }

    void enter_items(std::span<const Id> items, const std::string& name) {
        for (std::size_t index = 0; index < items.size(); ++index) {
            result_->has_other_data |= pickle_->as<double>(items[index]) != nullptr;
            visit(items[index], below(name, std::to_string(index)));
        }
    }

    void enter_entries(Id dict, const std::string& name) {
        const std::span<const Id> entries = pickle_->items(dict, Kind::Dict);
        for (std::size_t index = 0; index < entries.size(); index += 2) {
            visit(entries[index + 1],
                  below(name, pickle_->plain_text(entries[index]).value_or(fmt::format("#{}", index / 2))));
        }
    }

    void add_array(Id id, const std::string& name) {
        constexpr std::uint64_t kBytesOfAVariable = 256;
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

    const pickle::Pickle* pickle_;
    ObjectArray* result_;
    const JobContext* job_;
    std::vector<Id> ancestors_;
    std::map<Id, ObjectArray::Inner> known_;
    std::uint64_t spent_ = 0;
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
        for (auto id = static_cast<pickle::Id>(pickle.values.size()); id-- > 0;) {
            pickle::modernise_ordered_dict(pickle, id);
        }
        ObjectArray result{.blob = array};
        result.blob.bytes.length = array.checksum ? array.bytes.length : pickle.end - array.bytes.offset;
        ObjectArrayWalker(pickle, result, job).visit(pickle.root, name);
        return result;
    } catch (const Error& error) {
        if (error.kind() != Error::Kind::Unsupported) {
            throw;
        }
        return std::nullopt;  // Past a limit, it stays opaque.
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
        if (keeps_values(resolved, *item) || old.count() == 0) {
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
