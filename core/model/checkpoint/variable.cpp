#include "core/model/checkpoint/variable.h"

#include <fmt/format.h>

#include <array>

#include "core/base/text.h"
#include "core/model/tensor/grid.h"

namespace ckptscope {

std::vector<const Source*> Piece::copies() const {
    std::vector<const Source*> all = {source.get()};
    for (const SourcePtr& replica : replicas) {
        all.push_back(replica.get());
    }
    return all;
}

std::uint64_t Variable::bytes() const {
    if (is_numeric(dtype) && encoding() == nullptr) {
        return count() * width_of(dtype);
    }
    std::uint64_t stored = 0;
    for (const Piece& piece : pieces) {
        for (const Extent& extent : piece.source->extents()) {
            stored += extent.length;
        }
    }
    return stored;
}

std::string_view Variable::stored_type() const {
    return encoding() != nullptr ? encoding()->name : name_of(dtype);
}

double Variable::bits_per_weight() const {
    return 8 * static_cast<double>(bytes()) / static_cast<double>(std::max<std::uint64_t>(count(), 1));
}

std::size_t Variable::slice_count() const {
    std::size_t slices = 0;
    for (const Piece& piece : pieces) {
        slices += piece.source->slice_count();
    }
    return slices;
}

bool is_parameter(const Variable& variable) {
    constexpr std::array<std::string_view, 13> kBufferEndings = {"running_mean",
                                                                 "running_var",
                                                                 "num_batches_tracked",
                                                                 "moving_mean",
                                                                 "moving_variance",
                                                                 "._mean",
                                                                 "._variance",
                                                                 "inv_freq",
                                                                 "position_ids",
                                                                 "masked_bias",
                                                                 "._u",
                                                                 "._v",
                                                                 ".weight_u"};
    const std::string_view name = variable.display_name();
    return variable.role == Role::Weight && variable.counts_as_parameters && is_numeric(variable.dtype) &&
           variable.dtype != DType::Bool &&
           std::ranges::none_of(kBufferEndings,
                                [name](std::string_view ending) { return name.ends_with(ending); });
}

const Shape* grid_cell_of(const Variable& variable) {
    if (variable.pieces.size() < 2 || variable.pieces[0].box.count() == 0) {
        return nullptr;
    }
    const Shape& cell = variable.pieces[0].box.shape;
    return Grid(variable.shape, cell).size() == variable.pieces.size() ? &cell : nullptr;
}

std::vector<const Piece*> pieces_overlapping(const Variable& variable, const Box& box) {
    std::vector<const Piece*> found;
    if (const Shape* cell = grid_cell_of(variable)) {
        const Grid grid(variable.shape, *cell);
        std::uint64_t covered = 0;
        for (const std::uint64_t number : grid.cells_overlapping(box)) {
            const Piece& piece = variable.pieces[number];
            if (const std::optional<Box> part = intersection(piece.box, box)) {
                found.push_back(&piece);
                covered += part->count();
            }
        }
        // Pieces never overlap, so if these cover the box, no other piece touches it.
        if (covered == box.count()) {
            return found;
        }
        found.clear();
    }
    for (const Piece& piece : variable.pieces) {
        if (piece.box.overlaps(box)) {
            found.push_back(&piece);
        }
    }
    return found;
}

Variable reshaped(const Variable& variable, const Shape& shape) {
    if (!is_possible(shape) || element_count(shape) != variable.count()) {
        throw bad_request(fmt::format("its {} do not fit the shape {}", count_of(variable.count(), "value"),
                                      shape_text(shape)))
            .in_variable(variable.name);
    }
    if (variable.pieces.size() != 1 || variable.pieces.front().box.shape != variable.shape) {
        throw bad_request("it is stored in slices, which fix its shape").in_variable(variable.name);
    }
    Variable view = variable;
    view.shape = shape;
    view.pieces.front().box = Box::whole(shape);
    return view;
}

}  // namespace ckptscope
