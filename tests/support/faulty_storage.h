#pragma once

#include <functional>
#include <list>
#include <set>

#include "core/io/descriptor.h"
#include "core/io/local_storage.h"
#include "core/io/storage_writer.h"
#include "tests/support/scratch.h"

namespace ckptscope::test {

enum class Fault : std::uint8_t {
    /// One operation fails, whether it reads or writes.
    Error,
    /// One change fails, and from then on all that needs a block.
    FullDisk,
    /// Nothing works any more. `lose_unsynced` then does what the disk would.
    PowerCut,
    /// The process gets a real SIGKILL.
    Kill,
};

/// Which of the changes to folders that were not synced reach the disk all the same.
enum class Survivors : std::uint8_t { None, All, OnlyTheLast, AllButTheFirst };

/// The local disk, with one fault at a chosen operation. It remembers what has not been synced. One thread
/// may change it at a time.
class FaultyStorage final : public Storage, public StorageWriter {
public:
    /// Operations count from here, and the one with this number fails.
    void arm(Fault fault, std::size_t operation);
    bool has_struck() const { return count_ > strikes_at_; }
    void lose_unsynced(Survivors survivors);

    /// As on a network file system.
    bool can_exchange = true;
    /// As on exFAT.
    bool can_link = true;
    /// Called before each operation that changes something.
    std::function<void()> before_change;

    std::optional<Entry> status(const std::string& path) const override;
    std::shared_ptr<const Listing> list(const std::string& folder) const override;
    FilePtr file(const std::string& path) const override;
    std::string canonical(const std::string& folder) const override { return disk_.canonical(folder); }
    const StorageWriter* writer() const override { return this; }

    std::optional<Node> node(const std::string& path) const override;
    Space space(const std::string& folder) const override;
    bool is_mount_point(const std::string& /*folder*/) const override { return false; }
    void require_writable(const std::string& folder) const override;
    std::vector<BusyFile> busy_files(const std::string& /*folder*/) const override { return {}; }
    std::unique_ptr<Lock> lock(const std::string& folder) const override;
    std::unique_ptr<FileWriter> create(const std::string& path, const FileAccess& access) const override;
    void make_folder(const std::string& path, const std::string& like) const override;
    void make_link(const std::string& path, const std::string& target) const override;
    bool make_hard_link(const std::string& existing, const std::string& path) const override;
    void set_attributes(const std::string& path, const Node& model) const override;
    void rename(const std::string& from, const std::string& to) const override;
    void replace(const std::string& from, const std::string& to) const override;
    bool exchange(const std::string& a, const std::string& b) const override;
    void overwrite(const std::string& path, std::string_view text) const override;
    void remove(const std::string& path) const override;
    void sync_folder(const std::string& folder) const override;

private:
    class Writer;
    enum class Operation : std::uint8_t { Read, Change, Allocation };

    /// A change to folders, which is durable once all of them have been synced.
    struct Unsynced {
        std::set<std::string> folders;
        std::function<void()> revert;
    };

    void pass(Operation operation, const std::string& path) const;
    void note(std::initializer_list<std::string> paths, std::function<void()> revert) const;
    /// Moves an entry out of the way, and returns how to bring it back.
    std::function<void()> bury(const std::string& path) const;

    LocalStorage disk_;
    Scratch graveyard_;
    std::optional<Fault> fault_;
    std::size_t strikes_at_ = 0;
    mutable std::size_t count_ = 0;
    mutable std::size_t buried_ = 0;
    mutable std::list<Unsynced> unsynced_;
    mutable std::set<std::shared_ptr<Descriptor>> unsynced_files_;
};

}  // namespace ckptscope::test
