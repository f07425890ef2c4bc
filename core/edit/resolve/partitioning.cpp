#include "core/edit/resolve/partitioning.h"

#include <fmt/format.h>

#include "core/base/text.h"

namespace ckptscope {
namespace {

Box box_of_part(const Shape& shape, const PartitionStrategy& dealing, std::uint64_t part) {
    Box box = Box::whole(shape);
    box.start[0] = dealing.first_row_of(part);
    box.shape[0] = dealing.first_row_of(part + 1) - box.start[0];
    return box;
}

bool is_cut_as(const Variable& table, const PartitionStrategy& dealing) {
    std::uint64_t part = 0;
    return table.pieces.size() == dealing.parts && std::ranges::all_of(table.pieces, [&](const Piece& piece) {
               return piece.box == box_of_part(table.shape, dealing, part++);
           });
}

}  // namespace

PartitionStrategy partition_strategy_of(const Variable& table, std::optional<Ids> ids) {
    if (table.shape.empty() || ids != Ids::Mod || table.pieces.size() <= 1) {
        return {.rows = table.shape.empty() ? 1 : table.shape[0]};
    }
    const PartitionStrategy dealing{.rows = table.shape[0], .parts = table.pieces.size()};
    if (!is_cut_as(table, dealing)) {
        throw bad_request(fmt::format("its {} are not the even parts of a table that is partitioned by mod",
                                      count_of(table.pieces.size(), "slice")),
                          Hint(Remedy::IdsByDiv, "takes its rows in order"))
            .in_variable(table.name);
    }
    return dealing;
}

void repartition(ResolvedEdit::Item& item, std::uint64_t parts, std::optional<Ids> ids) {
    Variable& table = item.variable;
    const auto refusal = [&table](std::string cause, Hint hint = {}) {
        return bad_request(std::move(cause), std::move(hint)).in_variable(table.name);
    };
    if (table.shape.empty() || table.dtype == DType::Opaque) {
        throw refusal(table.shape.empty() ? "a scalar cannot be partitioned"
                                          : "opaque values cannot be partitioned");
    }
    if (parts == 0 || parts > std::max<std::uint64_t>(table.shape[0], 1)) {
        throw refusal(fmt::format("its {} cannot be cut into {}", count_of(table.shape[0], "row"),
                                  count_of(parts, "part")));
    }
    const PartitionStrategy cut{.rows = table.shape[0], .parts = parts};
    if (is_cut_as(table, cut)) {
        return;
    }
    if (!ids && parts != table.pieces.size()) {
        throw refusal(fmt::format("going from {} to {} may change which id each row belongs to",
                                  count_of(table.pieces.size(), "part"), grouped(parts)),
                      ids_hint());
    }
    const auto transfer = std::make_shared<const Transfer>(
        Transfer{.from = table,
                 .from_strategy = partition_strategy_of(table, ids),
                 .shape = table.shape,
                 .dealing = ids == Ids::Mod ? cut : PartitionStrategy{.rows = cut.rows}});
    const std::vector<ResolvedEdit::ShardPosition> places = std::exchange(item.places, {});
    table.pieces.clear();
    for (std::uint64_t part = 0; part < parts; ++part) {
        const Box box = box_of_part(table.shape, cut, part);
        table.pieces.push_back({.box = box, .source = transfer_source(transfer, box)});
        item.places.push_back(places[part % places.size()]);
    }
    item.stored = nullptr;
    item.is_reordered = ids == Ids::Mod;
}

}  // namespace ckptscope
