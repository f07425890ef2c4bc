#include "core/model/checkpoint/renames.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "core/base/error.h"

namespace ckptscope {
namespace {

Rename split_at(std::string_view rule, std::size_t equals) {
    if (equals == std::string_view::npos) {
        throw bad_request(fmt::format("the rename \"{}\" has no `=`", rule), "Write it as OLD=NEW.");
    }
    return {std::string(rule.substr(0, equals)), std::string(rule.substr(equals + 1))};
}

}  // namespace

Rename Rename::parse_prefix(std::string_view rule) {
    return split_at(rule, rule.find('='));
}

Rename Rename::parse_regex(std::string_view rule) {
    Rename rename = split_at(rule, rule.rfind('='));
    rename.pattern_ = std::make_shared<const RE2>(rename.from_, RE2::Quiet);
    std::string mistake = rename.pattern_->error();
    if (!rename.pattern_->ok() || !rename.pattern_->CheckRewriteString(rename.to_, &mistake)) {
        throw bad_request(fmt::format("the rename \"{}\" is not a valid pattern ({})", rule, mistake));
    }
    return rename;
}

Rename Rename::of_scope(std::string from, std::string to, char separator) {
    Rename rename(std::move(from), std::move(to));
    rename.separator_ = separator;
    return rename;
}

std::optional<std::string> Rename::apply(std::string_view name) const {
    if (pattern_) {
        std::string result(name);
        return RE2::GlobalReplace(&result, *pattern_, to_) > 0 ? std::optional(result) : std::nullopt;
    }
    const bool ends_well = !separator_ || name.size() <= from_.size() || name[from_.size()] == separator_;
    return name.starts_with(from_) && ends_well ? std::optional(to_ + std::string(name.substr(from_.size())))
                                                : std::nullopt;
}

std::string Rename::as_regex() const {
    if (pattern_) {
        return text();
    }
    std::string rewrite = to_;
    RE2::GlobalReplace(&rewrite, R"(\\)", R"(\\\\)");
    return separator_ ? fmt::format(R"(^{}($|{})={}\1)", RE2::QuoteMeta(from_),
                                    RE2::QuoteMeta(std::string(1, *separator_)), rewrite)
                      : fmt::format("^{}={}", RE2::QuoteMeta(from_), rewrite);
}

std::string renamed(const std::vector<Rename>& rules, std::string_view name) {
    for (const Rename& rule : rules) {
        if (std::optional<std::string> result = rule.apply(name)) {
            return *std::move(result);
        }
    }
    return std::string(name);
}

}  // namespace ckptscope
