#include "app/cli/matrix_report.h"

#include <fmt/format.h>

#include "core/base/natural_order.h"
#include "core/model/checkpoint/matrix_view.h"

namespace ckptscope::cli {

void add_spectrum(Spectra& spectra, const std::string& name, const VariableRef& variable,
                  const VariableRef& before, std::size_t count, const Invocation& call, JobContext& job,
                  Findings& findings) {
    if (!variable || kind_of(variable->dtype) != DTypeKind::Float ||
        !MatrixView::of(*variable, variable.checkpoint()->format)) {
        return;
    }
    try {
        spectra[name] = call.backend->spectrum(variable, before, count, job);
    } catch (const Error& error) {
        findings.push_back(Finding::of(error));
    }
}

void write_spectrum(JsonWriter& json, const Spectra& spectra, const std::string& name) {
    if (const auto found = spectra.find(name); found != spectra.end()) {
        const std::vector<double>& values = found->second.singular_values;
        json.field("singular_values", values.empty() ? std::nullopt : std::optional(values));
        json.field("effective_rank", found->second.effective_rank);
    }
}

void print_spectra(const Console& console, const Spectra& spectra, std::string_view title) {
    constexpr std::size_t kMostShown = 8;
    std::vector<std::string> names;
    std::ranges::transform(spectra, std::back_inserter(names), &Spectra::value_type::first);
    std::ranges::sort(names, natural_less);
    Table table({"Matrix", right("Effective rank"), std::string(title)});
    for (const std::string& name : names) {
        const auto& [values, rank] = spectra.at(name);
        std::string text = values.empty() ? "none: it holds NaN or Inf" : "";
        for (const double value : std::span(values).first(std::min(values.size(), kMostShown))) {
            text += figure_text(value) + " ";
        }
        const std::string beyond = values.empty() ? "" : fmt::format("over {}", values.size());
        table.add({name, rank ? grouped(*rank) : beyond,
                   std::string(trimmed(text)) +
                       (values.size() > kMostShown ? " … " + figure_text(values.back()) : "")});
    }
    table.print_section(console);
}

VocabularyPtr vocabulary_for(const Invocation& call, const CheckpointPtr& checkpoint, const std::string& path,
                             Findings& findings) {
    if (!path.empty()) {
        return call.backend->read_vocabulary(path, call.job->quiet());
    }
    try {
        const std::string beside = call.backend->find_vocabulary(checkpoint, call.job->quiet());
        return beside.empty() ? nullptr : call.backend->read_vocabulary(beside, call.job->quiet());
    } catch (const Error& error) {
        findings.push_back(Finding::warning(error.problem()));
        return nullptr;
    }
}

std::string row_text(std::int64_t row, const Vocabulary* vocabulary) {
    const std::string_view label = vocabulary != nullptr ? vocabulary->label(row) : "";
    return label.empty() ? std::to_string(row) : fmt::format("{} \"{}\"", row, label);
}

void write_label(JsonWriter& json, std::int64_t row, const Vocabulary* vocabulary) {
    json.field("label", unless_empty(vocabulary != nullptr ? vocabulary->label(row) : ""));
}

Record cast_record(const CastLoss& loss) {
    return {{"cast_overflows", loss.overflows},
            {"cast_flushed_share", loss.flushed_share()},
            {"cast_relative_l2", loss.relative_l2},
            {"cast_max_abs", loss.max_abs}};
}

void print_cast_losses(const Console& console, const Checkpoint& checkpoint,
                       std::vector<VariableCastLoss> losses, DType target) {
    std::erase_if(losses, [](const VariableCastLoss& each) { return each.second.failure.has_value(); });
    std::ranges::stable_sort(losses, std::greater(), [](const VariableCastLoss& each) {
        const CastLoss& loss = each.second.value;
        return std::tuple(loss.overflows, loss.flushed_share(), loss.relative_l2);
    });
    Table table({fmt::format("Cast to {}", name_of(target)), right("Overflows"), right("Flushed to zero"),
                 right("Relative error"), right("Largest error")});
    for (const auto& [index, outcome] : losses) {
        const CastLoss& loss = outcome.value;
        table.add(
            {checkpoint.variables[index].readable_name(), grouped(loss.overflows),
             percent_text(loss.flushed_share()), percent_text(loss.relative_l2), figure_text(loss.max_abs)},
            loss.overflows > 0 || loss.flushed_share() > 0.01 ? Tone::Warning : Tone::Plain);
    }
    table.print_section(console);
}

}  // namespace ckptscope::cli
