#pragma once

#include <memory>
#include <optional>

#include "core/codec/zip.h"
#include "core/io/storage.h"

namespace ckptscope::orbax {

inline constexpr std::string_view kManifestName = "manifest.ocdbt";

/// Where an item keeps its arrays' descriptions and chunks, by keys such as `params.embed/0.1`.
class ItemStore {
public:
    virtual ~ItemStore() = default;

    /// One file for each key. `storage` must outlive the store.
    static std::unique_ptr<ItemStore> in_folders(const Storage& storage, std::string item);
    /// TensorStore's B-tree database. Throws if its manifest or any of its nodes is damaged.
    static std::unique_ptr<ItemStore> in_ocdbt(const Storage& storage, const std::string& item,
                                               JobContext& job);

    /// Nothing if there is no such key. A small value lies inside a compressed node, which is then
    /// `Blob::packed`.
    virtual std::optional<Blob> find(const std::string& key) = 0;

    /// The files that have been used so far, the missing ones included.
    std::vector<FilePtr> files;
};

/// Whether a relative path stays inside its folder.
bool stays_inside(std::string_view path);

}  // namespace ckptscope::orbax
