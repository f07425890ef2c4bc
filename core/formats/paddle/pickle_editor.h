#pragma once

#include "core/formats/paddle/pickle_contents.h"
#include "core/model/edit/new_file.h"

namespace ckptscope::paddle {

/// Changes the arrays of a pickle, and keeps the rest: the nesting, the protocol, counters, unknown objects.
class PickleEditor {
public:
    /// Starts from an empty state dict.
    PickleEditor();
    explicit PickleEditor(PickleContents contents);

    /// Whether the root is a dict, which variables can be added to.
    bool has_root_dict() const { return root_dict_.has_value(); }
    /// Whether changing only the variable's own key gives it this name.
    bool can_rename_in_place(const std::string& stored_name, const std::string& name) const;

    void add(const Variable& variable);
    void remove(const std::string& stored_name);
    /// Gives a stored variable the name of `variable`, and with `takes_values` its values too.
    void change(const std::string& stored_name, const Variable& variable, bool takes_values);

    /// Throws if an edit has given a dict one key twice.
    Producer finish() &&;

private:
    /// Elements of a variable that become one array.
    struct Part {
        Variable variable;
        Box box;
    };

    void put_internal_name(const Variable& variable);
    pickle::Id add_array(const Variable& variable, const Box& box);
    void add_split(const Variable& variable, const PickleLocation& place);

    std::map<std::string, PickleLocation> places_;
    pickle::Edits edits_;
    std::optional<Route> root_dict_;
    pickle::Id name_table_ = pickle::kAbsent;
    std::vector<Part> parts_;
};

}  // namespace ckptscope::paddle
