#include "core/formats/tracked_layout.h"

#include <fmt/format.h>

#include "core/base/path.h"
#include "core/codec/text_file.h"

namespace ckptscope {

std::optional<std::string> TrackedLayout::follow_pointers(const Storage& storage, Run& run) const {
    constexpr std::uint64_t kLongest = 8192;
    const std::string path = join_path(run.folder, tracker_);
    NumberedLayout::follow_pointers(storage, run);
    std::erase_if(run.findings, [&path](const Finding& finding) { return finding.file == path; });
    run.pointed_at.reset();
    const auto warn = [&](std::string cause) {
        run.needs_repair = true;
        add_warning(run.findings, path, std::move(cause), Hint(Remedy::ResumeFrom, "makes it name a save"));
    };
    const FilePtr file = storage.file(path);
    if (file->fault() != nullptr) {
        file->fault()->is_unreadable
            ? run.findings.push_back(Finding::unread(*file->fault()))
            : warn(fmt::format("it is missing, so {} would train from scratch", framework()));
        return std::nullopt;
    }
    const DecodedText decoded = decode_text(read_head(file, kLongest));
    run.pointed_at = save_named_by(trimmed(decoded.text));
    run.needs_repair = false;
    if (!run.pointed_at) {
        warn(fmt::format("it names no save, so {} would fail to resume", framework()));
    } else if (run.find(*run.pointed_at) == nullptr) {
        warn(fmt::format("it names {}, which is not there", *run.pointed_at));
    } else if (decoded.had_byte_order_mark) {
        warn(fmt::format("it starts with a byte-order mark, which {} fails on", framework()));
    }
    return run.pointed_at;
}

std::vector<PointerText> TrackedLayout::repoint_others(const Storage& storage, const Run& run,
                                                       const SaveList& save_list, Remarks& remarks) const {
    std::vector<PointerText> texts = NumberedLayout::repoint_others(storage, run, save_list, remarks);
    std::erase_if(texts, [this](const PointerText& text) { return text.name == tracker_; });
    const auto staying = [&save_list](const std::optional<std::string>& name) {
        return std::ranges::find(save_list.saves, name, &Save::name);
    };
    const bool loses_its_save = run.resume && staying(run.resume) == save_list.saves.end();
    if (!save_list.repairs && !loses_its_save) {
        return texts;
    }
    const auto resumed = staying(save_list.resume);
    texts.push_back(
        resumed != save_list.saves.end() && resumed->can_resume
            ? PointerText{std::string(tracker_), text_naming(*resumed), "resumes from " + resumed->name}
            : PointerText{std::string(tracker_), std::nullopt, "no complete save is left"});
    return texts;
}

}  // namespace ckptscope
