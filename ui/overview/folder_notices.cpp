#include "ui/overview/folder_notices.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "ui/style/text.h"

namespace ckptscope::ui {

namespace {

/// Example: "2 have NaN, 1 diverged and 1 has a damaged save."
QString kinds_of_faults(const std::vector<const FolderRun*>& runs) {
    struct Words {
        const char* one;
        const char* several;
    };
    // In the order of `Fault::Kind`.
    constexpr std::array<Words, 7> kWords = {{{"has a damaged save", "have a damaged save"},
                                              {"cannot resume", "cannot resume"},
                                              {"has NaN", "have NaN"},
                                              {"diverged", "diverged"},
                                              {"has stalled layers", "have stalled layers"},
                                              {"lost its optimizer state", "lost their optimizer state"},
                                              {"cannot be read", "cannot be read"}}};
    std::array<std::size_t, kWords.size()> counts{};
    for (const FolderRun* run : runs) {
        const Fault* fault = run->diagnosis ? run->diagnosis->main_fault() : nullptr;
        ++counts.at(fault != nullptr ? static_cast<std::size_t>(fault->kind) : counts.size() - 1);
    }
    QStringList parts;
    for (std::size_t kind = 0; kind < counts.size(); ++kind) {
        if (const std::size_t count = counts.at(kind); count > 0) {
            parts << qformat("%1 %2", count, count == 1 ? kWords.at(kind).one : kWords.at(kind).several);
        }
    }
    const QString last = parts.takeLast();
    return parts.isEmpty() ? last + "." : qformat("%1 and %2.", parts.join(", "), last);
}

std::optional<Banner::Notice> checking_notice(OpenFolder& folder) {
    std::vector<std::string> unchecked;
    std::uint64_t bytes = 0;
    std::size_t waiting = 0;
    for (const auto& [path, run] : folder.runs()) {
        waiting += run.is_checking ? 1U : 0U;
        if (!run.is_checked() && !run.failure) {
            unchecked.push_back(path);
            bytes += run.found.bytes;
        }
    }
    if (waiting > 0) {
        return Banner::Notice{.tone = Tone::Accent,
                              .headline = qformat("Checking: %1 to go.", count_of(waiting, "run")),
                              .detail = "You can go on working meanwhile.",
                              .steps = {{"Stop checking", [&folder] { folder.stop_checking(); }}}};
    }
    if (unchecked.empty() || folder.is_searching()) {
        return std::nullopt;
    }
    return Banner::Notice{
        .tone = Tone::Muted,
        .headline = qformat(unchecked.size() == 1 ? "%1 is not checked yet." : "%1 are not checked yet.",
                            count_of(unchecked.size(), "run")),
        .detail = qformat("Only the values show NaN, divergence or a flipped bit. That reads %1.",
                          byte_text(bytes)),
        .steps = {{qformat("Check %1", count_of(unchecked.size(), "run")),
                   [&folder, unchecked] { folder.check(unchecked); }}}};
}

void add_search_notices(OpenFolder& folder, std::vector<Banner::Notice>& notices) {
    const std::optional<FolderSearch>& search = folder.search();
    const Banner::Step again{"Search again", [&folder] { folder.reload(); }};
    if (!search && !folder.is_searching()) {
        notices.push_back({.headline = "The search did not finish.",
                           .detail = "There may be more runs.",
                           .steps = {again}});
    }
    if (search && !search->unread.empty()) {
        std::vector<std::string> causes;
        std::ranges::transform(search->unread, std::back_inserter(causes), [](const Finding& finding) {
            return finding.file + " (" + finding.cause + ")";
        });
        notices.push_back(
            {.tone = Tone::Muted,
             .headline = qformat("%1 could not be searched.", count_of(causes.size(), "folder")),
             .detail = qstr(listed(causes, 10)) + ".",
             .steps = {again}});
    }
    if (search && !search->data_folders.empty()) {
        notices.push_back(
            {.tone = Tone::Muted,
             .headline = qformat("Left out as data: %1.", count_of(search->data_folders.size(), "folder")),
             .detail =
                 qformat("The numbered files in %1 hold no weights. If one is a run, open it by itself.",
                         listed(search->data_folders, 10))});
    }
}

}  // namespace

std::vector<Banner::Notice> notices_for(OpenFolder& folder, const std::function<void()>& show_sick) {
    std::vector<const FolderRun*> sick;
    for (const FolderRun& run : folder.runs() | std::views::values) {
        if (run.needs_attention()) {
            sick.push_back(&run);
        }
    }
    std::vector<Banner::Notice> notices;
    std::optional<Banner::Notice> checking = checking_notice(folder);
    if (!sick.empty()) {
        Banner::Notice& notice = notices.emplace_back(
            Banner::Notice{.headline = sick.size() == 1 ? "1 run needs attention."
                                                        : qformat("%1 runs need attention.", sick.size()),
                           .detail = kinds_of_faults(sick),
                           .steps = {{sick.size() == 1 ? "Show it" : "Show them", show_sick}}});
        if (checking) {  // Otherwise these would seem to be all that are sick.
            notice.detail += " " + checking->headline;
            notice.steps.push_back(checking->steps.front());
        }
    } else if (checking) {
        notices.push_back(*std::move(checking));
    }
    add_search_notices(folder, notices);
    return notices;
}

}  // namespace ckptscope::ui
