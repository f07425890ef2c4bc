#include "core/formats/numpy/npz_contents.h"

#include <fmt/format.h>

#include <set>

#include "core/formats/endings.h"
#include "core/formats/numpy/npy_array.h"
#include "core/formats/view_source.h"
#include "core/model/checkpoint/other_values.h"

namespace ckptscope::numpy {
namespace {

bool is_array(const ZipMember& member) {
    return member.name.ends_with(kArraySuffix);
}

std::string variable_name(const ZipMember& member) {
    return without_ending(member.name, kArraySuffix);
}

Error truncation(const FilePtr& file) {
    const std::vector<ZipMember> remains =
        list_zip_remains(Extent::whole(file), [](auto&&...) { return std::uint64_t{0}; });
    std::string cause = "the zip is truncated: its directory is missing";
    if (!remains.empty()) {
        cause +=
            fmt::format(", and so is {}{}",
                        remains.back().data.bytes.is_present() ? "whatever followed " : "all from within ",
                        variable_name(remains.back()));
    }
    return damaged(file->path(), cause, "A download or a save was interrupted.");
}

class NpzReader {
public:
    NpzReader(Checkpoint& checkpoint, JobContext& job) : checkpoint_(&checkpoint), job_(&job) {}

    /// `numpy.save` may have been called several times on the open file.
    void read_lone(const FilePtr& file) {
        origin_.is_npy = true;
        Extent rest = Extent::whole(file);
        while (rest.length >= kMagic.size() &&
               read_bytes(rest.part(0, kMagic.size()), kMagic.size()) == kMagic) {
            job_->throw_if_cancelled();
            const std::size_t number = origin_.arrays.size() + 1;
            const std::string name =
                number == 1 ? std::string(kNpyVariableName) : fmt::format("{}~{}", kNpyVariableName, number);
            std::uint64_t end = file->size();
            try {
                end = std::min(end, add(name, number == 1 ? "" : name, {.bytes = rest}));
            } catch (const Error& error) {
                if (number == 1) {
                    throw;
                }
                report(error, name);
            }
            rest = {.file = file, .offset = end, .length = file->size() - end};
        }
        if (rest.length > 0) {
            origin_.tail = rest;
            origin_.tail_name = add_variable(trailing_bytes(rest), std::string(kTrailingBytesName));
        }
    }

    void read_zip(const FilePtr& file) {
        if (!has_zip_end(Extent::whole(file))) {
            throw truncation(file);
        }
        std::map<std::string, Blob> arrays;  // If two have the same name, NumPy uses the later one.
        for (const ZipMember& member : list_zip(Extent::whole(file), *job_)) {
            checkpoint_->format.has_checksums |= member.data.checksum.has_value();
            if (const Problem* fault = member.data.bytes.file->fault();
                fault != nullptr && !is_array(member)) {
                checkpoint_->findings.push_back(Finding::error(*fault));
            } else if (member.is_misnamed) {
                report(damaged(file->path(),
                               fmt::format(
                                   "the member {} has another name in its local header, so NumPy fails on it",
                                   member.name)),
                       is_array(member) ? variable_name(member) : "");
            }
            if (is_array(member)) {
                arrays.insert_or_assign(variable_name(member), member.data);
                continue;
            }
            origin_.others.push_back(member);
            if (member.data.checksum) {
                checkpoint_->checksums.push_back(*member.data.checksum);
            }
        }
        for (const auto& [name, array] : arrays) {
            taken_.insert(name);
        }
        for (const auto& [name, array] : arrays) {
            job_->throw_if_cancelled();
            try {
                require_present(array.bytes);
                add(name, name, array);
            } catch (const Error& error) {
                report(error, name);
            }
        }
    }

    void finish() && {
        if (!facts_.empty()) {
            checkpoint_->facts.push_back(plain_values_fact(std::move(facts_)));
        }
        checkpoint_->origin = std::make_shared<const NpzOrigin>(std::move(origin_));
    }

private:
    void report(const Error& error, const std::string& name) {
        checkpoint_->findings.push_back(Finding::error(error.in_variable(name).problem()));
    }

    /// Returns the name that the variable gets.
    std::string add_variable(Variable variable, const std::string& name) {
        variable.name = name;
        while (!taken_.insert(variable.name).second) {
            variable.name = fmt::format("{}~{}", name, ++repeats_[name] + 1);
        }
        return checkpoint_->variables.emplace_back(std::move(variable)).name;
    }

    /// `scope` is the name prefix for arrays pickled inside it. Returns the offset after its last byte.
    std::uint64_t add(const std::string& name, const std::string& scope, const Blob& array) {
        StoredArray stored{.name = name, .objects = ObjectArray::read(array, scope, *job_)};
        const Blob whole = stored.objects ? stored.objects->blob : array;
        std::uint64_t end = whole.bytes.end();
        if (stored.objects && stored.objects->arrays.empty()) {
            stored.objects.reset();
        }
        if (!origin_.is_npy) {
            taken_.erase(name);
        }
        if (!stored.objects || stored.objects->has_other_data) {
            Variable variable = read_array(whole, origin_.is_npy);
            end = variable.pieces[0].source->extents()[0].end();
            stored.variable = add_variable(std::move(variable), name);
        }
        if (stored.objects) {
            for (ObjectArray::Inner& inner : stored.objects->arrays) {
                inner.variable.name =
                    add_variable(inner.variable, inner.variable.name.empty() ? name : inner.variable.name);
            }
            std::ranges::move(std::exchange(stored.objects->facts, {}), std::back_inserter(facts_));
        }
        origin_.arrays.push_back(std::move(stored));
        return end;
    }

    Checkpoint* checkpoint_;
    JobContext* job_;
    NpzOrigin origin_;
    std::vector<Fact> facts_;
    std::set<std::string> taken_;
    std::map<std::string, std::size_t> repeats_;
};

}  // namespace

bool is_lone_array(const FilePtr& file) {
    return read_head(file, kMagic.size()) == kMagic;
}

void read_arrays(const FilePtr& file, Checkpoint& checkpoint, JobContext& job) {
    const auto descriptor = file->keep_open();
    NpzReader reader(checkpoint, job);
    is_lone_array(file) ? reader.read_lone(file) : reader.read_zip(file);
    std::move(reader).finish();
}

}  // namespace ckptscope::numpy
