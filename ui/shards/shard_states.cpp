#include "ui/shards/shard_states.h"

#include <algorithm>

#include "core/model/checkpoint/lost_regions.h"
#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

void add_by_shard(ShardStates::ExtentsByShard& all, const Document& document,
                  const std::vector<Extent>& extents) {
    for (const Extent& extent : extents) {
        if (const auto shard = document.shard_of.find(extent.file.get()); shard != document.shard_of.end()) {
            all[shard->second].push_back(extent);
        }
    }
}

void sort_by_offset(ShardStates::ExtentsByShard& all) {
    for (auto& [shard, extents] : all) {
        std::ranges::sort(extents, {}, &Extent::offset);
    }
}

/// A corrupt piece may lie in a thousand files. Only those that failed a checksum or are `blamed` by an error
/// count, unless there is none.
std::vector<Extent> suspect_extents(const Piece& piece, const std::set<std::string>& failed,
                                    const std::set<const File*>& blamed) {
    std::vector<Extent> suspects;
    for (const Source* copy : piece.copies()) {
        for (Extent& extent : copy->extents()) {
            if (failed.contains(extent.file->path())) {
                suspects.push_back(std::move(extent));
            }
        }
    }
    for (const Source* copy : suspects.empty() ? piece.copies() : std::vector<const Source*>()) {
        std::ranges::copy_if(copy->extents(), std::back_inserter(suspects),
                             [&blamed](const Extent& extent) { return blamed.contains(extent.file.get()); });
    }
    return suspects.empty() ? piece.source->extents() : suspects;
}

ShardStates::Trouble trouble_in(const Shard& shard) {
    switch (shard.state()) {
        case Shard::State::Missing: return ShardStates::Trouble::Missing;
        case Shard::State::Unreadable: return ShardStates::Trouble::Unreadable;
        case Shard::State::Truncated: return ShardStates::Trouble::Truncated;
        case Shard::State::Whole: break;
    }
    return ShardStates::Trouble::None;
}

}  // namespace

ShardStates::ShardStates(Session& session, QObject* parent) : QObject(parent), session_(&session) {
    connect(&session, &Session::document_changed, this, [this] {
        troubles_.clear();
        corrupt_.clear();
        selected_.clear();
    });
    connect(&session, &Session::health_changed, this, &ShardStates::take_health);
    connect(&session, &Session::selection_changed, this, &ShardStates::take_selection);
}

ShardStates::Trouble ShardStates::trouble(std::size_t shard) const {
    const auto found = troubles_.find(shard);
    return found != troubles_.end() ? found->second : Trouble::None;
}

QString ShardStates::reason(std::size_t shard) const {
    const auto found = reasons_.find(shard);
    return found != reasons_.end() ? found->second : QString();
}

std::span<const Extent> ShardStates::corrupt(std::size_t shard) const {
    const auto found = corrupt_.find(shard);
    return found != corrupt_.end() ? std::span(found->second) : std::span<const Extent>();
}

bool ShardStates::is_corrupt(std::size_t shard, const Placement& placement) const {
    if (placement.kind == Placement::Kind::WorkingCopy ||
        !session_->health().corrupt_pieces.contains(placement.id)) {
        return false;
    }
    return locating_.is_busy() ||
           std::ranges::binary_search(corrupt(shard), placement.extent.offset, {}, &Extent::offset);
}

void ShardStates::take_health() {
    locating_.drop();
    troubles_.clear();
    reasons_.clear();
    corrupt_.clear();
    const DocumentPtr& document = session_->document();
    std::unordered_map<std::string_view, const Finding*> errors;
    for (const Finding& finding : session_->health().findings) {
        if (finding.is_error()) {
            errors.try_emplace(finding.file, &finding);
        }
    }
    std::set<const File*> blamed;
    for (std::size_t index = 0; document && index < document->layout.shards.size(); ++index) {
        const Shard& shard = document->layout.shards[index];
        if (const Trouble trouble = trouble_in(shard); trouble != Trouble::None) {
            troubles_[index] = trouble;
            reasons_[index] = shard.is_present()
                                  ? qformat("the file ends at %1", byte_text(shard.file->size()))
                                  : qstr(shard.file->fault()->cause);
        } else if (const auto error = errors.find(shard.file->path()); error != errors.end()) {
            troubles_[index] = Trouble::Damaged;
            reasons_[index] = qstr(error->second->cause);
            blamed.insert(shard.file.get());
        }
    }
    if (!session_->health().corrupt_pieces.empty()) {
        locating_.start(
            "Finding the damaged files",
            [document, blamed, pieces = session_->health().corrupt_pieces](JobContext& job) {
                ExtentsByShard corrupt;
                job.expect(pieces.size());
                for (const auto& [id, failed] : pieces) {
                    add_by_shard(corrupt, *document,
                                 suspect_extents(document->checkpoint.piece(id), failed, blamed));
                    job.advance(1);
                }
                sort_by_offset(corrupt);
                return corrupt;
            },
            [this](ExtentsByShard corrupt) { take_corrupt(std::move(corrupt)); }, session_->reporter());
    }
    Q_EMIT troubles_changed();
}

void ShardStates::take_corrupt(ExtentsByShard corrupt) {
    corrupt_ = std::move(corrupt);
    for (const auto& [shard, extents] : corrupt_) {
        troubles_.try_emplace(shard, Trouble::Damaged);
    }
    Q_EMIT troubles_changed();
}

void ShardStates::take_selection() {
    selected_.clear();
    if (const std::optional<std::size_t> index = session_->selected()) {
        const Document& document = *session_->document();
        const Variable& variable = document.variable(*index);
        for (const Piece& piece : variable.pieces) {
            for (const Source* copy : piece.copies()) {
                add_by_shard(selected_, document, copy->extents());
            }
        }
        for (const Variable& copy : variable.working_copies) {
            add_by_shard(selected_, document, copy.pieces.at(0).source->extents());
        }
        sort_by_offset(selected_);
    }
    Q_EMIT selection_changed();
}

}  // namespace ckptscope::ui
