#pragma once

#include "core/formats/pytorch/storage_uses.h"
#include "core/formats/pytorch/tensors.h"
#include "core/model/checkpoint/checkpoint.h"
#include "core/model/edit/new_file.h"

namespace ckptscope::pytorch {

inline constexpr FormatInfo kTorchInfo{.id = "torch",
                                       .title = "PyTorch",
                                       .scope_separator = '.',
                                       .shard_noun = "file",
                                       .framework = "PyTorch",
                                       .has_state_dicts = true};

/// Throws unless a torch file can hold the variable's dtype.
const TensorType& torch_type_of(const Variable& variable);
/// Throws unless the variable's name can be a key of a state dict.
void require_nameable(const Variable& variable);

/// A variable's values in the order in which they will be stored, and the matching strides.
struct Arrangement {
    Variable stored;
    Index strides;
};

/// Keeps a memory format such as channels-last, if the values can be read in that order. A fused optimizer
/// needs its state to have the same layout as the parameters.
Arrangement arranged_like(const Variable& old, const Variable& variable);

/// Builds a torch zip, from scratch or from an existing file. The result loads with `mmap`, and with
/// `weights_only` if the existing file does.
class TorchBuilder {
public:
    explicit TorchBuilder(TorchFile file = {}, std::unordered_set<Id> shared = {});

    pickle::Edits& edits() { return edits_; }
    Pickle& pickle() { return edits_.pickle(); }

    /// A storage with the variable's values. Tensors that use the same storage are tied.
    Id add_storage(const Variable& variable, Id location = kAbsent);
    Id add_tensor(const Variable& variable, Id storage);
    /// Makes the call rebuild the variable from `storage`, with the given `strides`.
    void redirect(const TensorCall& call, const Variable& variable, Id storage, const Index& strides);

    /// A NumPy array with the variable's values, of the same class as the array `old`. The values may be
    /// read, to learn how long they are as text.
    Id add_array(const Variable& variable, Id old, JobContext& job);
    /// Writes the variable's values into a member that is not a pickle storage. False if it already has other
    /// values.
    bool replace_member(const std::string& name, const Variable& variable);
    /// Gives an existing storage other bytes of the same length.
    void replace_storage(const std::string& key, NewFile bytes) {
        new_storages_.emplace(key, std::move(bytes));
    }
    /// The storage uses before any edit.
    const StorageUses& old_uses() const { return old_uses_; }

    /// Lets an error about a damaged old storage name a variable that it affects.
    void name_storage(const std::string& key, const std::string& variable) { users_.emplace(key, variable); }

    /// Storages that are no longer referenced are left out. In a storage that has lost a tensor, the bytes
    /// that no other tensor uses are zeroed. The size is exact.
    NewFile finish() &&;

private:
    /// Reuses one value for each global, so that it is written only once.
    Id global(std::string_view module, std::string_view name);

    /// Its pickle has moved to `edits_`.
    TorchFile file_;
    pickle::Edits edits_;
    StorageUses old_uses_;
    std::map<std::string, NewFile> new_storages_;
    std::map<std::string, NewFile> new_members_;
    /// The values of new NumPy arrays, and the bytes that they take in the pickle.
    std::vector<Variable> arrays_;
    std::uint64_t array_bytes_ = 0;
    std::map<std::string, std::string> users_;
    std::map<std::string, Id> globals_;
    std::uint64_t next_key_ = 0;
};

}  // namespace ckptscope::pytorch
