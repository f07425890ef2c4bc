#pragma once

#include <map>

#include "app/cli/report.h"

// What several commands show of the inside of a variable.
namespace ckptscope::cli {

/// By the variable's name.
using Spectra = std::map<std::string, Spectrum>;

/// Adds the spectrum of a float matrix, or of its change since `before`. Other variables are skipped.
void add_spectrum(Spectra& spectra, const std::string& name, const VariableRef& variable,
                  const VariableRef& before, std::size_t count, const Invocation& call, JobContext& job,
                  Findings& findings);
/// The fields `singular_values` and `effective_rank`, if the variable has a spectrum.
void write_spectrum(JsonWriter& json, const Spectra& spectra, const std::string& name);
void print_spectra(const Console& console, const Spectra& spectra, std::string_view title);

/// The vocabulary at `path`, or without one the vocabulary beside the checkpoint. Null if there is none. If
/// one that was only found cannot be read, that is a warning.
VocabularyPtr vocabulary_for(const Invocation& call, const CheckpointPtr& checkpoint, const std::string& path,
                             Findings& findings);
/// Example: `17 "refund"`
std::string row_text(std::int64_t row, const Vocabulary* vocabulary);
/// The field `label`.
void write_label(JsonWriter& json, std::int64_t row, const Vocabulary* vocabulary);

Record cast_record(const CastLoss& loss);
/// A table of the variables that a cast changes, worst first.
void print_cast_losses(const Console& console, const Checkpoint& checkpoint,
                       std::vector<VariableCastLoss> losses, DType target);

}  // namespace ckptscope::cli
