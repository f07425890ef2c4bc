#pragma once

#include <functional>
#include <map>

#include "core/codec/pickle_edits.h"

namespace ckptscope {

/// Walks a pickle depth first, within the limits and without following cycles. Each format's subclass decides
/// which values are tensors, and how to name the children of other values.
class PickleWalker {
public:
    /// A value, and how it was reached.
    struct Node {
        pickle::Id id = pickle::kAbsent;
        pickle::Route route;
        /// The part of its name before `key`.
        std::string scope;
        std::string key;
        /// Whether it is an entry of a dict.
        bool is_keyed = false;

        std::string name() const { return scope + key; }
    };

    /// `findings` gets a warning if something is nested too deep.
    PickleWalker(pickle::Pickle& pickle, Findings& findings, const JobContext& job)
        : pickle_(&pickle), findings_(&findings), job_(&job), is_reached_(pickle.values.size()) {}
    virtual ~PickleWalker() = default;

    void visit(const Node& node);
    /// The values that were passed to `note_reached` more than once.
    const std::unordered_set<pickle::Id>& shared() const { return shared_; }

protected:
    static constexpr std::uint64_t kBytesOfAVariable = 256;

    /// These name the children under `parent.scope`. `key_at` gets the index of an entry's key among the
    /// children of the dict, and returns nothing to skip the entry.
    void visit_items(const Node& parent);
    void visit_entries(const Node& parent,
                       const std::function<std::optional<std::string>(std::size_t)>& key_at);

    /// Throws once the budget is used up. Shared containers can give far more paths than there are values.
    void spend(std::uint64_t bytes);
    void note_reached(pickle::Id id);
    /// The number of values that have been entered and not left.
    std::size_t depth() const { return ancestors_.size(); }
    /// Appends `mark` and a number if the name is taken: {"a.b": x} and {"a": {"b": y}} both give "a.b".
    std::string unique_name(const std::string& name, char mark, const auto& taken) {
        std::string unique = name;
        while (taken.contains(unique)) {
            unique = name + mark + std::to_string(++repeats_[name] + 1);
        }
        return unique;
    }

    pickle::Pickle* pickle_;

private:
    /// Lists a tensor or a plain value. False for a value that has to be entered.
    virtual bool add_leaf(const Node& node) = 0;
    virtual void enter(const Node& node) = 0;
    /// False for a child that can be skipped without building its name.
    virtual bool is_worth_a_visit(pickle::Id /*id*/) const { return true; }

    Findings* findings_;
    const JobContext* job_;
    std::vector<bool> is_reached_;
    std::unordered_set<pickle::Id> shared_;
    std::vector<pickle::Id> ancestors_;
    std::map<std::string, std::size_t> repeats_;
    std::uint64_t spent_ = 0;
    bool is_too_deep_ = false;
};

}  // namespace ckptscope
