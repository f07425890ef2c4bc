#include "core/edit/commit/journal_record.h"

#include <fmt/format.h>

#include "core/analysis/scan/cache.h"
#include "core/base/path.h"
#include "core/codec/crc32c.h"
#include "core/codec/message.h"
#include "core/codec/text_file.h"
#include "core/edit/commit/journal.pb.h"

namespace ckptscope {
namespace {

std::int64_t nanoseconds(Time time) {
    return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

Time time_from(std::int64_t nanoseconds) {
    return Time(std::chrono::nanoseconds(std::max<std::int64_t>(nanoseconds, 0)));
}

template <typename T>
std::optional<T> if_present(bool is_present, const T& value) {
    return is_present ? std::optional(value) : std::nullopt;
}

JournalRecord::Entry entry_from(const wire::Change::Step& message, const std::string& path) {
    JournalRecord::Entry entry{{.name = message.name(),
                                .save = message.save(),
                                .bytes = message.bytes(),
                                .commit_marker = message.mark(),
                                .stamp = {.is_folder = message.is_folder(),
                                          .files = message.files(),
                                          .bytes = message.bytes(),
                                          .modified = time_from(message.modified_ns())},
                                .is_swapped = message.is_swapped(),
                                .other_name = message.other_name(),
                                .from = message.from(),
                                .before = if_present(message.has_before(), message.before()),
                                .after = if_present(message.has_after(), message.after())},
                               message.serial(),
                               if_present(message.has_crc32c(), message.crc32c()),
                               if_present(message.has_save_time_ns(), time_from(message.save_time_ns()))};
    while (name_of(entry.action) != message.action() && entry.action != Step::Action::Delete) {
        entry.action = static_cast<Step::Action>(static_cast<int>(entry.action) + 1);
    }
    if (name_of(entry.action) != message.action() || entry.name.empty() ||
        (entry.action == Step::Action::Return && entry.from.empty())) {
        throw damaged(path, "one of the steps of this record is invalid");
    }
    return entry;
}

void fill(wire::Change::Step& message, const JournalRecord::Entry& entry) {
    message.set_action(std::string(name_of(entry.action)));
    message.set_name(entry.name);
    message.set_save(entry.save);
    message.set_mark(entry.commit_marker);
    message.set_from(entry.from);
    message.set_is_swapped(entry.is_swapped);
    message.set_other_name(entry.other_name);
    message.set_is_folder(entry.stamp.is_folder);
    message.set_files(entry.stamp.files);
    message.set_bytes(entry.stamp.bytes);
    message.set_modified_ns(nanoseconds(entry.stamp.modified));
    message.set_serial(entry.serial);
    if (entry.crc) {
        message.set_crc32c(*entry.crc);
    }
    if (entry.save_time) {
        message.set_save_time_ns(nanoseconds(*entry.save_time));
    }
    if (entry.before) {
        message.set_before(*entry.before);
    }
    if (entry.after) {
        message.set_after(*entry.after);
    }
}

using FaultMessages = google::protobuf::RepeatedPtrField<wire::Fault>;

void fill(FaultMessages& messages, const std::vector<Fault>& faults) {
    for (const Fault& fault : faults) {
        wire::Fault& message = *messages.Add();
        message.set_kind(std::string(name_of(fault.kind)));
        message.set_first_save(fault.first_save);
        message.mutable_variables()->Add(fault.variables.begin(), fault.variables.end());
        message.set_message(fault.message);
        message.set_earlier_saves(fault.earlier_saves);
        message.set_label(fault.label);
        for (const Fault::AffectedSave& save : fault.affected) {
            wire::Fault::Save& own = *message.add_affected();
            own.set_name(save.name);
            own.set_norm(save.norm);
        }
    }
}

std::vector<Fault> faults_from(const FaultMessages& messages) {
    constexpr std::array kKinds = {Fault::Kind::Divergence, Fault::Kind::Stalled,
                                   Fault::Kind::OptimizerReset};
    std::vector<Fault> faults;
    for (const wire::Fault& message : messages) {
        const auto* kind = std::ranges::find_if(
            kKinds, [&message](Fault::Kind each) { return name_of(each) == message.kind(); });
        if (kind == kKinds.end()) {
            continue;
        }
        Fault& fault =
            faults.emplace_back(Fault{.kind = *kind,
                                      .first_save = message.first_save(),
                                      .earlier_saves = message.earlier_saves(),
                                      .variables = {message.variables().begin(), message.variables().end()},
                                      .message = message.message(),
                                      .label = message.label()});
        for (const wire::Fault::Save& save : message.affected()) {
            fault.affected.push_back({.name = save.name(), .norm = save.norm()});
        }
    }
    return faults;
}

}  // namespace

std::string encoded_faults(const std::vector<Fault>& faults) {
    wire::Faults message;
    fill(*message.mutable_faults(), faults);
    return message.SerializeAsString();
}

std::vector<Fault> decoded_faults(std::string_view bytes) {
    wire::Faults message;
    return parse_binary(bytes, message) ? faults_from(message.faults()) : std::vector<Fault>();
}

JournalRecord JournalRecord::of(const Plan& plan, const Folder& folder) {
    JournalRecord change{.number = plan.number,
                         .title = plan.title,
                         .time = std::chrono::system_clock::now(),
                         .undoes = plan.undoes,
                         .resumed_before = plan.resumed_before,
                         .framework = plan.framework,
                         .home = home_of(folder),
                         .kept = plan.kept,
                         .faults = plan.faults};
    for (const Step& step : plan.steps) {
        const std::optional<Node> save =
            step.enclosing_save().empty() ? std::nullopt : folder.node(step.save);
        change.steps.emplace_back(Entry{step}).save_time =
            save ? std::optional(save->modified) : std::nullopt;
    }
    for (KeptFile& file : change.kept) {
        file.sample_crc = sample_crc_of(folder, file.name);
    }
    return change;
}

JournalRecord JournalRecord::parse(const std::string& text, const std::string& path) {
    wire::Change message;
    const std::optional<std::string> mistake =
        parse_text(decode_text(text).text, UnknownFields::Skip, message);
    if (message.version() > kLedgerVersionWithKeptFiles) {
        throw unsupported(path,
                          fmt::format("this record is of version {}, and this ckptscope knows version {}",
                                      message.version(), kLedgerVersionWithKeptFiles),
                          "Change this run with a later release.");
    }
    if (mistake || message.version() == 0) {
        throw damaged(path, "this record does not parse (" + mistake.value_or("it has no version") + ")");
    }
    JournalRecord change{.title = message.title(),
                         .time = time_from(message.time_ns()),
                         .undoes = if_present(message.has_undoes(), message.undoes()),
                         .resumed_before = if_present(message.has_resumed_before(), message.resumed_before()),
                         .framework = message.framework(),
                         .home = message.home(),
                         .exchanges = message.exchanges(),
                         .faults = faults_from(message.faults())};
    for (const wire::Change::Step& step : message.steps()) {
        change.steps.push_back(entry_from(step, path));
    }
    for (const wire::Change::KeptFile& file : message.kept()) {
        change.kept.push_back(
            {.name = file.name(),
             .save = file.save(),
             .stamp = {.files = 1, .bytes = file.bytes(), .modified = time_from(file.modified_ns())},
             .sample_crc = file.sample_crc32c()});
    }
    return change;
}

std::string JournalRecord::text() const {
    wire::Change message;
    message.set_version(kept.empty() ? kLedgerVersion : kLedgerVersionWithKeptFiles);
    message.set_title(title);
    message.set_time_ns(nanoseconds(time));
    if (undoes) {
        message.set_undoes(*undoes);
    }
    if (resumed_before) {
        message.set_resumed_before(*resumed_before);
    }
    message.set_framework(framework);
    message.set_home(home);
    message.set_exchanges(exchanges);
    for (const Entry& entry : steps) {
        fill(*message.add_steps(), entry);
    }
    for (const KeptFile& file : kept) {
        wire::Change::KeptFile& own = *message.add_kept();
        own.set_name(file.name);
        own.set_save(file.save);
        own.set_bytes(file.stamp.bytes);
        own.set_modified_ns(nanoseconds(file.stamp.modified));
        own.set_sample_crc32c(file.sample_crc);
    }
    fill(*message.mutable_faults(), faults);
    return text_of(message);
}

bool JournalRecord::has(Step::Action action) const {
    return std::ranges::find(steps, action, &Step::action) != steps.end();
}

bool JournalRecord::is_written_by(const Entry& step, const Folder& folder, const std::string& place,
                                  ReadContext& context) const {
    std::set<std::string> left_out;
    for (const KeptFile& file : kept) {
        if (is_within(file.name, step.name)) {
            left_out.insert(file.name.substr(step.name.size()));
        }
    }
    return step.crc && step.crc == crc_of(folder, place, context, left_out);
}

std::string home_of(const Folder& folder) {
    return digest_of(folder.storage().canonical(folder.path()));
}

std::uint32_t sample_crc_of(const Folder& folder, const std::string& name) {
    const FilePtr file = folder.storage().file(folder / name);
    if (const Problem* fault = file->fault()) {
        // A link may lead to a folder, or nowhere.
        return folder.is_link(name) ? 0 : throw Error(Error::Kind::InputOutput, *fault);
    }
    if (file->size() <= kSampledBytes) {
        return crc32c(bytes_of(read_head(file, kSampledBytes)));
    }
    constexpr std::uint64_t kBlocks = 32;
    constexpr std::uint64_t kBlockBytes = kSampledBytes / kBlocks;
    const std::uint64_t stride = (file->size() - kBlockBytes) / (kBlocks - 1);
    const auto descriptor = file->keep_open();
    std::uint32_t crc = 0;
    for (std::uint64_t block = 0; block < kBlocks; ++block) {
        crc = crc32c(bytes_of(read_bytes(Extent::whole(file).part(block * stride, kBlockBytes), kBlockBytes)),
                     crc);
    }
    return crc;
}

std::uint32_t crc_of(const Folder& folder, const std::string& name, ReadContext& context,
                     const std::set<std::string>& left_out) {
    std::map<std::string, std::uint32_t> files;
    for (const std::string& file : folder.files_in(name)) {
        if (!left_out.contains(file.substr(name.size()))) {
            files.emplace(file, context.sum(Extent::whole(folder.storage().file(folder / file))));
        }
    }
    return crc_of(files);
}

std::uint32_t crc_of(const std::map<std::string, std::uint32_t>& files) {
    std::uint32_t crc = 0;
    for (const auto& [name, of_file] : files) {
        crc = crc32c(bytes_of(of_file), crc);
    }
    return crc;
}

}  // namespace ckptscope
