#pragma once

#include <unordered_set>

#include "core/codec/pickle.h"

namespace ckptscope::pickle {

/// The path to a value: for each step from the root, an index into `Pickle::children`.
using Route = std::vector<std::uint32_t>;

Route operator+(Route route, std::size_t step);
std::span<const std::uint32_t> to_container(const Route& route);

/// Python 2 passes an OrderedDict its entries as a list of pairs. This sets them afterwards instead.
void modernise_ordered_dict(Pickle& pickle, Id id);
void modernise_ordered_dicts(Pickle& pickle);

/// Edits a pickle by route, copy-on-write: other routes to a shared value do not see the change.
class Edits {
public:
    /// `shared` has the values that more than one route leads to.
    Edits(Pickle pickle, std::unordered_set<Id> shared)
        : pickle_(std::move(pickle)), shared_(std::move(shared)) {}

    Pickle& pickle() { return pickle_; }
    const Pickle& pickle() const { return pickle_; }

    /// The route to the root's entries, if the root is a dict of any kind.
    std::optional<Route> root_dict() const;
    /// The slot that a route ends in. What is shared along the way is copied.
    Id& slot(std::span<const std::uint32_t> route);
    /// The container that a route ends in, copied first if it is shared.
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
