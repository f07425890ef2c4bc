#pragma once

#include "core/model/checkpoint/checkpoint.h"
#include "core/model/checkpoint/keyed_table.h"

// References to what a backend has open. A checkpoint that a backend has returned is its own handle.
namespace ckptscope {

/// Something that a backend keeps for its caller, such as a plan. The backend frees it with the last copy.
struct Handle {
    virtual ~Handle() = default;
};
using HandlePtr = std::shared_ptr<Handle>;

/// A variable of a checkpoint that a backend has opened, perhaps under another shape. It may be null.
class VariableRef {
public:
    VariableRef() = default;
    VariableRef(CheckpointPtr checkpoint, std::size_t index)
        : checkpoint_(std::move(checkpoint)),
          index_(index),
          variable_(checkpoint_, &checkpoint_->variables.at(index)) {}

    /// Two dense numeric variables under their common shape. Both are null if they have none.
    static std::pair<VariableRef, VariableRef> side_by_side(VariableRef a, VariableRef b);
    /// Throws unless the counts agree and the variable is stored in one piece.
    VariableRef with_shape(const Shape& shape) const;
    /// Repeats what `with_shape` or `side_by_side` has made of the same variable elsewhere.
    VariableRef viewed_as(const Shape& shape, bool shape_is_known) const;

    const CheckpointPtr& checkpoint() const { return checkpoint_; }
    std::size_t index() const { return index_; }
    const Variable* get() const { return variable_.get(); }
    const Variable* operator->() const { return get(); }
    const Variable& operator*() const { return *variable_; }
    explicit operator bool() const { return variable_ != nullptr; }
    bool operator==(const VariableRef&) const = default;

private:
    CheckpointPtr checkpoint_;
    std::size_t index_ = 0;
    std::shared_ptr<const Variable> variable_;
};

/// A keyed table of such a checkpoint.
struct TableRef {
    CheckpointPtr checkpoint;
    TablePtr table;
};

}  // namespace ckptscope
