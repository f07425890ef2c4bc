#pragma once

#include "core/formats/numbered_layout.h"

namespace ckptscope {

/// A run in which one small file, the tracker, alone decides where training resumes. Without that file it
/// starts from scratch.
class TrackedLayout : public NumberedLayout {
public:
    TrackedLayout(Rules rules, std::string_view tracker) : NumberedLayout(rules), tracker_(tracker) {}

    bool is_run_file(std::string_view name) const override {
        return name == tracker_ || NumberedLayout::is_run_file(name);
    }
    bool holds_one_training() const final { return true; }
    std::vector<PointerText> repoint_others(const Storage& storage, const Run& run, const SaveList& save_list,
                                            Remarks& remarks) const override;

protected:
    /// The name of the folder that the framework opens if the tracker has this text. Nothing if it fails on
    /// it.
    virtual std::optional<std::string> save_named_by(std::string_view text) const = 0;
    virtual std::string text_naming(const Save& save) const = 0;
    std::optional<std::string> follow_pointers(const Storage& storage, Run& run) const final;

private:
    std::string_view tracker_;
};

}  // namespace ckptscope
