#include "core/model/run/numbered_name.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ranges>

namespace ckptscope {
namespace {

constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::string_view kNameSeparators = "_-.=: ";
/// Of a date with its time: 20240131235959.
constexpr std::size_t kDateDigits = 14;

/// Matches bytes, since file names need not be UTF-8.
struct Words : RE2 {
    // NOLINTNEXTLINE(google-explicit-constructor,misc-explicit-constructor): as RE2 itself, for tables
    Words(const char* pattern) : RE2(std::string("(?is)") + pattern, RE2::Latin1) {}
};

/// The word that `text` ends in, separators aside.
std::string_view last_word(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(kNameSeparators) + 1);
    return text.substr(text.find_last_not_of(kLetters) + 1);
}

bool names_a_metric(std::string_view word) {
    static const Words metric(
        R"(.*(?:loss|acc|accuracy|score|error|reward|metric)|val|valid|err|auc|map|m?iou|dice|bleu|psnr|ssim|)"
        R"(wer|cer|ppl|fid|mae|r?mse)");
    return RE2::FullMatch(word, metric);
}

bool names_a_setting(std::string_view word) {
    static const Words setting(
        R"(.*(?:fold|seed|rank|shard)|part|layers?|run|trial|exp|version|v|split|worker|node|gpu|task|)"
        R"(stage|member|id|of|bs|lr|wd|dropout|alpha|beta|gamma|lambda|ema|size|dim|hidden|width|depth|res|)"
        R"(cv|ens|ensemble|rep|repeat|replica|subj|subject|class|block|expert|client|site|user|job|pruned|sparsity)");
    return RE2::FullMatch(word, setting);
}

std::uint64_t date_value(std::string_view text) {
    std::string digits;
    std::ranges::copy_if(text, std::back_inserter(digits), is_digit);
    digits.resize(kDateDigits, '0');
    return parse_number<std::uint64_t>(digits).value();
}

}  // namespace

/// Names with one pattern, and so with the same kinds of number in the same places.
class NumberedName::Siblings {
public:
    explicit Siblings(std::vector<NumberedName*> names) : names_(std::move(names)) {
        std::ranges::sort(names_, {}, &NumberedName::order);
    }

    void settle() {
        choose_main();
        for (std::size_t index = 0; index < first().numbers_.size(); ++index) {
            if (index != first().main_ && tells_trainings_apart(index)) {
                std::ranges::for_each(
                    names_, [index](NumberedName* name) { name->numbers_[index].kind = Kind::Tag; });
            }
        }
    }

private:
    const NumberedName& first() const { return *names_.front(); }
    Kind kind(std::size_t index) const { return first().numbers_[index].kind; }

    std::vector<std::uint64_t> column(std::size_t index) const {
        std::vector<std::uint64_t> values;
        std::ranges::transform(names_, std::back_inserter(values),
                               [index](const NumberedName* name) { return name->numbers_[index].value; });
        return values;
    }

    bool rises(std::size_t index) const {
        const std::vector<std::uint64_t> values = column(index);
        return std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
    }

    bool varies(std::size_t index) const {
        const std::vector<std::uint64_t> values = column(index);
        return std::ranges::min(values) != std::ranges::max(values);
    }

    /// A step is no less than the epoch before it, while a rank or a fold is small.
    bool is_below_an_earlier_count(std::size_t index) const {
        return std::ranges::any_of(std::views::iota(std::size_t{0}, index), [&](std::size_t earlier) {
            return kind(earlier) <= Kind::Unlabelled &&
                   (varies(earlier) || kind(earlier) != Kind::Unlabelled) &&
                   column(index).back() < column(earlier).back();
        });
    }

    /// The finest count that rises from save to save, or else the coarsest that varies.
    void choose_main() {
        std::vector<std::size_t> counts;
        for (std::size_t index = 0; index < first().numbers_.size(); ++index) {
            if (kind(index) < Kind::Unlabelled ||
                (kind(index) == Kind::Unlabelled && !is_below_an_earlier_count(index))) {
                counts.push_back(index);
            }
        }
        if (counts.size() < 2 || names_.size() < 2) {
            std::ranges::for_each(names_, [&](NumberedName* name) {
                name->main_ = counts.size() == 1 ? counts[0] : name->main_;
            });
            return;
        }
        std::ranges::stable_sort(counts, {}, std::bind_front(&Siblings::kind, this));
        const auto rising =
            std::ranges::find_if(counts.rbegin(), counts.rend(), std::bind_front(&Siblings::rises, this));
        const auto varying = std::ranges::find_if(counts, std::bind_front(&Siblings::varies, this));
        std::size_t main = varying != counts.end() ? *varying : counts.back();
        // In `model_SEED_STEP`, the step starts again for each seed.
        if (rising != counts.rend()) {
            main = *rising;
        } else if (kind(main) == Kind::Unlabelled) {
            main = counts.back();
        }
        std::ranges::for_each(names_, [main](NumberedName* name) { name->main_ = main; });
    }

    bool tells_trainings_apart(std::size_t index) const {
        const bool is_in_doubt = kind(index) == Kind::Unlabelled || kind(index) == Kind::Date;
        if (!is_in_doubt || !first().main_) {
            return false;
        }
        const std::vector<std::uint64_t> values = column(index);
        // Two saves are not written in the same minute, so a repeated time is when their training began.
        const bool is_a_start = kind(index) == Kind::Date && values.back() % 1'000'000 != 0 &&
                                std::ranges::adjacent_find(values) != values.end();
        return is_a_start || !rises(*first().main_) || !std::ranges::is_sorted(values) ||
               (kind(index) == Kind::Unlabelled && is_below_an_earlier_count(index));
    }

    std::vector<NumberedName*> names_;
};

NumberedName::NumberedName(std::string_view name) : text_(name) {
    static const Words token(
        R"(((?:19|20)\d\d[-_.](?:0[1-9]|1[0-2])[-_.][0-3]\d(?:[-_T ][0-2]\d[-_:.h]?[0-5]\d(?:[-_:.m]?[0-5]\d)?)?|)"
        R"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[-_T][0-2]\d[0-5]\d(?:[0-5]\d)?)(?:\D|$)|)"
        R"((\d+\.\d+(?:e[-+]?\d+)?|\de-\d+)|(\d+)|[-_=](nan|inf)(?:[-_.]|$))");
    std::array<re2::StringPiece, 5> groups;
    for (std::size_t at = 0;
         token.Match(text_, at, text_.size(), RE2::UNANCHORED, groups.data(), groups.size());) {
        const auto* const found =
            std::ranges::find_if(groups | std::views::drop(1), [](auto group) { return !group.empty(); });
        Number number{.start = static_cast<std::size_t>(found->data() - text_.data()),
                      .length = found->size()};
        const std::string_view digits = std::string_view(text_).substr(number.start, number.length);
        at = number.start + number.length;
        if (found == &groups[1]) {
            number.kind = Kind::Date;
            number.value = date_value(digits);
        } else if (found != &groups[3]) {
            number.kind = kind_of_decimal(number);
        } else if (const std::optional<std::uint64_t> value = parse_number<std::uint64_t>(digits)) {
            number.value = *value;
            number.kind = kind_of_integer(number);
        }
        numbers_.push_back(number);
    }
    settle_by_position();
}

NumberedName::Kind NumberedName::kind_of_decimal(const Number& number) const {
    const std::string_view word = last_word(std::string_view(text_).substr(0, number.start));
    // A script's settings come before the count, and what it has measured after.
    return names_a_metric(word) || (!names_a_setting(word) && std::ranges::any_of(numbers_, &Number::orders))
               ? Kind::Metric
               : Kind::Tag;
}

NumberedName::Kind NumberedName::kind_of_integer(const Number& number) const {
    static const std::array<std::pair<Words, Kind>, 4> labels = {{
        {".*epochs?|ep|e", Kind::Epoch},
        {".*pass", Kind::Pass},
        {".*(?:steps?|iters?|iterations?|updates?)|it|ba", Kind::Step},
        {".*(?:ckpt|checkpoint|snapshot)|cp|ckp|chkpt|round", Kind::Count},
    }};
    static const Words steps_follow(R"(_?(?:steps|iters|updates)(?:[-_.].*)?)");
    static const Words epochs_follow(R"((?:_?epochs|epoch|ep)(?:[-_.].*)?)");
    static const Words last_batch(R"(.*batch[-_=]?\d+(?:\D|\d+\.\d+)*(?:[hf]5)?)");
    static const Words shard_follows(R"(-of-\d.*)");
    const std::string_view before = std::string_view(text_).substr(0, number.start);
    const std::string_view after = std::string_view(text_).substr(number.start + number.length);
    const std::string_view word = last_word(before);
    if (RE2::FullMatch(after, shard_follows) || names_a_setting(word)) {
        return Kind::Tag;
    }
    if (RE2::FullMatch(after, steps_follow) || RE2::FullMatch(after, epochs_follow)) {
        return RE2::FullMatch(after, steps_follow) ? Kind::Step : Kind::Epoch;
    }
    for (const auto& [label, kind] : labels) {
        if (RE2::FullMatch(word, label)) {
            return kind;
        }
    }
    if (lower_case(word).ends_with("batch")) {  // Before another count, it is a size.
        return RE2::FullMatch(text_, last_batch) ? Kind::Step : Kind::Tag;
    }
    if (names_a_metric(word)) {
        return Kind::Metric;
    }
    if (word == "s" && std::ranges::any_of(numbers_, &Number::is_labelled)) {  // A step or a seed.
        return Kind::Unlabelled;
    }
    // Each of `best_model_0` to `best_model_4` is the result of a separate training.
    static const Words outcome(
        R"((?:.*[^a-z])?(?:final(?:[^a-z].*)?|best(?:[^a-z0-9]\D*)?\d\d?(?:\.\D+5?)?))");
    if (RE2::FullMatch(text_, outcome)) {
        return Kind::Tag;
    }
    // `resnet50` and `7b` name a model, unlike `model010000`.
    const bool ends_a_word =
        !word.empty() && before.ends_with(word) && number.length < (word == "model" ? 3U : 5U);
    const bool starts_a_word = after.find_first_of(kLetters) == 0;
    return ends_a_word || starts_a_word || before.ends_with('=') ? Kind::Tag : Kind::Unlabelled;
}

void NumberedName::settle_by_position() {
    static const Words of_mindspore(R"(.*-\d+_\d+\.(?:ckpt|safetensors))");
    if (RE2::FullMatch(text_, of_mindspore) && numbers_.size() >= 2 &&
        numbers_.back().kind == Kind::Unlabelled && numbers_[numbers_.size() - 2].orders()) {
        numbers_[numbers_.size() - 2].kind = Kind::Epoch;
        numbers_.back().kind = Kind::Step;
    }
    const auto labelled = std::ranges::find_if(numbers_, &Number::is_labelled);
    for (auto number = numbers_.begin(); labelled != numbers_.end() && number != labelled; ++number) {
        number->kind = number->kind == Kind::Unlabelled ? Kind::Tag : number->kind;
    }
    // The finest labelled count, else the last unlabelled one, else a date.
    const auto rank = [](const Number& number) {
        return number.is_labelled() ? static_cast<int>(number.kind) : -static_cast<int>(number.kind);
    };
    for (std::size_t index = 0; index < numbers_.size(); ++index) {
        if (numbers_[index].orders() && (!main_ || rank(numbers_[index]) >= rank(numbers_[*main_]))) {
            main_ = index;
        }
    }
}

std::vector<NumberedName> NumberedName::of_all(const std::vector<std::string>& names) {
    std::vector<NumberedName> all(names.begin(), names.end());
    std::map<std::pair<std::string, std::vector<Kind>>, std::vector<NumberedName*>> by_pattern;
    for (NumberedName& name : all) {
        std::vector<Kind> kinds;
        std::ranges::transform(name.numbers_, std::back_inserter(kinds), &Number::kind);
        by_pattern[{name.pattern(), kinds}].push_back(&name);
    }
    for (std::vector<NumberedName*>& siblings : by_pattern | std::views::values) {
        Siblings(std::move(siblings)).settle();
    }
    return all;
}

std::optional<std::uint64_t> NumberedName::count() const {
    return main_ && numbers_[*main_].kind != Kind::Date ? std::optional(numbers_[*main_].value)
                                                        : std::nullopt;
}

std::string_view NumberedName::unit() const {
    switch (main_ ? numbers_[*main_].kind : Kind::Step) {
        case Kind::Pass: return "pass";
        case Kind::Epoch: return "epoch";
        default: return "step";
    }
}

bool NumberedName::is_labelled() const {
    return count() && (numbers_[*main_].start == 0 || std::ranges::any_of(numbers_, &Number::is_labelled));
}

bool NumberedName::has_metric() const {
    return std::ranges::count(numbers_, Kind::Metric, &Number::kind) > 0;
}

bool NumberedName::suits_a_folder() const {
    return is_labelled() && numbers_.back().kind != Kind::Tag &&
           numbers_.back().start + numbers_.back().length == text_.size();
}

std::vector<std::uint64_t> NumberedName::order() const {
    std::vector<Number> ordering;
    std::ranges::copy_if(numbers_, std::back_inserter(ordering), &Number::orders);
    std::ranges::stable_sort(ordering, {}, &Number::kind);
    std::vector<std::uint64_t> values;
    std::ranges::transform(ordering, std::back_inserter(values), &Number::value);
    return values;
}

std::string NumberedName::pattern() const {
    static const Words signed_metric("([-_=])-/m");
    std::string pattern = text_;
    for (const Number& number : numbers_ | std::views::reverse) {
        if (number.kind != Kind::Tag) {  // No name has a slash.
            pattern.replace(number.start, number.length, number.kind == Kind::Metric ? "/m" : "/n");
        }
    }
    RE2::GlobalReplace(&pattern, signed_metric, R"(\1/m)");
    return pattern;
}

std::string NumberedName::tags() const {
    std::string tags;
    for (const Number& number : numbers_) {
        tags += number.kind == Kind::Tag ? text_.substr(number.start, number.length) + " " : "";
    }
    return tags;
}

std::string NumberedName::with_count(std::uint64_t count, Time time) const {
    const Number& number = numbers_.at(main_.value());
    std::string own = text_.substr(number.start, number.length);
    if (number.kind == Kind::Date) {
        std::string now = time_text(time);
        std::erase_if(now, std::not_fn(is_digit));
        for (std::size_t next = 0; char& character : own) {
            character = is_digit(character) ? now[next++] : character;
        }
    } else {
        own = fmt::format("{:0{}}", count, own[0] == '0' ? own.size() : 1);
    }
    return std::string(text_).replace(number.start, number.length, own);
}

std::vector<std::string_view> NumberedName::metrics() const {
    const std::string_view text = text_;
    std::vector<std::string_view> metrics;
    for (const Number& number : numbers_) {
        if (number.kind == Kind::Metric) {
            const std::string_view before = text.substr(0, number.start);
            const std::size_t sign =
                before.ends_with("--") || before.ends_with("_-") || before.ends_with("=-") ? 1 : 0;
            metrics.push_back(text.substr(number.start - sign, number.length + sign));
        }
    }
    return metrics;
}

std::string NumberedName::with_metrics(const std::vector<std::string>& texts) const {
    const std::vector<std::string_view> own = metrics();
    std::string name = text_;
    for (std::size_t index = own.size(); index-- > 0;) {
        name.replace(static_cast<std::size_t>(own[index].data() - text_.data()), own[index].size(),
                     texts.at(index));
    }
    return name;
}

std::string NumberedName::padded() const {
    return std::string(text_).insert(numbers_.at(main_.value()).start, "0");
}

std::string training_named_by(std::string pattern) {
    static const Words varying(
        R"(\w+=/m|/[nm]|/v\d+|-v\d+(?:\.|$)|\.(?:h5|hdf5|keras|json|msgpack)(?:\.bkp)?$)");
    static const Words token(R"(([a-z\x80-\xff]+|\d+))");
    static const Words of_any_save(
        R"(epochs?|ep|e|s|steps?|iters?|iterations?|it|updates?|batch|ba|pass|round|global|ckpt|checkpoint|snapshot|)"
        R"(cp|ckp|chkpt|best|last|latest|final|interrupt(?:ed)?|ema|model|net|weights|params|train|test|eval|)"
        R"(pth?|tar|gz|bin|pkl|npz|safetensors|pdparams)");
    RE2::GlobalReplace(&pattern, varying, " ");
    std::string words;
    std::string word;
    for (re2::StringPiece rest(pattern); RE2::FindAndConsume(&rest, token, &word);) {
        words += RE2::FullMatch(word, of_any_save) || names_a_metric(word) ? "" : word + " ";
    }
    return words;
}

bool is_named_latest(std::string_view name) {
    static const Words latest(R"((?:.*[-_.])?(?:last|latest)(?:[-_.].*)?)");
    return RE2::FullMatch(name, latest) && !NumberedName(name).is_ordered();
}

bool is_named_final(std::string_view name) {
    static const Words final(R"((?:.*[-_.])?final(?:[-_.].*)?)");
    return RE2::FullMatch(name, final);
}

}  // namespace ckptscope
