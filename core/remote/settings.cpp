#include "core/remote/settings.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdlib>
#include <map>

#include "core/base/limits.h"
#include "core/codec/text_file.h"
#include "core/io/local_storage.h"

namespace ckptscope::remote {
namespace {

/// A value that is indented under another goes by both names: "s3.endpoint_url".
using Section = std::map<std::string, std::string>;
using Sections = std::map<std::string, Section>;

/// `[profile  "a b"]` gives "profile a b".
std::string section_name(std::string_view line) {
    std::string name(trimmed(line.substr(1, line.find(']') - 1)));
    RE2::Replace(&name, R"re(^(profile|services)\s+["']?(.*?)["']?$)re", R"(\1 \2)");
    return name;
}

Sections parse(std::string_view text) {
    Sections sections;
    Section* section = nullptr;
    std::string parent;
    std::size_t parent_indent = 0;
    for (const std::string_view whole : split(text, '\n')) {
        const std::string_view line = trimmed(whole);
        const std::size_t equals = line.find_first_of("=:");
        if (line.starts_with('[')) {
            section = &sections[section_name(line)];
            parent.clear();
        } else if (section != nullptr && equals != std::string_view::npos && !line.starts_with('#') &&
                   !line.starts_with(';')) {
            const std::string name = lower_case(trimmed(line.substr(0, equals)));
            std::string value(trimmed(line.substr(equals + 1)));
            RE2::Replace(&value, R"(\s+[#;].*$)", "");
            if (const std::size_t indent = whole.find_first_not_of(" \t");
                parent.empty() || indent <= parent_indent) {
                parent = value.empty() ? name + "." : "";
                parent_indent = indent;
            }
            (*section)[parent + name] = value;
        }
    }
    return sections;
}

class Sources {
public:
    explicit Sources(const Environment& environment)
        : environment_(&environment),
          config_(read("AWS_CONFIG_FILE", "config")),
          profile_name_(variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"})) {
        Sections credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials");
        const bool is_named = !profile_name_.empty() && profile_name_ != "default";
        profile_name_ = is_named ? profile_name_ : "default";
        if (is_named && !credentials.contains(profile_name_) &&
            !config_.contains("profile " + profile_name_)) {
            throw bad_request(fmt::format("there is no AWS profile \"{}\"", profile_name_),
                              "AWS_PROFILE names a section of ~/.aws/credentials or ~/.aws/config.");
        }
        profile_ = std::move(credentials[profile_name_]);
        // Never combine the key from one file with the token from the other.
        const bool has_key = profile_.contains("aws_access_key_id");
        for (const std::string& name : {"profile " + profile_name_, std::string(is_named ? "" : "default")}) {
            std::ranges::copy_if(
                config_[name], std::inserter(profile_, profile_.end()),
                [has_key](const auto& entry) { return !has_key || !entry.first.starts_with("aws_"); });
        }
    }

    /// The first of these that is set.
    std::string variable(std::initializer_list<const char*> names) const {
        for (const char* name : names) {
            if (std::string value(trimmed((*environment_)(name))); !value.empty()) {
                return value;
            }
        }
        return {};
    }

    std::string setting(std::initializer_list<const char*> variables, const std::string& name) {
        const std::string value = variable(variables);
        return value.empty() ? profile_[name] : value;
    }

    void add_key(Settings& settings) {
        settings.key_id = variable({"AWS_ACCESS_KEY_ID"});
        settings.secret = variable({"AWS_SECRET_ACCESS_KEY"});
        settings.token = variable({"AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"});
        settings.key_origin = "the environment";
        if (settings.key_id.empty() && settings.secret.empty()) {
            settings.key_id = profile_["aws_access_key_id"];
            settings.secret = profile_["aws_secret_access_key"];
            settings.token = profile_["aws_session_token"];
            settings.key_origin = fmt::format("the profile \"{}\"", profile_name_);
            require_plain_profile(!settings.key_id.empty());
        }
        if (settings.key_id.empty() != settings.secret.empty()) {
            throw bad_request(fmt::format("{} has only half of an AWS key", settings.key_origin),
                              "Both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY are needed, or neither.");
        }
        // They go into headers.
        if (!RE2::FullMatch(settings.key_id + settings.token, "[!-~]*")) {
            throw bad_request(fmt::format("the AWS key in {} holds a space or a character that no key has",
                                          settings.key_origin));
        }
    }

    std::string endpoint() {
        std::string url = variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
        for (const std::string& other : {config_["services " + profile_["services"]]["s3.endpoint_url"],
                                         profile_["s3.endpoint_url"], profile_["endpoint_url"]}) {
            url = url.empty() ? other : url;
        }
        url.erase(url.find_last_not_of('/') + 1);
        if (!url.empty() && !RE2::FullMatch(url, R"((?i)https?://[^/@?#\s]+[^@?#\s]*)")) {
            throw bad_request("the AWS endpoint is not of the form https://host or http://host:port",
                              "It is set by AWS_ENDPOINT_URL, or by endpoint_url in the profile.");
        }
        return url;
    }

private:
    Sections read(const char* override_variable, std::string_view name) const {
        const std::string home = variable({"HOME"});
        std::string path = variable({override_variable});
        path = path.empty() ? fmt::format("~/.aws/{}", name) : path;
        path = path.starts_with("~/") ? home + path.substr(1) : path;
        const LocalStorage disk;
        if (!disk.is_file(path)) {
            return {};
        }
        const std::string text =
            decode_text(read_bytes(Extent::whole(disk.file(path)), limits::kTextBytes)).text;
        if (text.find('\0') != std::string::npos) {
            throw damaged(path, "this is not UTF-8 text", "An editor may have saved it as UTF-16.");
        }
        return parse(text);
    }

    void require_plain_profile(bool has_key) const {
        for (const std::string_view way :
             {"role_arn", "credential_process", "sso_session", "sso_start_url"}) {
            if (profile_.contains(std::string(way)) && (!has_key || way == "role_arn")) {
                throw Error(Error::Kind::Unsupported,
                            {.cause = fmt::format("the AWS profile \"{}\" gets its key by {}, and ckptscope "
                                                  "uses only a key that is given directly",
                                                  profile_name_, way),
                             .hint = "`aws configure export-credentials --format env` gives one."});
            }
        }
    }

    const Environment* environment_;
    Sections config_;
    std::string profile_name_;
    Section profile_;
};

}  // namespace

std::string from_process(const char* variable) {
    const char* const value = std::getenv(variable);
    return value != nullptr ? value : "";
}

Settings read_settings(const Environment& environment) {
    constexpr int kUsualAttempts = 5;
    constexpr int kMostAttempts = 20;
    Sources sources(environment);
    Settings settings{.region = sources.setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region"),
                      .endpoint = sources.endpoint(),
                      .ca_bundle = sources.setting({"AWS_CA_BUNDLE"}, "ca_bundle")};
    sources.add_key(settings);
    settings.region = settings.region.empty() ? "us-east-1" : settings.region;
    if (!RE2::FullMatch(settings.region, R"([\w-]{1,63})")) {
        throw bad_request("the AWS region is not a name such as us-east-1",
                          "It is set by AWS_REGION, or by region in the profile.");
    }
    const std::string style = sources.setting({}, "s3.addressing_style");
    settings.names_bucket_in_host = style == "virtual" || (settings.endpoint.empty() && style != "path");
    settings.attempts = std::clamp(
        parse_number<int>(sources.setting({"AWS_MAX_ATTEMPTS"}, "max_attempts")).value_or(kUsualAttempts), 1,
        kMostAttempts);
    return settings;
}

}  // namespace ckptscope::remote
