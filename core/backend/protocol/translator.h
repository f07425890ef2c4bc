#pragma once

#include "core/backend/references.h"

namespace ckptscope::protocol {

/// What a string is, where that decides how the other end spells it.
enum class Text : std::uint8_t {
    Plain,
    Path,
    /// A path in a message, which nothing is opened by.
    ShownPath,
    /// Row numbers, or "@" and a path.
    RowList,
};

/// A checkpoint that the server keeps open. A number of 0 stands for null.
struct CheckpointReference {
    std::uint64_t number = 0;
    /// It means `join_tables` of that checkpoint.
    bool joins_tables = false;
    /// Null if the receiver has it already.
    std::shared_ptr<Checkpoint> index;
};

/// Converts, for one call, what the two ends know by different names. This base class is for values without
/// handles that stay on one machine.
class Translator {
public:
    virtual ~Translator() = default;

    virtual std::string path_to_send(const std::string& path, Text /*kind*/) { return path; }
    virtual std::string path_received(std::string path, Text /*kind*/) { return path; }
    virtual CheckpointReference checkpoint_to_send(const CheckpointPtr& checkpoint);
    virtual CheckpointPtr checkpoint_received(const CheckpointReference& reference);
    virtual std::uint64_t handle_to_send(const HandlePtr& handle);
    virtual HandlePtr handle_received(std::uint64_t number);
};

/// Throws unless a message that was received has this property.
void require(bool is_valid, std::string_view what);

}  // namespace ckptscope::protocol
