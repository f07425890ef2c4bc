#include "core/formats/rank_join.h"

#include <re2/re2.h>

#include <cerrno>
#include <ranges>

#include "core/model/source/plain_source.h"

namespace ckptscope {

bool is_file_of_a_later_rank(std::string_view path) {
    static const RE2 later(R"(rank_0*[1-9]\d*(?:_\d+)*(?:/[^/]+|\.pt|_mp_rank[^/]+)$)", RE2::Latin1);
    return RE2::PartialMatch(path, later);
}

FilePtr missing_rank_file(std::string path, std::string cause) {
    return unavailable_file({.file = std::move(path),
                             .cause = std::move(cause),
                             .hint = "In a job on several machines, each machine may have only its own "
                                     "ranks. Copy their files to one place.",
                             .error_number = ENOENT});
}

RankJoin::RankJoin(Variable whole) : whole_(std::move(whole)) {
    whole_.pieces.clear();
}

void RankJoin::add(const Box& box, const SourcePtr& source) {
    const auto is_sound = [](const Source& share) { return !share.extents().empty() && share.is_present(); };
    if (box.count() == 0 && whole_.count() > 0) {
        return;
    }
    const auto [entry, is_new] = pieces_.try_emplace(box.start, Piece{.box = box, .source = source});
    Piece& piece = entry->second;
    if (is_new || piece.box != box || !is_sound(*source)) {
        return;
    }
    if (piece.replicas.empty() && !is_sound(*piece.source)) {
        piece.source = source;
    } else {
        piece.replicas.push_back(source);
    }
}

void RankJoin::reject(Finding why) {
    why.variable = whole_.name;
    obstacle_ = obstacle_.value_or(std::move(why));
}

bool RankJoin::do_replicas_differ(ReadContext& context) const {
    return is_numeric(whole_.dtype) &&
           std::ranges::any_of(pieces_ | std::views::values, [&](const Piece& piece) {
               const auto sample = [&](const SourcePtr& copy) {
                   return sample_of(whole_.dtype, piece.box, *copy, context);
               };
               return std::ranges::any_of(piece.replicas, [&](const SourcePtr& replica) {
                   return sample(replica) != sample(piece.source);
               });
           });
}

Variable RankJoin::finish(Findings& findings) && {
    if (obstacle_) {
        findings.push_back(*obstacle_);
        whole_.pieces = {{.box = Box::whole(whole_.shape), .source = lost_source(*obstacle_)}};
    } else {
        std::ranges::move(pieces_ | std::views::values, std::back_inserter(whole_.pieces));
    }
    return std::move(whole_);
}

std::string sample_of(DType dtype, const Box& box, const Source& source, ReadContext& context) {
    constexpr std::uint64_t kElements = 32;
    const std::uint64_t count = std::min(box.count(), kElements);
    const std::uint64_t last = box.count() - count;
    Values values(dtype, 3 * count);
    const std::unique_ptr<ElementReader> reader = source.open(context);
    for (std::size_t index = 0; index < 3; ++index) {
        reader->read(last * index / 2, count, values, index * count);
    }
    return std::string(chars_of(values.bytes()));
}

}  // namespace ckptscope
