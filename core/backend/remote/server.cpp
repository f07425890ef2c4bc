#include "core/backend/local/local_backend.h"
#include "core/backend/protocol/answering.h"
#include "core/backend/protocol/calling.h"
#include "core/backend/protocol/version.h"
#include "core/backend/remote/file_service.h"
#include "core/backend/remote/streamed_storage.h"
#include "core/backend/serving.h"
#include "core/base/path.h"
#include "core/io/child_process.h"
#include "core/io/local_storage.h"
#include "core/io/process.h"
#include "core/model/checkpoint/joined_tables.h"

namespace ckptscope {
namespace {

/// The checkpoints and handles that a server keeps for its client.
class KeptObjects {
public:
    struct Object {
        /// The call that has opened it.
        std::uint64_t call = 0;
        CheckpointPtr checkpoint;
        HandlePtr handle;
        /// Null until it is asked for.
        CheckpointPtr with_joined_tables;
    };

    std::uint64_t add(Object object) {
        const std::scoped_lock lock(mutex_);
        objects_.emplace(++last_number_, std::move(object));
        return last_number_;
    }

    Object get(std::uint64_t number, bool joins_tables) {
        const std::scoped_lock lock(mutex_);
        const auto found = objects_.find(number);
        protocol::require(found != objects_.end(), "handle");
        Object& object = found->second;
        if (joins_tables && object.checkpoint && !object.with_joined_tables) {
            object.with_joined_tables = join_tables(object.checkpoint);
        }
        return object;
    }

    void release(std::uint64_t number) {
        const std::scoped_lock lock(mutex_);
        objects_.erase(number);
    }

    void release_all_of(std::uint64_t call) {
        const std::scoped_lock lock(mutex_);
        std::erase_if(objects_, [call](const auto& entry) { return entry.second.call == call; });
    }

private:
    std::mutex mutex_;
    std::map<std::uint64_t, Object> objects_;
    std::uint64_t last_number_ = 0;
};

class ServerTranslator final : public protocol::Translator {
public:
    ServerTranslator(KeptObjects& kept, std::uint64_t call) : kept_(&kept), call_(call) {}

    protocol::CheckpointReference checkpoint_to_send(const CheckpointPtr& checkpoint) override {
        if (const auto known = known_.find(checkpoint); known != known_.end()) {
            return known->second;
        }
        const std::uint64_t number = kept_->add({.call = call_, .checkpoint = checkpoint});
        known_[checkpoint] = {.number = number};
        return {.number = number, .index = std::const_pointer_cast<Checkpoint>(checkpoint)};
    }

    CheckpointPtr checkpoint_received(const protocol::CheckpointReference& reference) override {
        const KeptObjects::Object object = kept_->get(reference.number, reference.joins_tables);
        protocol::require(object.checkpoint && !reference.index, "checkpoint");
        return known_
            .emplace(reference.joins_tables ? object.with_joined_tables : object.checkpoint, reference)
            .first->first;
    }

    std::uint64_t handle_to_send(const HandlePtr& handle) override {
        return kept_->add({.call = call_, .handle = handle});
    }

    HandlePtr handle_received(std::uint64_t number) override {
        HandlePtr handle = kept_->get(number, false).handle;
        protocol::require(handle != nullptr, "handle");
        return handle;
    }

private:
    KeptObjects* kept_;
    std::uint64_t call_;
    /// What the client has for as long as this call lasts, so that no index need be sent back.
    std::map<CheckpointPtr, protocol::CheckpointReference> known_;
};

/// The files that the client lets this server read.
class ClientFiles final : public protocol::RemoteFiles {
public:
    explicit ClientFiles(protocol::Peer& peer) : peer_(&peer) {}

    std::optional<protocol::RemoteEntry> status(const std::string& path, JobContext& job) const override {
        return ask<&RemoteFiles::status>(job, path);
    }
    std::vector<protocol::RemoteEntry> list(const std::string& folder, JobContext& job) const override {
        return ask<&RemoteFiles::list>(job, folder);
    }
    std::string read(const std::string& path, const protocol::RemoteEntry& seen, std::uint64_t offset,
                     std::uint64_t length, JobContext& job) const override {
        return ask<&RemoteFiles::read>(job, path, seen, offset, length);
    }
    NamedStatistics measure(const std::string& checkpoint, const std::vector<std::string>& variables,
                            JobContext& job) const override {
        return ask<&RemoteFiles::measure>(job, checkpoint, variables);
    }

private:
    template <auto Method, typename... Arguments>
    protocol::ResultOf<Method> ask(JobContext& job, const Arguments&... arguments) const {
        protocol::Translator unchanged;
        return protocol::call<Method>(*peer_, unchanged, job, arguments...);
    }

    protocol::Peer* peer_;
};

class Server {
public:
    Server(int input, int output)
        : peer_(input, output,
                {.version = std::string(protocol::version()),
                 .machine = this_machine(),
                 .process = this_process(),
                 .has_slurm = is_on_the_path("sbatch")},
                {.answer = std::bind_front(&Server::answer, this),
                 .release = std::bind_front(&KeptObjects::release, &kept_),
                 .abandon = std::bind_front(&KeptObjects::release_all_of, &kept_)}),
          client_files_(peer_),
          workspace_(streaming_workspace(std::make_shared<LocalStorage>(), client_files_, is_remote,
                                         Cache::of_user())),
          own_files_(workspace_),
          backend_(local_backend(workspace_)) {}

    void run(const std::stop_token& stop) {
        peer_.start();
        peer_.await_close(stop);
        peer_.close();
    }

private:
    protocol::Reply answer(const protocol::Request& request, const Sink& send_part, JobContext& job) {
        ServerTranslator translator(kept_, request.call);
        try {
            if (request.method == protocol::kMethodNumber<&Backend::outcome_of>) {
                await_earlier_server(job);
            } else if (request.method == protocol::kMethodNumber<&Backend::plan> ||
                       request.method == protocol::kMethodNumber<&Backend::commit>) {
                // A listing from before may lack files that the client has granted since, or hide a change.
                workspace_.storage().refresh();
            }
        } catch (const Failure& failure) {
            return protocol::failure_reply(failure, translator);
        }
        return protocol::answer({.files = &own_files_, .backend = backend_.get()}, request, translator,
                                send_part, job);
    }

    /// The server of a lost connection may not know of the loss yet, and could still begin a commit.
    void await_earlier_server(JobContext& job) {
        const protocol::Hello client = peer_.await_hello(job);
        while (client.process != this_process() &&
               is_running(client.machine, client.process).value_or(false)) {
            job.set_status("waiting for the work of the lost connection to end");
            job.throw_if_cancelled();
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
        }
    }

    protocol::Peer peer_;
    ClientFiles client_files_;
    Workspace workspace_;
    FileService own_files_;
    BackendPtr backend_;
    KeptObjects kept_;
};

}  // namespace

void serve(int input, int output, const std::stop_token& stop) {
    Server(input, output).run(stop);
}

}  // namespace ckptscope
