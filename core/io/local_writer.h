#pragma once

#include "core/io/storage_writer.h"

namespace ckptscope {

/// Writes to the local file system.
class LocalWriter final : public StorageWriter {
public:
    std::optional<Node> node(const std::string& path) const override;
    Space space(const std::string& folder) const override;
    bool is_mount_point(const std::string& folder) const override;
    void require_writable(const std::string& folder) const override;
    std::vector<BusyFile> busy_files(const std::string& folder) const override;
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
};

}  // namespace ckptscope
