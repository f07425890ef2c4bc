#pragma once

#include <unordered_set>

#include "core/codec/pickle.h"

namespace ckptscope::pickle {

/// The way to a value: for each step from the root, an index into `Pickle::children`.
using Route = std::vector<std::uint32_t>;

Route operator+(Route route, std::size_t step);
std::span<const std::uint32_t> to_container(const Route& route);

/// Python 2 gives an OrderedDict its entries as a list of pairs. Setting them afterwards means the same.
void modernise_ordered_dict(Pickle& pickle, Id id);
void modernise_ordered_dicts(Pickle& pickle);

/// Changes a pickle along routes, so that no other route to a shared value sees the change.
class Edits {
public:
    /// `shared` has the values that more than one route leads to.
    Edits(Pickle pickle, std::unordered_set<Id> shared)
        : pickle_(std::move(pickle)), shared_(std::move(shared)) {}

    Pickle& pickle() { return pickle_; }
    const Pickle& pickle() const { return pickle_; }

    /// To the root's entries, if it is a dict of any kind.
    std::optional<Route> root_dict() const;
    /// The slot that a route ends in. What is shared along the way is copied.
    Id& slot(std::span<const std::uint32_t> route);
    /// The container that a route ends in, made this route's own.
    Id own(std::span<const std::uint32_t> route);
    void erase(const Route& route);
    void set_key(const Route& route, const std::string& key);
    void put(Id dict, const std::string& key, Id value);
    /// Throws if an edit has given a dict one key twice.
    void require_distinct_keys() const;

private:
    void unshare(Id& id);

    Pickle pickle_;
    std::unordered_set<Id> shared_;
    std::unordered_set<Id> rekeyed_;
};

}  // namespace ckptscope::pickle
