#include "core/edit/plan/latest_copy.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/base/path.h"
#include "core/edit/retention/series.h"
#include "core/model/run/numbered_name.h"
#include "core/model/source/read_context.h"

namespace ckptscope {
namespace {

/// The entries of a save, the main one first, and the others in an order that all saves share.
std::vector<std::string> entries_in_order(const Save& save) {
    std::vector<std::string> entries = save.files;
    std::ranges::sort(entries, {},
                      [&save](const std::string& name) { return std::pair(name != save.name, name); });
    return entries;
}

class LatestUpdater {
public:
    LatestUpdater(Planner& planner, const EditTarget& target, const Save& save,
                  const std::vector<NewFile>& files, JobContext& job)
        : planner_(&planner),
          target_(&target),
          folder_(&target.folder()),
          save_(&save),
          files_(&files),
          context_(job) {}

    void renew(const Save& latest, bool force) {
        std::vector<std::string> sources = entries_in_order(*save_);
        if (folder_->storage().is_file(save_->path)) {  // The save's name may include a subfolder.
            sources[0] = save_->path.substr(folder_->path().size() + 1);
        }
        const std::vector<std::string> targets = entries_in_order(latest);
        const bool is_a_link = node_of(targets[0]).is_link;
        const bool is_alike = sources.size() == targets.size() &&
                              (is_a_link || is_folder(sources[0]) == node_of(targets[0]).is_folder);
        if (!is_alike || (latest.has_optimizer && !save_->has_optimizer && !force)) {
            set_aside_by_force(latest, force, is_alike ? "has no optimizer state" : "has other files");
            return;
        }
        std::vector<Step> steps;
        bool is_the_same = files_->empty();
        for (std::size_t index = 0; index < sources.size(); ++index) {
            const std::string& source = sources[index];
            is_the_same = is_the_same && leads_to(targets[index], source);
            std::ranges::move(writes_of(node_of(targets[index]).is_link ? link(targets[index], source)
                                                                        : copies(targets[index], source)),
                              std::back_inserter(steps));
            steps.back().reason = (is_a_link ? "a link to " : "a copy of ") + source;
            steps.back().like = *folder_ / targets[index];
        }
        if (!is_the_same) {
            // The old copy may be the only save of the last steps. If so, it is set aside, not trashed.
            planner_->remove(latest,
                             is_a_link || has_a_twin(latest) ? Step::Action::Trash : Step::Action::SetAside,
                             "the old version");
            Save renewed = *save_;
            renewed.name = latest.name;
            renewed.path = latest.path;
            renewed.pattern.clear();
            renewed.files = targets;
            planner_->add(std::move(renewed), std::move(steps));
        }
    }

private:
    Node node_of(const std::string& name) const { return folder_->node(name).value_or(Node()); }

    bool is_folder(const std::string& name) const {
        return files_->empty() ? folder_->storage().is_folder(join_path(folder_->path(), name))
                               : std::ranges::count(*files_, name, &NewFile::name) == 0;
    }

    bool leads_to(const std::string& copy, const std::string& source) {
        const Storage& storage = folder_->storage();
        if (node_of(copy).is_link) {
            return storage.canonical(*folder_ / copy) ==
                   storage.canonical(join_path(folder_->path(), source));
        }
        return folder_->stamp(copy)
                   .value_or(FileStamp())
                   .has_size_of(folder_->stamp(source).value_or(FileStamp())) &&
               crc_of(*folder_, copy, context_) == crc_of(*folder_, source, context_);
    }

    bool has_a_twin(const Save& latest) {
        return latest.files.size() == 1 && std::ranges::any_of(target_->run.saves, [&](const Save& other) {
                   return !other.pattern.empty() && other.files.size() == 1 &&
                          other.stored_step == latest.stored_step && planner_->keeps(other) &&
                          leads_to(latest.name, other.files[0]);
               });
    }

    static std::vector<NewFile> link(const std::string& name, const std::string& link_target) {
        return {{.name = name,
                 .former = Node{
                     .is_link = true, .modified = std::chrono::system_clock::now(), .target = link_target}}};
    }

    std::vector<NewFile> copies(const std::string& copy, const std::string& source) const {
        std::vector<NewFile> files;
        std::ranges::copy_if(*files_, std::back_inserter(files),
                             [&source](const NewFile& file) { return is_within(file.name, source); });
        for (const std::string& name :
             files_->empty() ? folder_->files_in(source) : std::vector<std::string>()) {
            files.push_back(NewFile::copy_of(name, folder_->storage().file(*folder_ / name)));
        }
        for (NewFile& file : files) {
            file.name.replace(0, source.size(), copy);
            file.like = *folder_ / copy;
        }
        return files;
    }

    void set_aside_by_force(const Save& latest, bool force, std::string_view flaw) {
        if (!force) {
            throw needs_force(
                save_->path,
                fmt::format("training resumes from {}, and this cannot take its place, since it {}",
                            latest.name, flaw),
                "Choose another save." + Hint(Remedy::Force, "takes this one"));
        }
        planner_->remove(latest, Step::Action::SetAside);
    }

    Planner* planner_;
    const EditTarget* target_;
    const Folder* folder_;
    const Save* save_;
    const std::vector<NewFile>* files_;
    ReadContext context_;
};

/// In a folder of several trainings, `latest_gen.pt` follows only the saves of `gen`.
bool follows_another(const Run& run, const Save& latest, const Save& save) {
    const std::string own = training_of(latest);
    return !own.empty() && own != training_of(save) &&
           std::ranges::any_of(run.saves, [&own](const Save& other) {
               return !other.pattern.empty() && training_of(other) == own;
           });
}

/// The copy, such as `last.ckpt`, that training would resume from after it is updated to `save`.
const Save* latest_for(const Run& run, const Save& save) {
    const Save* latest = latest_of(run);
    if (latest != nullptr && !follows_another(run, *latest, save)) {
        return latest;
    }
    const auto own = std::ranges::find_if(run.saves, [&](const Save& other) {
        return is_rewritten_each_save(run, other) && training_of(other) == training_of(save) &&
               (latest != nullptr || !is_named_latest(other.name));
    });
    return own != run.saves.end() ? &*own : nullptr;
}

}  // namespace

bool is_rewritten_each_save(const Run& run, const Save& save) {
    static const RE2 bare(R"((?:checkpoint|ckpt)\.pth?(?:\.tar)?)", RE2::Latin1);
    constexpr std::chrono::minutes kSavingTime(5);
    // An older file with this name may be the checkpoint that training started from.
    const auto is_later = [&](const Save& other) {
        return !other.pattern.empty() && other.time > save.time.value_or(Time()) + kSavingTime;
    };
    return is_named_latest(save.name)
               ? !run.pointed_at
               : RE2::FullMatch(save.name, bare) && std::ranges::none_of(run.saves, is_later);
}

const Save* latest_of(const Run& run) {
    const Save* resumed = run.resumed();
    return resumed != nullptr && !run.pointed_at && is_named_latest(resumed->name) ? resumed : nullptr;
}

std::string advice_after(const Planner& planner, const EditTarget& target, const Save& save) {
    const Save* latest = latest_for(target.run, save);
    const bool stays =
        latest != nullptr && std::ranges::count(planner.saves_after(), latest->name, &Save::name) > 0;
    return target.policy()->advice(stays ? *latest : save);
}

void update_latest(Planner& planner, const EditTarget& target, const Save& save,
                   const std::vector<NewFile>& files, bool force, JobContext& job) {
    const Run& run = target.run;
    const Save* latest = latest_for(run, save);
    LatestUpdater renewer(planner, target, save, files, job.quiet());
    if (latest != nullptr && latest->name != save.name) {
        renewer.renew(*latest, force);
    }
    for (const std::string& name : target.folder().names_in({})) {
        const Save* other = run.find(name);
        if (name == save.name ||
            (other != nullptr && (other == latest || follows_another(run, *other, save)))) {
            continue;
        }
        if (!is_named_latest(name)) {
            if (other != nullptr && is_rewritten_each_save(run, *other) && planner.keeps(*other)) {
                renewer.renew(*other, force);
            }
            continue;
        }
        // If there are several, Lightning takes the newest file. A link has the time of its target.
        const bool would_win =
            other != nullptr && latest != nullptr && planner.keeps(*other) && other->time >= save.time &&
            (save.pattern.empty() || (files.empty() && target.folder().is_link(latest->name)));
        if (would_win) {
            planner.remove(*other, Step::Action::SetAside);
        } else if (other == nullptr && target.folder().is_link(name) && save.files.size() == 1 &&
                   run.find(base_name(target.folder().storage().canonical(target.folder() / name))) !=
                       nullptr) {
            renewer.renew({.name = name, .path = target.folder() / name, .files = {name}}, force);
        }
    }
}

}  // namespace ckptscope
