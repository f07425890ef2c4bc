#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.h"

namespace ckptscope {

/// A save's name, with what each of its numbers means: `fold2-epoch=3-step=400-loss=0.25.ckpt`.
class NumberedName {
public:
    /// Classifies each number by the words around it.
    explicit NumberedName(std::string_view name);
    /// Parses all the names of one folder. If no word explains a number, the other names may.
    static std::vector<NumberedName> of_all(const std::vector<std::string>& names);

    /// Whether the name has a count or a date, by which saves can be ordered.
    bool is_ordered() const { return main_.has_value(); }
    /// The count that best shows how far training had got.
    std::optional<std::uint64_t> count() const;
    /// The unit of `count()`: "epoch", "pass" or "step".
    std::string_view unit() const;
    /// The count starts the name or follows a word such as "epoch", unlike the 50 of `resnet_50`.
    bool is_labelled() const;
    bool has_metric() const;
    /// Folders are often numbered for other reasons, so this requires a label, and nothing after the numbers.
    bool suits_a_folder() const;

    /// Its counts and dates, the most significant first.
    std::vector<std::uint64_t> order() const;
    /// The name without its counts and metrics, which the saves of one series share.
    std::string pattern() const;
    /// The numbers that tell trainings apart, such as a fold or a seed.
    std::string tags() const;

    /// Its metrics as they are written, with their signs.
    std::vector<std::string_view> metrics() const;

    /// The name of a later save. A date becomes `time`.
    std::string with_count(std::uint64_t count, Time time) const;
    /// `texts` has one for each of its `metrics()`.
    std::string with_metrics(const std::vector<std::string>& texts) const;
    /// The name with a leading zero on its count. A trainer parses that as the same number.
    std::string padded() const;

private:
    enum class Kind : std::uint8_t {
        Pass,
        Epoch,
        /// After a word such as "checkpoint".
        Count,
        Step,
        Unlabelled,
        Date,
        Metric,
        Tag,
    };
    struct Number {
        Kind kind = Kind::Tag;
        std::size_t start = 0;
        std::size_t length = 0;
        std::uint64_t value = 0;

        bool is_labelled() const { return kind <= Kind::Step; }
        bool orders() const { return kind <= Kind::Date; }
    };
    class Siblings;

    Kind kind_of_integer(const Number& number) const;
    Kind kind_of_decimal(const Number& number) const;
    void settle_by_position();

    std::string text_;
    std::vector<Number> numbers_;
    /// The number that gives its position in training.
    std::optional<std::size_t> main_;
};

/// The words and numbers of a pattern that identify a training: `fold 2`, `resnet 50`, `gen`.
std::string training_named_by(std::string pattern);

/// `last.ckpt`, `latest_net.pth`: a trainer rewrites it at each save, and resumes from it.
bool is_named_latest(std::string_view name);
/// `model_final.pth`
bool is_named_final(std::string_view name);

}  // namespace ckptscope
