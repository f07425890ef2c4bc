#include "core/formats/pytorch/fsdp/dtensor.h"

#include <fmt/format.h>

namespace ckptscope::pytorch::fsdp {

namespace {

Error cannot_join(const RankFile& file, const std::string& what) {
    return unsupported(file.path(), fmt::format("it has {}, which ckptscope does not join", what),
                       "Each rank's file opens by itself.");
}

/// The product of a size that may be a tuple of sizes.
std::uint64_t size_of_axis(const RankFile& file, Id id) {
    const std::optional<Shape> sizes = size_at(file.pickle(), id);
    return sizes && is_possible(*sizes) ? element_count(*sizes) : file.count(id).value_or(0);
}

/// Older releases store the ranks as a tensor of the mesh's shape, and newer ones a layout.
Shape mesh_shape(RankFile& file, Id mesh) {
    if (const std::optional<Variable> ranks = file.tensor(file.at(mesh, {"mesh"}))) {
        return ranks->shape;
    }
    Shape shape;
    for (const Id axis : file.items(file.at(mesh, {"_layout", "axes"}))) {
        shape.push_back(size_of_axis(file, file.at(axis, {"shape"})));
    }
    for (const Id size :
         shape.empty() ? file.items(file.at(mesh, {"_layout", "shape"})) : std::span<const Id>()) {
        shape.push_back(size_of_axis(file, size));
    }
    return shape;
}

std::optional<std::size_t> cut_of(const RankFile& file, Id placement, std::size_t rank) {
    const std::string type = file.pickle().callee(placement);
    if (type.ends_with(".Replicate")) {
        return std::nullopt;
    }
    if (!type.ends_with(".Shard")) {
        throw cannot_join(file, "a DTensor with the placement " + type.substr(type.rfind('.') + 1));
    }
    const std::optional<std::uint64_t> axis = file.count(file.at(placement, {"dim"}));
    return axis && *axis < rank
               ? *axis
               : throw damaged(file.path(), "a DTensor is cut along an axis that it does not have");
}

}  // namespace

Box Sharding::box_of(const Shape& whole, const Index& coordinates) const {
    Box box = Box::whole(whole);
    for (std::size_t index = 0; index < cuts.size(); ++index) {
        if (const std::optional<std::size_t> axis = cuts[index]) {
            const std::uint64_t share = (box.shape[*axis] + mesh[index] - 1) / mesh[index];
            const std::uint64_t first = std::min(coordinates[index] * share, box.shape[*axis]);
            box.start[*axis] += first;
            box.shape[*axis] = std::min(share, box.shape[*axis] - first);
        }
    }
    return box;
}

std::optional<LocalTensor> LocalTensor::at(RankFile& file, Id id) {
    const Pickle& pickle = file.pickle();
    const std::optional<TensorCall> call = TensorCall::at(pickle, id, {});
    if (!call || call->name(pickle) != "_rebuild_wrapper_subclass") {
        const std::optional<Variable> plain = file.tensor(id);
        return plain ? std::optional(LocalTensor{
                           .local = *plain, .whole = plain->shape, .box = Box::whole(plain->shape)})
                     : std::nullopt;
    }
    // The wrapper's arguments are a function, the class, the function's arguments and the state.
    const std::span<const Id> wrapper = file.items(call->holder);
    const std::span<const Id> given = call->given(pickle);
    const auto* type = pickle.as<pickle::Global>(given.empty() ? kAbsent : given[0]);
    if (type == nullptr || type->name != "DTensor" || wrapper.size() < 4 || given.size() < 3) {
        throw cannot_join(file, "a " + (type != nullptr ? type->name : "subclass of tensors"));
    }
    const Id state = file.items(wrapper[3]).empty() ? wrapper[3] : file.items(wrapper[3]).back();
    const Id mesh = file.at(state, {"_spec", "mesh"});
    const std::optional<Shape> whole = size_at(pickle, given[2]);
    std::optional<Variable> local = file.tensor(file.at(state, {"_local_tensor"}));
    Sharding sharding{.mesh = mesh_shape(file, mesh)};
    for (const Id placement : file.items(file.at(state, {"_spec", "placements"}))) {
        sharding.cuts.push_back(cut_of(file, placement, whole.value_or(Shape()).size()));
    }
    Index coordinates;
    for (const Id coordinate : file.items(file.at(mesh, {"_coordinate_on_dim"}))) {
        coordinates.push_back(file.count(coordinate).value_or(UINT64_MAX));
    }
    if (!whole || !is_possible(*whole) || !local || !is_possible(sharding.mesh) ||
        sharding.cuts.size() != sharding.mesh.size() ||
        !std::ranges::equal(coordinates, sharding.mesh, std::less())) {
        throw cannot_join(file, "a DTensor whose mesh is stored in an unknown way");
    }
    const Box box = sharding.box_of(*whole, coordinates);
    if (local->shape != box.shape && (box.count() > 0 || local->count() > 0)) {
        throw damaged(file.path(), fmt::format("a DTensor's local shape is {}, and its placement gives {}",
                                               shape_text(local->shape), shape_text(box.shape)));
    }
    return LocalTensor{.local = *std::move(local),
                       .whole = *whole,
                       .box = box,
                       .place_in_mesh = Box::whole(sharding.mesh).position_of(coordinates),
                       .sharding = std::make_shared<const Sharding>(std::move(sharding))};
}

}  // namespace ckptscope::pytorch::fsdp
