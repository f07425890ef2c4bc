#include "core/edit/resolve/vocabulary_axes.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/edit/resolve/matching.h"
#include "core/edit/resolve/partitioning.h"
#include "core/edit/resolve/restoring.h"
#include "core/model/checkpoint/tied_weights.h"

namespace ckptscope {

namespace {

/// A variable of the base and its source, both with rows.
struct Counterparts {
    std::size_t index = 0;
    Variable target;
    Variable source;
    bool is_named = false;
    std::size_t axis = 0;

    WordRole role() const { return word_role_of(target); }
    std::pair<std::uint64_t, std::uint64_t> lengths() const {
        return {source.shape[axis], target.shape[axis]};
    }
    /// Whether the two differ at most in their length on this axis.
    bool agree_beside(std::size_t other) const {
        Shape shape = source.shape;
        shape[other] = target.shape[other];
        return shape == target.shape;
    }
};

/// A checkpoint does not record what its axes mean, so this goes by their lengths, and then by names.
class AxisFinder {
public:
    AxisFinder(const OpenDraft& draft, const OpenRestoration& restoration, RowInputs& inputs)
        : base_(draft.base.get()), restoration_(&restoration), inputs_(&inputs), ties_(ties_in(*base_)) {
        OpenDraft all{.base = draft.base, .restorations = {restoration}};
        for (const Variable& variable : base_->variables) {
            if (variable.role == Role::Weight) {
                all.restorations[0].targets.insert(variable.name);
            }
        }
        for (const Match& match : match_restorations(all)) {
            const Variable& target = base_->variables[match.target];
            if (!match.slot.empty() || !match.source || target.table || target.shape.empty() ||
                restoration.rows.unrelated.contains(target.name)) {
                continue;
            }
            const bool is_named = !inputs.moves || restoration.targets.contains(target.name);
            if (auto both = with_rows(target, restoration.source->variables[*match.source],
                                      is_named ? restoration.rows.width : std::nullopt)) {
                pairs_.push_back({match.target, std::move(both->first), std::move(both->second), is_named});
            }
        }
    }

    void find() {
        const std::optional<Counterparts> table = find_table();
        if (!table && inputs_->moves) {
            throw wrong_length();
        }
        if (!table) {
            return;
        }
        std::vector<Counterparts> sized = {*table};
        for (const Counterparts& pair : pairs_) {
            if (pair.index != table->index) {
                add_if_sized(pair, *table, sized);
            }
        }
        for (const Counterparts& pair : sized) {
            if (pair.index == table->index || (is_confirmed(pair) && pair.role() != WordRole::Unrelated) ||
                are_of_one_embedding(pair, *table)) {
                settle(pair);
            }
        }
        std::erase_if(sized, [this](const Counterparts& pair) {
            return inputs_->axes.contains(pair.target.name) || pair.role() == WordRole::Unrelated;
        });
        if (are_of_an_output_layer(sized, *table)) {
            std::ranges::for_each(sized, std::bind_front(&AxisFinder::follow, this));
            return;
        }
        for (const Counterparts& pair : sized) {
            inputs_->undecided.emplace(pair.target.name, pair.axis);
            if (pair.is_named && pair.role() == table->role() && !is_confirmed(*table)) {
                inputs_->undecided.merge(inputs_->axes);  // This could just as well be the table.
            }
        }
    }

private:
    bool is_confirmed(const Counterparts& pair) const {
        return inputs_->moves && pair.is_named && !restoration_->rows.unconfirmed.contains(pair.target.name);
    }

    /// PEFT saves an adapted embedding as `base_layer.weight` and `lora_embedding_A`.
    static bool are_of_one_embedding(const Counterparts& a, const Counterparts& b) {
        static const RE2 wrapped(R"((.*)\.(?:base_layer\.weight|lora_embedding_A(?:\.[^.]+)?))", RE2::Latin1);
        std::string of_a;
        std::string of_b;
        return RE2::FullMatch(a.target.name, wrapped, &of_a) &&
               RE2::FullMatch(b.target.name, wrapped, &of_b) && of_a == of_b;
    }

    bool fits(const Counterparts& pair) const {
        return inputs_->from->has_length(pair.lengths().first) &&
               inputs_->to->has_length(pair.lengths().second);
    }

    /// The named variable that most evidently has a row for each word.
    std::optional<Counterparts> find_table() const {
        const auto rank = [this](const Counterparts& pair) {
            return std::tuple(pair.role() != WordRole::Unrelated, is_confirmed(pair),
                              pair.role() == WordRole::Embedding,
                              pair.lengths().first != pair.lengths().second,
                              pair.lengths().second == inputs_->to->words.size(), pair.axis == 0);
        };
        std::optional<Counterparts> best;
        for (Counterparts pair : pairs_) {
            for (; pair.is_named && pair.axis < pair.target.shape.size(); ++pair.axis) {
                if (fits(pair) && (!best || rank(pair) > rank(*best))) {
                    best = pair;
                }
            }
        }
        return best;
    }

    void add_if_sized(Counterparts pair, const Counterparts& table, std::vector<Counterparts>& sized) const {
        const std::pair words(inputs_->from->words.size(), inputs_->to->words.size());
        std::vector<std::size_t> axes;
        for (; pair.axis < pair.target.shape.size(); ++pair.axis) {
            if ((pair.lengths() == table.lengths() || pair.lengths() == words) &&
                pair.agree_beside(pair.axis)) {
                axes.push_back(pair.axis);
            }
        }
        if (axes.empty()) {
            const bool may_hide_it = !base_->variables[pair.index].shape_is_known &&
                                     pair.source.count() % words.first == 0 &&
                                     pair.source.count() / words.first * words.second == pair.target.count();
            if (may_hide_it) {
                inputs_->undecided.emplace(pair.target.name, 0);
            }
            return;
        }
        // For a square matrix. TensorFlow and Paddle store a layer's outputs last, and PyTorch first.
        const bool has_outputs_last =
            pair.target.display_name().ends_with("kernel") || base_->format.framework.starts_with("Paddle");
        pair.axis = has_outputs_last && pair.role() != WordRole::Embedding ? axes.back() : axes.front();
        sized.push_back(std::move(pair));
    }

    /// A sampled softmax is often partitioned by div beside a table by mod, and the user has spoken only of
    /// the table.
    void follow(const Counterparts& pair) {
        if (!pair.is_named && pair.axis == 0 &&
            (is_partitioned_table(*base_, pair.target) ||
             is_partitioned_table(*restoration_->source, pair.source))) {
            inputs_->undecided.emplace(pair.target.name, pair.axis);
        } else {
            settle(pair);
        }
    }

    void settle(const Counterparts& pair) {
        inputs_->axes.emplace(pair.target.name, pair.axis);
        if (const auto tie = ties_.find(pair.index); tie != ties_.end()) {
            for (const std::size_t twin : *tie->second) {
                inputs_->axes.emplace(base_->variables[twin].name, pair.axis);
            }
        }
    }

    /// A hidden layer's width appears in two matrices, and a second table may have words of its own. An
    /// output layer has one matrix, and usually a bias or a telling name.
    static bool are_of_an_output_layer(const std::vector<Counterparts>& rest, const Counterparts& table) {
        const bool is_resized = table.lengths().first != table.lengths().second;
        std::map<WordRole, std::size_t> matrices;
        std::size_t biases = 0;
        for (const Counterparts& pair : rest) {
            static const RE2 bias(R"(bias|(^|[./_])b(_\d+)?$)", RE2::Latin1);
            if (pair.target.shape.size() > 1) {
                ++matrices[pair.role()];
            } else if (is_resized || RE2::PartialMatch(pair.target.display_name(), bias)) {
                ++biases;
            } else {
                return false;
            }
        }
        const bool may_be_one = biases > 0 || (is_resized && table.role() == WordRole::Embedding);
        return matrices[WordRole::Embedding] == 0 &&
               (matrices[WordRole::Unknown] == 0 ||
                (matrices[WordRole::Unknown] == 1 && matrices[WordRole::Output] == 0 && may_be_one));
    }

    Error wrong_length() const {
        const auto rank = [](const Counterparts& pair) {
            return std::tuple(pair.is_named, pair.role() == WordRole::Embedding, pair.target.count());
        };
        const auto table = std::ranges::max_element(pairs_, {}, rank);
        if (table == pairs_.end() || !table->is_named) {
            return bad_request_for(
                base_->path,
                fmt::format("none of the variables to restore has rows both here and in {}",
                            restoration_->source->name),
                "A keyed table needs no vocabulary." +
                    Hint(Remedy::Rename, "maps the source's names to the base's", "OLD=NEW"));
        }
        if (!table->target.shape_is_known) {
            return bad_request_for(base_->path, "its shape was not saved, so its rows are unknown",
                                   width_hint())
                .in_variable(table->target.name);
        }
        Counterparts pair = *table;
        pair.axis = pair.target.shape.size() == 2 && pair.target.shape[1] > pair.target.shape[0] &&
                            pair.role() != WordRole::Embedding
                        ? 1
                        : 0;
        const auto [old_rows, new_rows] = pair.lengths();
        const bool is_old = !inputs_->from->has_length(old_rows);
        const Vocabulary& vocabulary = is_old ? *inputs_->from : *inputs_->to;
        const auto blanks =
            static_cast<std::uint64_t>(std::ranges::count(vocabulary.words.all(), "", trimmed));
        return bad_request_for(
            vocabulary.path,
            fmt::format(
                "it has {}{}, and {} has {} in {}", count_of(vocabulary.words.size(), "word"),
                blanks > 0 && !vocabulary.states_ids ? ", counting " + count_of(blanks, "blank line") : "",
                pair.target.display_name(), count_of(is_old ? old_rows : new_rows, "row"),
                is_old ? restoration_->source->name : base_->name),
            inputs_->from->has_length(new_rows) && inputs_->to->has_length(old_rows)
                ? "The two files seem to be swapped."
                : "Each row needs a word, in its place. That includes the rows for padding and for unknown "
                  "words.");
    }

    const Checkpoint* base_;
    const OpenRestoration* restoration_;
    RowInputs* inputs_;
    Ties ties_;
    std::vector<Counterparts> pairs_;
};

/// A restore by position from the same save would give the variable's rows to other words, so it yields.
void claim(OpenDraft& draft, OpenRestoration& restoration, const std::string& name) {
    const auto yields = [&restoration](const OpenRestoration& other) {
        return &other == &restoration || other.rows.kind == RowChoice::Kind::NotFinite ||
               (other.rows.kind == RowChoice::Kind::All && other.source->path == restoration.source->path);
    };
    if (std::ranges::any_of(draft.restorations, [&](const OpenRestoration& other) {
            return other.targets.contains(name) && !yields(other);
        })) {
        return;
    }
    std::ranges::for_each(draft.restorations, [&name](OpenRestoration& other) { other.targets.erase(name); });
    restoration.targets.insert(name);
}

}  // namespace

OpenDraft with_vocabularies_followed(OpenDraft draft, std::vector<RowInputs>& inputs) {
    for (std::size_t number = 0; number < inputs.size(); ++number) {
        if (inputs[number].from && !draft.restorations[number].targets.empty()) {
            AxisFinder(draft, draft.restorations[number], inputs[number]).find();
        }
    }
    for (std::size_t number = 0; number < inputs.size(); ++number) {
        if (inputs[number].moves) {
            for (const auto& [name, axis] : inputs[number].axes) {
                claim(draft, draft.restorations[number], name);
            }
            for (const auto& [name, axis] : inputs[number].undecided) {
                claim(draft, draft.restorations[number], name);
            }
        }
    }
    return draft;
}

}  // namespace ckptscope
