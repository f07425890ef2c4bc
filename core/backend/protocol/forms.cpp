#include "core/backend/protocol/forms.h"

#include <cmath>
#include <mutex>

#include "core/model/checkpoint/element_runs.h"
#include "core/model/checkpoint/joined_tables.h"
#include "core/model/source/read_context.h"

namespace ckptscope::protocol {
namespace {

/// There are a few dozen such names, and two schemes.
constexpr std::size_t kMostInterned = 65'536;
constexpr std::size_t kLongestInterned = 256;

Error read_elsewhere() {
    return unsupported({}, "these values are read only on the machine that has them");
}

class ListedFile final : public File {
public:
    explicit ListedFile(Form<File> form)
        : File(std::move(form.path), form.size),
          fault_(std::move(form.fault)),
          is_downloaded_(form.is_downloaded) {}

    const Problem* fault() const override { return fault_ ? &*fault_ : nullptr; }
    bool is_downloaded() const override { return is_downloaded_; }
    std::unique_ptr<FileReader> open(const JobLink& /*job*/) const override { throw read_elsewhere(); }

private:
    std::optional<Problem> fault_;
    bool is_downloaded_;
};

class ListedSource final : public Source {
public:
    explicit ListedSource(Form<Source> form)
        : form_(std::move(form)),
          encoding_(form_.encoding.empty()
                        ? nullptr
                        : std::make_unique<StoredEncoding>(StoredEncoding{.name = form_.encoding})) {}

    std::unique_ptr<ElementReader> open(ReadContext& /*context*/) const override { throw read_elsewhere(); }
    std::vector<Extent> extents() const override { return form_.extents; }
    bool can_seek() const override { return form_.can_seek; }
    std::size_t slice_count() const override { return form_.slice_count; }
    bool has_scale() const override { return form_.has_scale; }
    const StoredEncoding* encoding() const override { return encoding_.get(); }
    std::optional<std::vector<Extent>> element_bytes(ReadContext& /*context*/) const override {
        return form_.is_in_order ? std::optional(form_.extents) : std::nullopt;
    }

private:
    Form<Source> form_;
    std::unique_ptr<StoredEncoding> encoding_;
};

}  // namespace

std::string_view interned(std::string text) {
    static std::mutex mutex;
    static std::set<std::string> texts;
    const std::scoped_lock lock(mutex);
    require(text.size() <= kLongestInterned && (texts.size() < kMostInterned || texts.contains(text)),
            "name");
    return *texts.insert(std::move(text)).first;
}

Form<long double> Form<long double>::of(long double value, Translator& /*translator*/) {
    const auto rounded = static_cast<double>(value);
    return {rounded, std::isfinite(rounded) ? static_cast<double>(value - rounded) : 0};
}

long double Form<long double>::make(Translator& /*translator*/) const {
    // Adding 0 would turn -0 into 0.
    return remainder == 0 ? rounded : static_cast<long double>(rounded) + remainder;
}

Form<Time> Form<Time>::of(const Time& value, Translator& /*translator*/) {
    return {value.time_since_epoch().count()};
}

Time Form<Time>::make(Translator& /*translator*/) const {
    // As for a file's time, so that subtracting two cannot overflow.
    constexpr std::int64_t kLatest = 9'000'000'001'000'000'000;
    return Time(Time::duration(std::clamp<std::int64_t>(ticks, 0, kLatest)));
}

Form<std::chrono::duration<double>> Form<std::chrono::duration<double>>::of(
    const std::chrono::duration<double>& value, Translator& /*translator*/) {
    return {value.count()};
}

std::chrono::duration<double> Form<std::chrono::duration<double>>::make(Translator& /*translator*/) const {
    return std::chrono::duration<double>(seconds);
}

Form<Hint> Form<Hint>::of(const Hint& value, Translator& /*translator*/) {
    return {value.sentences()};
}

Hint Form<Hint>::make(Translator& /*translator*/) && {
    return Hint::of(std::move(sentences));
}

Form<Error> Form<Error>::of(const Error& value, Translator& /*translator*/) {
    return {value.kind(), value.problem()};
}

Error Form<Error>::make(Translator& /*translator*/) && {
    return {kind, std::move(problem)};
}

Form<Rename> Form<Rename>::of(const Rename& value, Translator& /*translator*/) {
    return {value.from(), value.to(), value.is_a_regex(), value.separator()};
}

Rename Form<Rename>::make(Translator& /*translator*/) && {
    if (is_a_regex) {
        return Rename::parse_regex(from + "=" + to);
    }
    return separator ? Rename::of_scope(std::move(from), std::move(to), *separator)
                     : Rename(std::move(from), std::move(to));
}

Form<Values> Form<Values>::of(const Values& value, Translator& /*translator*/) {
    Form form{.dtype = value.dtype(), .count = value.size(), .bytes = std::string(chars_of(value.bytes()))};
    for (std::size_t index = 0; value.dtype() == DType::String && index < value.size(); ++index) {
        form.strings.push_back(value.string(index));
    }
    return form;
}

Values Form<Values>::make(Translator& /*translator*/) && {
    require(checked_product(count, width_of(dtype)) == bytes.size() &&
                strings.size() == (dtype == DType::String ? count : 0),
            "list of values");
    Values values(dtype, count);
    std::ranges::copy(bytes_of(bytes), values.bytes(0, count).begin());
    for (std::size_t index = 0; index < strings.size(); ++index) {
        values.string(index) = std::move(strings[index]);
    }
    return values;
}

Form<WordList> Form<WordList>::of(const WordList& value, Translator& /*translator*/) {
    Form form;
    for (const std::string_view word : value.all()) {
        form.text += word;
        form.lengths.push_back(static_cast<std::uint32_t>(word.size()));
    }
    return form;
}

WordList Form<WordList>::make(Translator& /*translator*/) const {
    WordList words;
    words.reserve(lengths.size(), text.size());
    for (std::string_view rest = text; const std::uint32_t length : lengths) {
        require(length <= rest.size(), "list of words");
        words.push_back(rest.substr(0, length));
        rest.remove_prefix(length);
    }
    return words;
}

Form<File> Form<File>::of(const File& value, Translator& /*translator*/) {
    return {value.path(), value.size(),
            value.fault() != nullptr ? std::optional(*value.fault()) : std::nullopt, value.is_downloaded()};
}

FilePtr Form<File>::make(Translator& /*translator*/) && {
    return std::make_shared<const ListedFile>(std::move(*this));
}

Form<Source> Form<Source>::of(const Source& value, Translator& /*translator*/) {
    Form form{value.extents(), value.slice_count(), value.can_seek(), value.has_scale()};
    form.is_in_order = form.extents.size() > 1 && holds_elements_in_order(value, form.extents);
    form.encoding = value.encoding() != nullptr ? value.encoding()->name : "";
    return form;
}

SourcePtr Form<Source>::make(Translator& /*translator*/) && {
    return std::make_shared<const ListedSource>(std::move(*this));
}

Form<const TableScheme*> Form<const TableScheme*>::of(const TableScheme* value, Translator& /*translator*/) {
    Form form{value->framework, value->buckets, value->part_mark};
    std::ranges::copy(value->admitted.by_column, std::back_inserter(form.suffixes));
    std::ranges::copy(value->filtered.by_column, std::back_inserter(form.suffixes));
    return form;
}

const TableScheme* Form<const TableScheme*>::make(Translator& /*translator*/) const {
    static std::mutex mutex;
    static std::map<decltype(std::tuple(framework, buckets, part_mark, suffixes)), TableScheme> schemes;
    const std::scoped_lock lock(mutex);
    require(buckets > 0 && suffixes.size() == 2 * kKeyColumns.size() && schemes.size() < kMostInterned,
            "table");
    TableScheme scheme{.framework = framework, .buckets = buckets, .part_mark = part_mark};
    std::ranges::copy(std::span(suffixes).first(kKeyColumns.size()), scheme.admitted.by_column.begin());
    std::ranges::copy(std::span(suffixes).last(kKeyColumns.size()), scheme.filtered.by_column.begin());
    return &schemes.try_emplace({framework, buckets, part_mark, suffixes}, scheme).first->second;
}

Form<CheckpointPtr> Form<CheckpointPtr>::of(const CheckpointPtr& value, Translator& translator) {
    return {value ? translator.checkpoint_to_send(value) : CheckpointReference()};
}

CheckpointPtr Form<CheckpointPtr>::make(Translator& translator) const {
    return reference.number != 0 ? translator.checkpoint_received(reference) : nullptr;
}

Form<HandlePtr> Form<HandlePtr>::of(const HandlePtr& value, Translator& translator) {
    return {value ? translator.handle_to_send(value) : 0};
}

HandlePtr Form<HandlePtr>::make(Translator& translator) const {
    return number != 0 ? translator.handle_received(number) : nullptr;
}

Form<VariableRef> Form<VariableRef>::of(const VariableRef& value, Translator& /*translator*/) {
    return value ? Form{value.checkpoint(), value.index(), value->shape, value->shape_is_known} : Form();
}

VariableRef Form<VariableRef>::make(Translator& /*translator*/) const {
    return checkpoint ? VariableRef(checkpoint, index).viewed_as(shape, shape_is_known) : VariableRef();
}

Form<TableRef> Form<TableRef>::of(const TableRef& value, Translator& /*translator*/) {
    return {value.checkpoint, value.table->name.text()};
}

TableRef Form<TableRef>::make(Translator& /*translator*/) const {
    require(checkpoint != nullptr, "table");
    return {checkpoint, find_table(*checkpoint, name)};
}

}  // namespace ckptscope::protocol
