#include "core/model/checkpoint/lost_regions.h"

#include <algorithm>

namespace ckptscope {
namespace {

bool is_stored(const Source* source) {
    return !source->extents().empty() && source->is_present();
}

Loss absent_part(const Variable& variable, PieceId id) {
    const Piece& piece = variable.pieces[id.piece];
    const std::vector<Extent> extents = piece.source->extents();
    Loss loss{.id = id, .box = piece.box};
    if (std::ranges::none_of(extents, &Extent::present)) {
        return loss;
    }
    const bool is_row_after_row = extents.size() == 1 && piece.box.rank() > 0 &&
                                  extents[0].length == piece.box.count() * width_of(variable.dtype);
    if (!is_row_after_row) {
        loss.is_exact = false;
        return loss;
    }
    const std::uint64_t whole_rows = extents[0].present() / (extents[0].length / piece.box.shape[0]);
    loss.box.start[0] += whole_rows;
    loss.box.shape[0] -= whole_rows;
    return loss;
}

}  // namespace

std::vector<Loss> losses_of(const Checkpoint& checkpoint, std::size_t variable,
                            const std::set<PieceId>& corrupt) {
    const Variable& stored = checkpoint.variables.at(variable);
    std::vector<Loss> losses;
    for (PieceId id{.variable = variable}; id.piece < stored.pieces.size(); ++id.piece) {
        const Piece& piece = stored.pieces[id.piece];
        if (corrupt.contains(id)) {
            losses.push_back({.id = id, .box = piece.box, .is_exact = piece.source->extents().empty()});
        } else if (piece.box.count() > 0 && std::ranges::none_of(piece.copies(), is_stored)) {
            losses.push_back(absent_part(stored, id));
        }
    }
    return losses;
}

}  // namespace ckptscope
