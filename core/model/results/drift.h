#pragma once

#include <map>

#include "core/model/results/comparison.h"

namespace ckptscope {

/// What a save's optimizers store as plain numbers.
struct OptimizerValues {
    /// The highest step count of each, by its scope.
    std::map<std::string, double> steps;
    /// The highest learning rate, before any schedule is applied if that is stored too. 0 if unknown.
    double learning_rate = 0;
};

/// How each variable of a run, or keyed table, moved from one complete save to the next.
struct Drift {
    /// One variable in one save.
    struct Cell {
        enum class State : std::uint8_t {
            Absent,
            Unreadable,
            /// There is nothing earlier of its shape to compare it with.
            First,
            Same,
            Changed,
        };

        /// The relative L2 change since the last save in which it was read, which is `distance` saves
        /// earlier.
        double change = kUndefined;
        /// See `Difference`.
        double l2 = kUndefined;
        double orthogonal_l2 = kUndefined;
        double norm = kUndefined;
        /// Not counting the values of a mask.
        std::uint64_t not_finite = 0;
        std::uint32_t distance = 0;
        State state = State::Absent;
        bool is_huge = false;
        /// False where only its stored bytes could be compared, so that a NaN would go unseen.
        bool is_decoded = true;

        bool is_read() const { return state >= State::First; }
    };

    struct Track {
        std::string name;
        std::string display_name;
        bool is_named_by_position = false;
        Role role = Role::Weight;
        // As in the first save that has it.
        DType dtype = DType::Opaque;
        std::uint64_t count = 0;
        /// A trainable float weight.
        bool is_parameter = false;
        /// It has two axes or more, or its shape is unknown.
        bool is_matrix = false;
        bool is_step_counter = false;
        /// The name of the slot that holds its second moment. Empty if it has none.
        std::string second_moment;
        /// One cell for each save read so far.
        std::vector<Cell> cells;
        /// For a keyed table, by the column of each save in which it was compared.
        std::map<std::size_t, KeyChanges> keys;
        /// For a stack of matrices, likewise.
        std::map<std::size_t, std::vector<SliceChange>> slices;

        /// See `Variable::readable_name`.
        const std::string& readable_name() const { return is_named_by_position ? display_name : name; }
        /// It is in two saves at least, and no element differs between any two.
        bool is_frozen() const;
        std::optional<std::size_t> first_not_finite() const;
        /// It was read in an earlier save too, and yet could not be compared.
        bool is_reshaped_in(std::size_t column) const;
    };

    /// One save, over all its variables.
    struct Column {
        std::string save;
        bool can_resume = true;
        /// It belongs to another model, fold or fit than the first save with NaN or Inf, so it is no rollback
        /// target.
        bool is_of_another_training = false;
        bool has_not_finite = false;
        /// Why the save, or some of its variables, could not be read.
        Findings failures;
        OptimizerValues optimizer;
    };

    std::vector<Column> columns;
    /// Sorted bytewise by name.
    std::vector<Track> tracks;
    /// False while later saves are still to come.
    bool is_complete = false;

    /// False if a save, or a variable of one, could not be read.
    bool is_all_read() const;
    /// False if no weight of any save could be read.
    bool is_any_read() const;
    /// The tracks that are parameters, in order.
    std::vector<const Track*> parameters() const;
    const Track* track(std::string_view name) const;
    std::optional<std::size_t> column_of(std::string_view save) const;
    std::optional<std::size_t> first_not_finite() const;
    /// The last completely read save before the first NaN or Inf, or of the whole run if there is none.
    std::optional<std::size_t> last_clean() const;
};

}  // namespace ckptscope
