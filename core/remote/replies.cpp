#include "core/remote/replies.h"

#include <fmt/format.h>
#include <pugixml.hpp>
#include <re2/re2.h>

#include "core/remote/libcurl.h"

namespace ckptscope::remote {
namespace {

/// The clock's own duration type covers only a few centuries.
Time time_at(std::chrono::sys_seconds moment) {
    constexpr std::chrono::sys_days kLatest = std::chrono::year(2200) / 1 / 1;
    return std::clamp<std::chrono::sys_seconds>(moment, {}, kLatest);
}

/// "2026-03-05T17:15:00.250Z"
Time iso_time(const std::string& text) {
    static const RE2 form(R"((\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.(\d{1,9}))?)");
    int year = 0;
    unsigned month = 0;
    unsigned day = 0;
    int hour = 0;
    int minute = 0;
    int second = 0;
    std::string fraction;
    if (!RE2::PartialMatch(text, form, &year, &month, &day, &hour, &minute, &second, &fraction)) {
        return {};
    }
    using namespace std::chrono;
    fraction.resize(9, '0');
    return time_at(sys_days(std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)) +
                   hours(hour) + minutes(minute) + seconds(second)) +
           nanoseconds(parse_number<std::int64_t>(fraction).value_or(0));
}

/// The ETag is sent back in a header, so one with unusual characters is ignored.
std::string bare_etag(const std::string& text) {
    static const RE2 form(R"re((?:W/)?"?([!#-~]*)"?)re");
    std::string etag;
    return RE2::FullMatch(text, form, &etag) ? etag : "";
}

/// In a listing, `+` encodes a space.
std::string url_decoded(std::string text) {
    std::ranges::replace(text, '+', ' ');
    int length = 0;
    const std::unique_ptr<char, void (*)(void*)> bytes(
        curl().easy_unescape(nullptr, text.c_str(), 0, &length), curl().free);
    return bytes ? std::string(bytes.get(), static_cast<std::size_t>(length)) : text;
}

std::string word_or_nothing(const std::string& text) {
    return RE2::FullMatch(text, R"([\w-]{1,63})") ? text : "";
}

}  // namespace

std::optional<Page> parse_page(const std::string& body) {
    pugi::xml_document document;
    const bool is_xml =
        document.load_buffer(body.data(), body.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
    const pugi::xml_node root = document.child("ListBucketResult");
    if (!is_xml || !root) {
        return std::nullopt;
    }
    const bool is_encoded = std::string_view(root.child_value("EncodingType")) == "url";
    const auto key = [is_encoded](const char* text) { return is_encoded ? url_decoded(text) : text; };
    Page page{.is_truncated = root.child("IsTruncated").text().as_bool(),
              .next_token = root.child_value("NextContinuationToken")};
    for (const pugi::xml_node object : root.children("Contents")) {
        page.objects.emplace_back(key(object.child_value("Key")),
                                  Version{.size = object.child("Size").text().as_ullong(),
                                          .modified = iso_time(object.child_value("LastModified")),
                                          .etag = bare_etag(object.child_value("ETag"))});
    }
    for (const pugi::xml_node prefix : root.children("CommonPrefixes")) {
        page.prefixes.push_back(key(prefix.child_value("Prefix")));
    }
    return page;
}

std::optional<Version> version_in(const HttpReply& reply) {
    const std::string range = reply.header("content-range");
    const std::optional<std::uint64_t> size = parse_number<std::uint64_t>(
        range.empty() ? reply.header("content-length") : range.substr(range.rfind('/') + 1));
    if (!size) {
        return std::nullopt;
    }
    const std::chrono::seconds modified(curl().getdate(reply.header("last-modified").c_str(), nullptr));
    return Version{.size = *size,
                   .modified = time_at(std::chrono::sys_seconds(modified)),
                   .etag = bare_etag(reply.header("etag"))};
}

bool holds(const HttpReply& reply, ByteRange range) {
    const std::string told = reply.header("content-range");
    return !reply.is_cut_off && reply.body.size() == range.length &&
           (told.empty() ? range.offset == 0
                         : told.starts_with(
                               fmt::format("bytes {}-{}/", range.offset, range.offset + range.length - 1)));
}

Refusal refusal_in(const HttpReply& reply) {
    pugi::xml_document document;
    document.load_buffer(reply.body.data(), reply.body.size());
    const pugi::xml_node error = document.child("Error");
    const std::string region = reply.header("x-amz-bucket-region");
    return {.code = word_or_nothing(error.child_value("Code")),
            .region = word_or_nothing(region.empty() ? error.child_value("Region") : region)};
}

}  // namespace ckptscope::remote
