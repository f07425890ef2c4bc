#include "tests/support/faulty_storage.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <utility>

#include "core/base/path.h"

namespace ckptscope::test {

namespace fs = std::filesystem;

class FaultyStorage::Writer final : public FileWriter {
public:
    Writer(const FaultyStorage& storage, std::string path)
        : storage_(&storage),
          path_(std::move(path)),
          file_(std::make_shared<Descriptor>(::open(path_.c_str(), O_WRONLY | O_CLOEXEC))) {
        storage.unsynced_files_.insert(file_);
    }

    void append(std::string_view bytes) override {
        storage_->pass(Operation::Allocation, path_);
        if (::write(file_->get(), bytes.data(), bytes.size()) != std::ssize(bytes)) {
            throw std::runtime_error("the real disk has failed");
        }
    }
    bool clone(const std::string& /*source*/) override { return false; }
    bool clone_range(const std::string& /*source*/, std::uint64_t /*offset*/,
                     std::uint64_t /*length*/) override {
        return false;
    }
    void sync() override {
        storage_->pass(Operation::Allocation, path_);
        storage_->unsynced_files_.erase(file_);
    }

private:
    const FaultyStorage* storage_;
    std::string path_;
    std::shared_ptr<Descriptor> file_;
};

void FaultyStorage::arm(Fault fault, std::size_t operation) {
    fault_ = fault;
    strikes_at_ = operation;
    count_ = 0;
}

void FaultyStorage::pass(Operation operation, const std::string& path) const {
    if (operation != Operation::Read && before_change) {
        before_change();
    }
    if (!fault_) {
        return;
    }
    const bool had_struck = has_struck();
    // For the other faults, striking at a read is the same as striking at the next change.
    count_ += operation != Operation::Read || fault_ == Fault::Error ? 1U : 0U;
    if (has_struck() && fault_ == Fault::Kill) {
        std::raise(SIGKILL);
    }
    const bool lasts =
        fault_ == Fault::PowerCut || (fault_ == Fault::FullDisk && operation == Operation::Allocation);
    if (has_struck() && (!had_struck || lasts)) {
        throw Error(fault_ == Fault::FullDisk ? Error::Kind::NoSpace : Error::Kind::InputOutput,
                    {.file = path, .cause = "the fault strikes"});
    }
}

void FaultyStorage::note(std::initializer_list<std::string> paths, std::function<void()> revert) const {
    Unsynced& change = unsynced_.emplace_back(Unsynced{.revert = std::move(revert)});
    std::ranges::transform(paths, std::inserter(change.folders, change.folders.end()), parent_path);
}

std::function<void()> FaultyStorage::bury(const std::string& path) const {
    const std::string grave = graveyard_ / std::to_string(buried_++);
    fs::rename(path, grave);
    return [path, grave] {
        fs::create_directories(parent_path(path));
        if (!fs::exists(path)) {
            fs::rename(grave, path);
        }
    };
}

void FaultyStorage::lose_unsynced(Survivors survivors) {
    for (const std::shared_ptr<Descriptor>& file : std::exchange(unsynced_files_, {})) {
        std::ignore = ::ftruncate(file->get(), 0);
    }
    for (auto change = unsynced_.rbegin(); change != unsynced_.rend(); ++change) {
        const bool survives = survivors == Survivors::All ||
                              (survivors == Survivors::OnlyTheLast && change == unsynced_.rbegin()) ||
                              (survivors == Survivors::AllButTheFirst && &*change != &unsynced_.front());
        if (!survives) {
            change->revert();
        }
    }
    unsynced_.clear();
}

std::optional<Entry> FaultyStorage::status(const std::string& path) const {
    pass(Operation::Read, path);
    return disk_.status(path);
}

std::shared_ptr<const Listing> FaultyStorage::list(const std::string& folder) const {
    pass(Operation::Read, folder);
    return disk_.list(folder);
}

FilePtr FaultyStorage::file(const std::string& path) const {
    try {
        pass(Operation::Read, path);
    } catch (const Error& error) {
        return unavailable_file(error.problem());
    }
    return disk_.file(path);
}

std::optional<Node> FaultyStorage::node(const std::string& path) const {
    pass(Operation::Read, path);
    return disk_.writer()->node(path);
}

Space FaultyStorage::space(const std::string& folder) const {
    pass(Operation::Read, folder);
    return disk_.writer()->space(folder);
}

void FaultyStorage::require_writable(const std::string& folder) const {
    pass(Operation::Read, folder);
}

std::unique_ptr<Lock> FaultyStorage::lock(const std::string& folder) const {
    pass(Operation::Read, folder);
    return disk_.writer()->lock(folder);
}

std::unique_ptr<FileWriter> FaultyStorage::create(const std::string& path, const FileAccess& access) const {
    pass(Operation::Allocation, path);
    disk_.writer()->create(path, access);
    note({path}, [path] { fs::remove(path); });
    return std::make_unique<Writer>(*this, path);
}

void FaultyStorage::make_folder(const std::string& path, const std::string& like) const {
    pass(Operation::Allocation, path);
    disk_.writer()->make_folder(path, like);
    note({path}, [path] { fs::remove_all(path); });
}

void FaultyStorage::make_link(const std::string& path, const std::string& target) const {
    pass(Operation::Allocation, path);
    disk_.writer()->make_link(path, target);
    note({path}, [path] { fs::remove(path); });
}

bool FaultyStorage::make_hard_link(const std::string& existing, const std::string& path) const {
    pass(Operation::Change, path);
    if (!can_link || !disk_.writer()->make_hard_link(existing, path)) {
        return false;
    }
    note({path}, [path] { fs::remove(path); });
    return true;
}

void FaultyStorage::set_attributes(const std::string& path, const Node& model) const {
    pass(Operation::Change, path);
    disk_.writer()->set_attributes(path, model);
}

void FaultyStorage::rename(const std::string& from, const std::string& to) const {
    pass(Operation::Change, from);
    disk_.writer()->rename(from, to);
    note({from, to}, [from, to] {
        if (fs::exists(to) && !fs::exists(from)) {
            fs::create_directories(parent_path(from));
            fs::rename(to, from);
        }
    });
}

void FaultyStorage::replace(const std::string& from, const std::string& to) const {
    pass(Operation::Change, from);
    const std::function<void()> revive = bury(to);
    fs::rename(from, to);
    note({from, to}, [from, to, revive] {
        fs::rename(to, from);
        revive();
    });
}

bool FaultyStorage::exchange(const std::string& a, const std::string& b) const {
    pass(Operation::Change, a);
    if (!can_exchange || !disk_.writer()->exchange(a, b)) {
        return false;
    }
    note({a, b},
         [this, a, b] { fs::exists(a) && fs::exists(b) ? void(disk_.writer()->exchange(a, b)) : void(); });
    return true;
}

void FaultyStorage::overwrite(const std::string& path, std::string_view text) const {
    pass(Operation::Change, path);
    disk_.writer()->overwrite(path, text);
}

void FaultyStorage::remove(const std::string& path) const {
    pass(Operation::Change, path);
    if (fs::is_directory(fs::symlink_status(path)) && !fs::is_empty(path)) {
        throw Error(Error::Kind::Conflict, {.file = path, .cause = "it is not empty"});
    }
    note({path}, bury(path));
}

void FaultyStorage::sync_folder(const std::string& folder) const {
    pass(Operation::Change, folder);
    std::ranges::for_each(unsynced_, [&folder](Unsynced& change) { change.folders.erase(folder); });
    std::erase_if(unsynced_, [](const Unsynced& change) { return change.folders.empty(); });
}

}  // namespace ckptscope::test
