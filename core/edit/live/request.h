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

/// One request in a run's live folder. The file's name holds the state, and each transition is a rename, so a
/// request is either taken or withdrawn, never both.
class Request {
public:
    enum class State : std::uint8_t { Waiting, Taken, Done, Failed, Gone };

    struct Status {
        State state = State::Gone;
        /// The id of the listener that has taken it, until it answers.
        std::string taker;
        /// The trainer's own error message.
        std::string error;
        /// When the trainer started on the request, by the disk's clock.
        std::optional<Time> began;
    };

    /// Writes the request file.
    Request(Folder run, const TrainerRequest& wanted);
    Request(const Request&) = delete;
    Request& operator=(const Request&) = delete;
    /// Withdraws the request if it is still waiting, and removes its answer.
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
