#include "core/formats/pytorch/torch_builder.h"

#include <fmt/format.h>

#include <numeric>
#include <ranges>

#include "core/base/limits.h"
#include "core/base/natural_order.h"
#include "core/codec/pickle_numpy.h"
#include "core/codec/pickle_writer.h"
#include "core/formats/numpy/npy_array.h"
#include "core/formats/storing.h"
#include "core/formats/view_source.h"
#include "core/model/source/plain_source.h"

namespace ckptscope::pytorch {
namespace {

/// The index of `requires_grad` among the arguments that rebuild a tensor.
constexpr std::size_t kGradientArgument = 4;

/// These members tell torch that the zip has exactly the byte layout that torch itself writes.
bool describes_the_layout(std::string_view member) {
    return member == ".format_version" || member == ".storage_alignment" ||
           member == ".data/serialization_id";
}

NewFile pickle_member(Pickle pickle, std::vector<Variable> arrays, std::uint64_t array_bytes) {
    std::string held;
    std::uint64_t stored = array_bytes;
    pickle::write(
        pickle,
        {.stored = [&stored](const Extent& extent, const Sink& /*sink*/) { stored += extent.length; },
         .deferred = [](std::size_t /*number*/, const Sink& /*sink*/) {}},
        [&held](std::string_view bytes) { held += bytes; });
    if (stored == 0) {
        return NewFile::with_text("data.pkl", std::move(held));
    }
    return {.name = "data.pkl",
            .bytes = held.size() + stored,
            .produce = [whole = std::make_shared<const Pickle>(std::move(pickle)),
                        arrays = std::move(arrays)](ReadContext& context, const Sink& sink) {
                const auto copy = [&context](const Extent& extent, const Sink& out) {
                    stream_extent(extent, context, out);
                };
                const auto supply = [&](std::size_t number, const Sink& out) {
                    stream_values(arrays[number], context, out);
                };
                pickle::write(*whole, {.stored = copy, .deferred = supply}, sink);
            }};
}

Producer values_of(Variable carried, std::endian order) {
    return [carried = std::move(carried), order](ReadContext& context, const Sink& sink) {
        const Sink swap = [&](std::string_view values) {
            std::string bytes(values);
            swap_byte_order(std::as_writable_bytes(std::span(bytes)), carried.dtype);
            sink(bytes);
        };
        stream_values(carried, context, order == std::endian::big ? swap : sink);
    };
}

const View* view_of(const Variable& variable) {
    const auto* source = variable.pieces.size() == 1
                             ? dynamic_cast<const ViewSource*>(variable.pieces[0].source.get())
                             : nullptr;
    return source != nullptr && source->view().shape == variable.shape ? &source->view() : nullptr;
}

}  // namespace

const TensorType& torch_type_of(const Variable& variable) {
    const TensorType* type = TensorType::of(variable);
    if (type != nullptr && type->is_quantized()) {
        throw cannot_store(variable, "it is quantized, and its integers cannot be moved without their scale");
    }
    if (type == nullptr || type->torch.empty()) {
        throw cannot_store_dtype(variable, {.title = "new PyTorch tensor"});
    }
    return *type;
}

void require_nameable(const Variable& variable) {
    if (valid_utf8(variable.name) != variable.name || variable.name.size() > limits::kNameBytes) {
        throw cannot_store_name(variable, "this name is not valid as a key of a state dict");
    }
}

TorchBuilder::TorchBuilder(TorchFile file, std::unordered_set<Id> shared)
    : file_(std::move(file)),
      edits_(std::exchange(file_.pickle, {}), std::move(shared)),
      old_uses_(storage_uses(edits_.pickle())) {}

Id TorchBuilder::global(std::string_view module, std::string_view name) {
    const auto [entry, is_new] = globals_.try_emplace(fmt::format("{} {}", module, name));
    if (is_new) {
        entry->second = pickle().add(pickle::Global{std::string(module), std::string(name)});
    }
    return entry->second;
}

Id TorchBuilder::add_storage(const Variable& variable, Id location) {
    const TensorType& type = torch_type_of(variable);
    while (file_.storages.contains(std::to_string(next_key_))) {
        ++next_key_;
    }
    const std::string key = std::to_string(next_key_++);
    const Variable carried = as_copy_dtype(variable);
    NewFile& storage =
        new_storages_[key] = {.bytes = carried.bytes(), .produce = values_of(carried, file_.order)};
    if (carried.pieces.size() == 1 && file_.order == std::endian::little) {
        storage.note_copy_of(carried, carried.pieces[0], 0);
    }
    const bool is_typed = !type.storage.empty();
    const Id fields = pickle().add_tuple(
        {pickle().add_text("storage"),
         is_typed ? global("torch", type.storage) : global("torch.storage", "UntypedStorage"),
         pickle().add_text(key), location != kAbsent ? location : pickle().add_text("cpu"),
         pickle().add(static_cast<std::int64_t>(is_typed ? carried.count() : carried.bytes()))});
    return pickle().add(Container{Container::Kind::PersistentId, {fields}});
}

Id TorchBuilder::add_tensor(const Variable& variable, Id storage) {
    const Id tensor = pickle().add(Object());
    redirect({.holder = tensor}, variable, storage, row_major_strides(variable.shape));
    return tensor;
}

void TorchBuilder::redirect(const TensorCall& call, const Variable& variable, Id storage,
                            const Index& strides) {
    const TensorType& type = torch_type_of(variable);
    const std::span<const Id> old = call.given(pickle());
    Object hooks;
    hooks.parts[Object::Callee] = global("collections", "OrderedDict");
    hooks.parts[Object::Arguments] = pickle().add_tuple({});
    std::vector<Id> given = {storage,
                             pickle().add(std::int64_t{0}),
                             pickle::add_shape(pickle(), variable.shape),
                             pickle::add_shape(pickle(), strides),
                             old.size() > kGradientArgument ? old[kGradientArgument] : pickle().add(false),
                             pickle().add(hooks)};
    if (type.storage.empty()) {
        given.push_back(global("torch", type.torch));
    }
    const std::span<Id> parts = pickle().children(call.holder);
    parts[call.function] =
        global("torch._utils", type.storage.empty() ? "_rebuild_tensor_v3" : "_rebuild_tensor_v2");
    parts[call.arguments] = pickle().add_tuple(std::move(given));
}

Id TorchBuilder::add_array(const Variable& variable, Id old, JobContext& job) {
    const std::string_view code = numpy::code_of(variable.dtype);
    if (code.empty()) {
        throw cannot_store_dtype(variable, {.title = "new NumPy array"});
    }
    array_bytes_ += variable.bytes();
    if (pickle().protocol < 3) {  // It stores bytes as UTF-8, where values of 128 and above take two bytes.
        ReadContext context(job);
        stream_values(variable, context, [this](std::string_view part) {
            array_bytes_ += static_cast<std::uint64_t>(std::ranges::count_if(
                part, [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; }));
        });
    }
    const Id array = pickle::add_array(pickle(), code, variable.shape,
                                       {.number = arrays_.size(), .length = variable.bytes()});
    arrays_.push_back(variable);
    // A loader's list of safe globals has the old spelling of NumPy's module.
    if (pickle().children(old)[Object::State] != kAbsent) {
        std::ranges::copy(pickle().children(old).first(Object::Keywords), pickle().children(array).begin());
    }
    return array;
}

bool TorchBuilder::replace_member(const std::string& name, const Variable& variable) {
    const Variable carried = as_copy_dtype(variable);
    return new_members_
        .emplace(name,
                 NewFile{.name = name, .bytes = carried.bytes(), .produce = values_of(carried, file_.order)})
        .second;
}

NewFile TorchBuilder::finish() && {
    edits_.require_distinct_keys();
    const StorageUses uses = storage_uses(pickle());
    std::vector<std::string> keys;
    std::ranges::copy(uses | std::views::keys, std::back_inserter(keys));
    std::ranges::sort(keys, natural_less);
    const FilePtr original = pickle().file;
    std::vector<NewFile> members = {pickle_member(std::move(pickle()), std::move(arrays_), array_bytes_)};
    for (const std::string& key : keys) {
        const auto old = file_.storages.find(key);
        if (old == file_.storages.end() && !new_storages_.contains(key)) {
            throw damaged(original->path(), fmt::format("the storage {} cannot be found", key));
        }
        NewFile storage =
            new_storages_.contains(key) ? new_storages_.at(key) : copy_of_blob({}, old->second, users_[key]);
        if (!std::ranges::includes(uses.at(key) | std::views::keys, old_uses_[key] | std::views::keys)) {
            storage = with_unused_bytes_zeroed(std::move(storage), uses.at(key));
            storage.copied.clear();
        }
        members.emplace_back(std::move(storage)).name = "data/" + key;
    }
    for (const ZipMember& member : file_.others) {
        if (const auto replaced = new_members_.find(member.name); replaced != new_members_.end()) {
            members.push_back(replaced->second);
        } else if (!describes_the_layout(member.name)) {
            members.push_back(copy_of_blob(member.name, member.data));
        }
    }
    if (file_.others.empty()) {
        members.push_back(NewFile::with_text("byteorder", "little"));
        members.push_back(NewFile::with_text("version", "3\n"));
    }
    for (NewFile& member : members) {
        member.name = file_.folder + "/" + member.name;
    }
    return zip_of(std::move(members), ZipFraming::kAlignment);
}

Arrangement arranged_like(const Variable& old, const Variable& variable) {
    const View* was = view_of(old);
    const View* values = view_of(variable);
    if (was == nullptr || values == nullptr || was->shape != values->shape) {
        return {.stored = variable, .strides = row_major_strides(variable.shape)};
    }
    std::vector<std::size_t> axes(variable.shape.size());
    std::iota(axes.begin(), axes.end(), std::size_t{0});
    if (std::ranges::count(was->strides, 0U) == 0) {
        std::ranges::stable_sort(axes, std::greater(),
                                 [was](std::size_t axis) { return was->strides[axis]; });
    }
    View turned = *values;
    for (std::size_t place = 0; place < axes.size(); ++place) {
        turned.shape[place] = values->shape[axes[place]];
        turned.strides[place] = values->strides[axes[place]];
    }
    Arrangement arrangement{.stored = variable, .strides = Index(axes.size())};
    for (std::size_t place = 0; const std::uint64_t stride : row_major_strides(turned.shape)) {
        arrangement.strides[axes[place++]] = stride;
    }
    arrangement.stored.shape = turned.shape;
    arrangement.stored.pieces = {
        {.box = Box::whole(turned.shape), .source = std::make_shared<ViewSource>(turned)}};
    return arrangement;
}

}  // namespace ckptscope::pytorch
