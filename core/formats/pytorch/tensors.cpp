#include "core/formats/pytorch/tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/codec/pickle_numpy.h"
#include "core/formats/view_source.h"

namespace ckptscope::pytorch {
namespace {

using pickle::Id;
using pickle::kAbsent;
using pickle::Object;
using pickle::Pickle;
using pickle::operator+;
using Kind = pickle::Container::Kind;

/// The place of the dtype among the arguments of `_rebuild_tensor_v3`.
constexpr std::size_t kDtypeArgument = 6;

bool has_flag(const Pickle& pickle, Id flags, std::string_view name) {
    const auto* flag = pickle.as<bool>(pickle.find(flags, name));
    return flag != nullptr && *flag;
}

SourcePtr bytes_source(const Blob& blob) {
    return std::make_shared<ViewSource>(View{.blob = blob, .shape = {blob.bytes.length}, .strides = {1}});
}

}  // namespace

std::optional<TensorCall> TensorCall::at(const Pickle& pickle, Id id, pickle::Route route) {
    constexpr int kMostWrappers = 4;
    TensorCall call{.holder = id, .route = std::move(route)};
    for (int depth = 0; depth < kMostWrappers && call.holder != kAbsent; ++depth) {
        if (call.arguments == Object::Arguments && pickle.as<Object>(call.holder) == nullptr) {
            break;
        }
        const std::string name = call.name(pickle);
        const std::span<const Id> given = call.given(pickle);
        if (name.starts_with("_rebuild_parameter") && !given.empty()) {
            call = {.holder = given[0], .route = call.route + call.arguments + 0};
        } else if (name.starts_with("_rebuild_from_type") && given.size() >= 3) {
            call = {.holder = pickle.children(call.holder)[call.arguments],
                    .route = call.route + call.arguments,
                    .function = 0,
                    .arguments = 2};
        } else {
            return name.starts_with("_rebuild_") ? std::optional(std::move(call)) : std::nullopt;
        }
    }
    return std::nullopt;
}

std::string TensorCall::name(const Pickle& pickle) const {
    const auto* global = pickle.as<pickle::Global>(pickle.children(holder)[function]);
    return global != nullptr && global->module.starts_with("torch.") ? global->name : "";
}

std::span<const Id> TensorCall::given(const Pickle& pickle) const {
    return pickle.items(pickle.children(holder)[arguments], Kind::Tuple);
}

std::optional<StorageId> TensorCall::storage(const Pickle& pickle) const {
    return given(pickle).empty() ? std::nullopt : StorageId::at(pickle, given(pickle)[0]);
}

std::optional<Shape> size_at(const Pickle& pickle, Id id) {
    const bool is_size = pickle.callee(id) == "torch.Size" && pickle.arguments(id).size() == 1;
    return pickle::shape_at(pickle, is_size ? pickle.arguments(id)[0] : id);
}

const TensorType* type_at(const Pickle& pickle, Id id) {
    const auto* global = pickle.as<pickle::Global>(id);
    return global != nullptr ? TensorType::named(&TensorType::torch, global->name) : nullptr;
}

/// Its shape is the first among its arguments, or among a sparse tensor's parts.
Variable TensorReader::read_opaque(const TensorCall& call) const {
    const Pickle& pickle = file_->pickle;
    const std::span<const Id> given = call.given(pickle);
    const bool is_sparse = call.name(pickle) == "_rebuild_sparse_tensor" && given.size() > 1;
    std::optional<Shape> shape;
    Blob values{.bytes = {.file = pickle.file}};
    for (const Id id : is_sparse ? pickle.items(given[1], Kind::Tuple) : given) {
        shape = shape ? shape : size_at(pickle, id);
        const std::optional<TensorCall> part = TensorCall::at(pickle, id, {});
        const std::optional<StorageId> storage = part ? part->storage(pickle) : StorageId::at(pickle, id);
        if (storage && file_->storages.contains(storage->key)) {
            values = file_->storages.at(storage->key);
        }
    }
    return variable_over(bytes_source(values), DType::Opaque,
                         shape && is_possible(*shape) ? *shape : Shape());
}

Variable TensorReader::read(const TensorCall& call) {
    const Pickle& pickle = file_->pickle;
    const std::string name = call.name(pickle);
    if (!name.starts_with("_rebuild_tensor") && name != "_rebuild_qtensor") {
        return read_opaque(call);
    }
    const std::span<const Id> given = call.given(pickle);
    const std::optional<StorageId> storage = call.storage(pickle);
    if (!storage || given.size() < 4 || !pickle.count(given[1]) || !size_at(pickle, given[2]) ||
        !size_at(pickle, given[3])) {
        throw damaged(pickle.file->path(), "the pickle does not say where its values are");
    }
    const auto blob = file_->storages.find(storage->key);
    if (blob == file_->storages.end()) {
        throw damaged(pickle.file->path(), fmt::format("its storage, {}, is not to be found", storage->key));
    }
    const TensorType* type = name.ends_with("_v3") && given.size() > kDtypeArgument
                                 ? type_at(pickle, given[kDtypeArgument])
                                 : storage->type;
    if (type == nullptr) {
        return read_opaque(call);
    }
    View view{.blob = blob->second,
              .dtype = type->carrier(),
              .offset = *pickle.count(given[1]),
              .shape = *size_at(pickle, given[2]),
              .strides = *size_at(pickle, given[3]),
              .order = file_->order,
              .is_conjugated = has_flag(pickle, given.back(), "conj"),
              .is_negated = has_flag(pickle, given.back(), "neg")};
    if (!view.fits() || storage->bytes() != view.blob.bytes.length) {
        throw damaged(pickle.file->path(), "its shape does not agree with the length of its storage");
    }
    Variable variable = type->variable(view.shape);
    SourcePtr& source =
        sources_[fmt::format("{} {} {} {} {} {} {}", type->torch, view.offset, view.shape, view.strides,
                             view.is_conjugated, view.is_negated, storage->key)];
    source = source ? source : std::make_shared<ViewSource>(std::move(view));
    variable.pieces = {{.box = Box::whole(variable.shape), .source = source}};
    return variable;
}

}  // namespace ckptscope::pytorch
