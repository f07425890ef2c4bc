#include "core/edit/resolve/stored_twice.h"

#include <re2/re2.h>

#include "core/model/checkpoint/tied_weights.h"
#include "core/model/source/variable_reader.h"

namespace ckptscope {

namespace {

/// Models tie their embeddings and their heads.
bool may_be_tied(const Variable& variable) {
    static const RE2 usual(
        R"((?i)emb|wte|shared|tok|head|out(?:put(?:_layer|_projection)?)?\.weight$|decoder\.weight$)",
        RE2::Latin1);
    return variable.shape.size() == 2 && variable.part == 0 && is_float_parameter(variable) &&
           !variable.table && RE2::PartialMatch(variable.name, usual);
}

bool are_readable_and_equal(const Variable& a, const Variable& b, JobContext& job) {
    try {
        return have_equal_values(a, b, Checksums::Ignore, job);
    } catch (const Error&) {
        return false;
    }
}

/// Two matrices of NaN are equal too, so the source must agree if it has both.
bool are_tied(const Variable& target, const Variable& other, const OpenRestoration& restoration,
              JobContext& job) {
    const auto in_source = [&restoration](const Variable& variable) {
        return std::ranges::find(restoration.source->variables, variable.name, [&](const Variable& each) {
            return renamed(restoration.renames, each.name);
        });
    };
    if (!are_readable_and_equal(target, other, job)) {
        return false;
    }
    const auto first = in_source(target);
    const auto second = in_source(other);
    const auto none = restoration.source->variables.end();
    return first != none && (second == none || are_readable_and_equal(*first, *second, job));
}

}  // namespace

OpenDraft with_equal_weights_tied(OpenDraft draft, JobContext& job) {
    const Checkpoint& base = *draft.base;
    if (draft.restorations.empty() || !base.format.has_state_dicts) {
        return draft;
    }
    const Ties known = ties_in(base);
    std::vector<const Variable*> open;
    for (std::size_t index = 0; index < base.variables.size(); ++index) {
        if (!known.contains(index) && may_be_tied(base.variables[index])) {
            open.push_back(&base.variables[index]);
        }
    }
    std::vector<std::vector<std::string>> found;
    for (const OpenRestoration& restoration : draft.restorations) {
        for (const Variable* target : std::vector(open)) {
            if (!restoration.targets.contains(target->name) || std::ranges::count(open, target) == 0) {
                continue;
            }
            std::vector<std::string> names = {target->name};
            std::erase_if(open, [&](const Variable* other) {
                const bool is_tied =
                    !restoration.targets.contains(other->name) && are_tied(*target, *other, restoration, job);
                if (is_tied) {
                    names.push_back(other->name);
                }
                return is_tied || other == target;
            });
            if (names.size() > 1) {
                found.push_back(std::move(names));
            }
        }
    }
    if (!found.empty()) {
        Checkpoint tied = base;
        std::ranges::move(found, std::back_inserter(tied.tied_apart));
        draft.base = std::make_shared<const Checkpoint>(std::move(tied));
    }
    return draft;
}

}  // namespace ckptscope
