#include "core/edit/live/request.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <random>

namespace ckptscope {
namespace {

constexpr std::string_view kTaken = ".taken";

/// Ids sort by age, so that a trainer serves the oldest request first.
std::string new_id() {
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    return fmt::format("{:020}-{:08x}", now.count(), std::random_device()());
}

std::string text_of(const TrainerRequest& wanted) {
    nlohmann::json json = {{"version", kLiveVersion}, {"timeout", wanted.timeout.count()}};
    if (wanted.restore_from.empty()) {
        json.update({{"action", "save"}, {"stop", wanted.and_stop}});
    } else if (valid_utf8(wanted.restore_from) == wanted.restore_from) {
        json.update({{"action", "restore"}, {"path", wanted.restore_from}});
    } else {
        throw bad_request_for(wanted.restore_from, "a trainer can only be given a path that is UTF-8");
    }
    return json.dump();
}

}  // namespace

Request::Request(Folder run, const TrainerRequest& wanted) : run_(std::move(run)), id_(new_id()) {
    try {
        run_.write_text(name(".part"), text_of(wanted), run_.path());
        run_.writer().rename(run_ / name(".part"), run_ / name(".request"));
    } catch (const Error&) {
        run_.remove_all(name(".part"));
        throw;
    }
}

Request::~Request() {
    try {
        withdraw();
        run_.remove_all(name(".done"));
        run_.remove_all(name(".failed"));
        // A trainer that has exited could not remove these folders while the answer was in them.
        run_.remove_if_empty(kLiveFolder);
        run_.remove_if_empty(folder_of(kLiveFolder));
    } catch (const std::exception&) {
        return;  // No trainer serves a request after its timeout.
    }
}

std::string Request::name(std::string_view ending) const {
    return fmt::format("{}/{}{}", kLiveFolder, id_, ending);
}

Request::Status Request::status() const {
    // Check the states in the order they occur, so that a concurrent rename cannot hide the request.
    if (run_.has(name(".request"))) {
        return {.state = State::Waiting};
    }
    for (const std::string& entry : run_.names_in(kLiveFolder)) {
        if (entry.starts_with(id_ + ".") && entry.ends_with(kTaken)) {
            const std::string rest = entry.substr(id_.size() + 1);
            return {.state = State::Taken, .taker = rest.substr(0, rest.rfind('.'))};
        }
    }
    if (run_.has(name(".done"))) {
        return answer(State::Done, ".done");
    }
    return run_.has(name(".failed")) ? answer(State::Failed, ".failed") : Status();
}

Request::Status Request::answer(State state, std::string_view ending) const {
    Status status{.state = state};
    // On a full disk the trainer may have managed only the rename.
    const auto json = nlohmann::json::parse(run_.read_text(name(ending)).value_or(""), nullptr, false);
    if (const auto error = json.find("error"); error != json.end() && error->is_string()) {
        status.error = *error;
    }
    if (const auto began = json.find("began_ns"); began != json.end() && began->is_number_integer()) {
        status.began = Time(std::chrono::nanoseconds(began->get<std::int64_t>()));
    }
    return status;
}

bool Request::withdraw() const {
    try {
        run_.writer().remove(run_ / name(".request"));
        return true;
    } catch (const Error&) {
        if (run_.has(name(".request"))) {
            throw;
        }
        return false;
    }
}

}  // namespace ckptscope
