#pragma once

#include "core/edit/live/listeners.h"
#include "core/io/folder.h"

namespace ckptscope {

/// What a trainer is asked to do.
struct TrainerRequest {
    /// Within the run's folder. Empty to ask for a save.
    std::string restore_from;
    bool and_stop = false;
    std::chrono::duration<double> timeout{};
};

/// One request in a run's live folder. Its file's name is its state, and each step is a rename, so exactly
/// one of taking and withdrawing succeeds.
class Request {
public:
    enum class State : std::uint8_t { Waiting, Taken, Done, Failed, Gone };

    struct Status {
        State state = State::Gone;
        /// The id of the listener that has taken it, until it answers.
        std::string taker;
        /// In the trainer's words.
        std::string error;
        /// When the trainer set to work, by the disk's clock.
        std::optional<Time> began;
    };

    /// Posts it.
    Request(Folder run, const TrainerRequest& wanted);
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;
    /// Withdraws it if it still waits, and clears its answer away.
    ~Request();

    Status status() const;
    /// False if a trainer has taken it first.
    bool withdraw() const;

private:
    std::string name(std::string_view ending) const;
    Status answer(State state, std::string_view ending) const;

    Folder run_;
    std::string id_;
};

}  // namespace ckptscope
