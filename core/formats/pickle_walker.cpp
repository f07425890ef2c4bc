#include "core/formats/pickle_walker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace ckptscope {

void PickleWalker::visit(const Node& node) {
    constexpr std::uint64_t kBytesOfAVisit = 16;
    spend(node.scope.size() + node.key.size() + pickle_->children(node.id).size() + kBytesOfAVisit);
    if (add_leaf(node) || std::ranges::count(ancestors_, node.id) > 0) {
        return;
    }
    if (node.route.size() < limits::kObjectDepth) {
        ancestors_.push_back(node.id);
        enter(node);
        ancestors_.pop_back();
    } else if (!std::exchange(is_too_deep_, true)) {
        add_warning(*findings_, pickle_->file->path(),
                    fmt::format("values nested more than {} deep are not listed", limits::kObjectDepth));
    }
}

void PickleWalker::visit_items(const Node& parent) {
    const std::span<const pickle::Id> items = pickle_->children(parent.id);
    for (std::size_t index = 0; index < items.size(); ++index) {
        if (is_worth_a_visit(items[index])) {
            visit({.id = items[index],
                   .route = pickle::operator+(parent.route, index),
                   .scope = parent.scope,
                   .key = std::to_string(index)});
        }
    }
}

void PickleWalker::visit_entries(const Node& parent,
                                 const std::function<std::optional<std::string>(std::size_t)>& key_at) {
    const std::span<const pickle::Id> entries = pickle_->items(parent.id, pickle::Container::Kind::Dict);
    for (std::size_t index = 1; index < entries.size(); index += 2) {
        if (std::optional<std::string> key =
                is_worth_a_visit(entries[index]) ? key_at(index - 1) : std::nullopt) {
            visit({.id = entries[index],
                   .route = pickle::operator+(parent.route, index),
                   .scope = parent.scope,
                   .key = *std::move(key),
                   .is_keyed = true});
        }
    }
}

void PickleWalker::spend(std::uint64_t bytes) {
    job_->throw_if_cancelled();
    if (spent_ += bytes; spent_ > limits::kMetadataBytes) {
        throw unsupported(pickle_->file->path(), "the pickle holds more entries than can be listed");
    }
}

void PickleWalker::note_reached(pickle::Id id) {
    // A value that was added during the walk has only one parent.
    if (id < is_reached_.size()) {
        if (is_reached_[id]) {
            shared_.insert(id);
        }
        is_reached_[id] = true;
    }
}

}  // namespace ckptscope
