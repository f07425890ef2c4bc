#include "core/analysis/compare/compare_runs.h"

#include <re2/re2.h>

#include "core/analysis/compare/comparison.h"
#include "core/base/limits.h"
#include "core/codec/json_text.h"
#include "core/codec/text_file.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/checkpoint/other_values.h"
#include "core/model/run/loss_curve.h"

namespace ckptscope {

namespace {

using Settings = std::map<std::string, std::string>;

void add_json_settings(const nlohmann::json& value, const std::string& path, Settings& settings) {
    if (!value.is_object()) {
        settings[path] = value.is_string() ? value.get<std::string>() : value.dump();
        return;
    }
    for (const auto& [key, member] : value.items()) {
        add_json_settings(member, std::string(path).append(path.ends_with(':') ? "" : ".").append(key),
                          settings);
    }
}

Settings settings_of(const Checkpoint& save) {
    // Counters, random states and logs differ between any two runs, and are not what the user chose.
    static const RE2 state(
        R"(rng|random_state|trainer_state|(^|[.:])(loops|callbacks|state)\.|\.params(\.|$)|_last_lr|_step_count)",
        RE2::Latin1);
    Settings settings = plain_values_of(save);
    for (const FilePtr& document : save.documents) {
        const std::string name(document->name());
        if (RE2::PartialMatch(name, state)) {
            continue;
        }
        const std::string text = decode_text(read_head(document, limits::kTextBytes)).text;
        if (const nlohmann::json json = parse_json_object(text, document->path()); json.is_object()) {
            add_json_settings(json, name + ":", settings);
        } else {
            settings[name] =
                count_of(split(text, '\n').size(), "line") + ", digest " + digest_of(text).substr(0, 8);
        }
    }
    std::erase_if(settings, [](const auto& setting) { return RE2::PartialMatch(setting.first, state); });
    return settings;
}

std::vector<RunComparison::Setting> differing_settings(const Checkpoint& a, const Checkpoint& b) {
    std::map<std::string, RunComparison::Setting> all;
    for (const auto& [name, value] : settings_of(a)) {
        all[name] = {.name = name, .a = value};
    }
    for (const auto& [name, value] : settings_of(b)) {
        all[name].name = name;
        all[name].b = value;
    }
    std::vector<RunComparison::Setting> differing;
    for (auto& [name, setting] : all) {
        if (setting.a != setting.b) {
            differing.push_back(std::move(setting));
        }
    }
    return differing;
}

/// Where two saves share a step, the one with that step in its name.
std::map<double, const Save*> saves_by_position(const Run& run) {
    std::map<double, const Save*> saves;
    for (const Save& save : run.saves) {
        if (is_sound(save) && save.position && (!saves.contains(*save.position) || !save.pattern.empty())) {
            saves[*save.position] = &save;
        }
    }
    return saves;
}

void measure_distance(const Checkpoint& a, const Checkpoint& b, const Cache& cache,
                      RunComparison::Point& point, JobContext& job) {
    std::vector<Pairing> pairings = pair_variables(a, b, {});
    std::erase_if(pairings, [&](const Pairing& pairing) {
        return !pairing.a || !pairing.b || !is_float_parameter(b.variables[*pairing.b]);
    });
    for (const ComparisonRow& row : compare(a, b, std::move(pairings), {}, cache, job)) {
        if (row.failure) {
            throw Error(Error::Kind::Damaged, *row.failure);
        }
        point.variables += row.has_statistics() ? 1U : 0U;
        point.distance.add(row.difference);
    }
}

}  // namespace

RunComparison compare_runs(const Run& a, const Run& b, const std::function<Checkpoint(const Save&)>& open,
                           const Cache& cache, JobContext& job) {
    RunComparison result;
    std::vector<std::pair<const Save*, const Save*>> pairs;
    const std::map<double, const Save*> of_b = saves_by_position(b);
    for (const auto& [position, save] : saves_by_position(a)) {
        if (a.unit == b.unit && of_b.contains(position)) {
            pairs.emplace_back(save, of_b.at(position));
            job.expect(save->bytes);
        }
    }
    std::pair newest(a.representative(), b.representative());
    for (const auto& [one, other] : pairs) {
        RunComparison::Point point{
            .position = one->position.value_or(0), .save_a = one->name, .save_b = other->name};
        JobContext part(job, one->bytes);
        try {
            measure_distance(join_tables(open(*one)), join_tables(open(*other)), cache, point, part);
            result.points.push_back(std::move(point));
            newest = {one, other};
        } catch (const Error& error) {
            result.findings.push_back(Finding::of(error));
        }
    }
    if (pairs.empty()) {
        add_warning(result.findings, b.folder,
                    "the two runs have no intact saves of the same " + std::string(a.unit));
    } else if (!result.points.empty() && result.points.back().variables == 0) {
        add_warning(result.findings, b.folder, "the two runs have no weights of the same name and shape");
        result.points.clear();
    }
    try {
        if (newest.first != nullptr && newest.second != nullptr) {
            result.settings = differing_settings(open(*newest.first), open(*newest.second));
        }
    } catch (const Error& error) {
        result.findings.push_back(Finding::of(error));
    }
    return result;
}

}  // namespace ckptscope
