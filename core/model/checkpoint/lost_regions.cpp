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

/// The lost end of each run. In the `failed` files, that is the whole run.
std::vector<Loss> lost_runs(const Variable& variable, PieceId id, const std::set<std::string>& failed) {
    const Piece& piece = variable.pieces[id.piece];
    std::vector<Loss> losses;
    for (const ElementRun& run : element_runs(*piece.source, variable.dtype, piece.box.count())) {
        const bool has_failed = failed.contains(run.extent.file->path());
        const std::uint64_t kept = has_failed ? 0 : run.extent.present() / width_of(variable.dtype);
        if (kept == run.count || piece.box.rank() == 0) {
            continue;
        }
        const std::uint64_t kept_bytes = kept * width_of(variable.dtype);
        ElementRun lost{.extent = run.extent.part(kept_bytes, run.extent.length - kept_bytes),
                        .first = run.first + kept,
                        .count = run.count - kept};
        const Box rows = rows_around(piece.box, lost.first, lost.count);
        if (losses.empty() || losses.back().box.end(0) < rows.start[0]) {
            losses.push_back({.id = id, .box = rows});
        }
        Loss& loss = losses.back();
        loss.box.shape[0] = rows.end(0) - loss.box.start[0];
        loss.is_exact = loss.is_exact && !has_failed;
        loss.runs.push_back(std::move(lost));
    }
    return losses;
}

std::vector<Loss> losses_in(const Variable& variable, PieceId id, const CorruptPieces& corrupt) {
    const Piece& piece = variable.pieces[id.piece];
    if (const auto found = corrupt.find(id); found != corrupt.end()) {
        const std::set<std::string>& failed = found->second;
        std::vector<Loss> losses = failed.empty() ? std::vector<Loss>() : lost_runs(variable, id, failed);
        if (losses.empty()) {
            losses.push_back({.id = id, .box = piece.box, .is_exact = piece.source->extents().empty()});
        }
        return losses;
    }
    if (piece.box.count() == 0 || std::ranges::any_of(piece.copies(), is_stored)) {
        return {};
    }
    std::vector<Loss> losses = lost_runs(variable, id, {});
    if (losses.empty()) {
        losses.push_back(absent_part(variable, id));
    }
    return losses;
}

}  // namespace

std::uint64_t Loss::element_count() const {
    std::uint64_t total = runs.empty() ? box.count() : 0;
    for (const ElementRun& run : runs) {
        total += run.count;
    }
    return total;
}

std::vector<Loss> losses_of(const Checkpoint& checkpoint, std::size_t variable,
                            const CorruptPieces& corrupt) {
    const Variable& stored = checkpoint.variables.at(variable);
    std::vector<Loss> losses;
    for (PieceId id{.variable = variable}; id.piece < stored.pieces.size(); ++id.piece) {
        if (!stored.pieces[id.piece].is_padding) {
            std::ranges::move(losses_in(stored, id, corrupt), std::back_inserter(losses));
        }
    }
    return losses;
}

}  // namespace ckptscope
