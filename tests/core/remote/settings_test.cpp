#include "core/remote/settings.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "core/remote/client.h"
#include "tests/support/reading.h"
#include "tests/support/scratch.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class AwsSettings : public testing::Test {
protected:
    remote::Settings read(std::map<std::string, std::string> variables = {}) const {
        variables.emplace("HOME", home.root());
        return remote::read_settings([&variables](const char* name) { return variables[name]; });
    }
    std::string refusal(const std::map<std::string, std::string>& variables) const {
        return error_of([&] { read(variables); });
    }

    Scratch home;
};

TEST_F(AwsSettings, WithNoneAccessIsAnonymousAndGoesToAws) {
    EXPECT_EQ(read().key_id, "");
    EXPECT_EQ(remote::url_of("runs", read()), "https://runs.s3.us-east-1.amazonaws.com");
    EXPECT_EQ(remote::url_of("my.runs", read({{"AWS_REGION", "cn-north-1"}})),
              "https://s3.cn-north-1.amazonaws.com.cn/my.runs");
}

TEST_F(AwsSettings, ACustomEndpointTakesTheBucketInThePathUnlessTheProfileSaysOtherwise) {
    EXPECT_EQ(remote::url_of("runs", read({{"AWS_ENDPOINT_URL", "http://store.test:9000/"}})),
              "http://store.test:9000/runs");
    home.write(".aws/config",
               "[default]\ns3 =\n  addressing_style = virtual\nendpoint_url = https://store.test\n");
    EXPECT_EQ(remote::url_of("runs", read()), "https://runs.store.test");
}

TEST_F(AwsSettings, TheEnvironmentBeatsTheProfileAndKeysAreNeverMixed) {
    home.write(".aws/credentials", "[work]\naws_access_key_id = a\naws_secret_access_key = b\n");
    home.write(".aws/config",
               "[default]\nregion = no\n[profile work]\nregion = r-1\naws_session_token = old\nservices = s\n"
               "[services s]\ns3 =\n  endpoint_url = http://store.test\n");
    const auto all = [](const remote::Settings& s) {
        return s.key_id + " " + s.secret + " " + s.token + " " + s.region + " " + s.endpoint;
    };
    EXPECT_EQ(all(read({{"AWS_PROFILE", "work"}})), "a b  r-1 http://store.test");
    EXPECT_EQ(all(read({{"AWS_PROFILE", "work"},
                        {"AWS_ACCESS_KEY_ID", "c"},
                        {"AWS_SECRET_ACCESS_KEY", "d"},
                        {"AWS_SESSION_TOKEN", "t"},
                        {"AWS_REGION", "r-2"},
                        {"AWS_ENDPOINT_URL", "https://other.test"}})),
              "c d t r-2 https://other.test");
}

TEST_F(AwsSettings, FilesAreReadAsAnyEditorSavesThem) {
    for (const char* text :
         {"\xEF\xBB\xBF[default]\r\naws_access_key_id=a\r\naws_secret_access_key=b/c=\r\n",
          "# mine\n[ default ] ; this one\n\tAWS_ACCESS_KEY_ID = a  # old\n\taws_secret_access_key : b/c=",
          "[default]\raws_access_key_id = a \raws_secret_access_key = b/c=\r"}) {
        const remote::Settings settings = read({{"AWS_SHARED_CREDENTIALS_FILE", home.write("keys", text)}});
        EXPECT_EQ(settings.key_id + " " + settings.secret, "a b/c=") << text;
    }
}

TEST_F(AwsSettings, MistakesAreNamedWithoutTheirValues) {
    EXPECT_THAT(refusal({{"AWS_PROFILE", "typo"}}), HasSubstr("no AWS profile \"typo\""));
    EXPECT_THAT(refusal({{"AWS_SECRET_ACCESS_KEY", "hush"}}),
                AllOf(HasSubstr("half"), Not(HasSubstr("hush"))));
    EXPECT_THAT(refusal({{"AWS_ENDPOINT_URL", "http://me:hush@store.test"}}),
                AllOf(HasSubstr("endpoint"), Not(HasSubstr("hush"))));
    EXPECT_THAT(refusal({{"AWS_ENDPOINT_URL", "file:///etc"}}), HasSubstr("endpoint"));
    EXPECT_THAT(refusal({{"AWS_REGION", "x.test/"}}), HasSubstr("region"));
    EXPECT_THAT(
        refusal(
            {{"AWS_ACCESS_KEY_ID", "a"}, {"AWS_SECRET_ACCESS_KEY", "b"}, {"AWS_SESSION_TOKEN", "c\nd: e"}}),
        HasSubstr("no key has"));
}

TEST_F(AwsSettings, AProgramThatAProfileNamesIsNotRun) {
    home.write(".aws/config", "[default]\ncredential_process = touch " + (home / "ran") + "\n");
    EXPECT_THAT(refusal({}), HasSubstr("export-credentials"));
    EXPECT_FALSE(std::filesystem::exists(home / "ran"));
}

}  // namespace
}  // namespace ckptscope::test
