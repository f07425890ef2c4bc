#include "core/remote/http.h"

#include <gmock/gmock.h>

#include "core/remote/libcurl.h"
#include "tests/support/reading.h"

namespace ckptscope::test {
namespace {

template <CURLoption kUnknown>
// NOLINTNEXTLINE(modernize-avoid-variadic-functions): libcurl's own signature.
CURLcode set_all_but(CURL* /*handle*/, CURLoption option, ...) {
    return option == kUnknown ? CURLE_UNKNOWN_OPTION : CURLE_OK;
}

/// A libcurl that does not know one option, and that sends nothing.
template <CURLoption kUnknown>
std::string outcome_without(const remote::Settings& settings) {
    remote::Libcurl library = remote::curl();
    library.easy_setopt = set_all_but<kUnknown>;
    library.easy_perform = [](CURL* /*handle*/) -> CURLcode { throw bad_request("a request went out"); };
    return error_of([&] { remote::Http(std::chrono::seconds(1)).send({}, settings, library); });
}

TEST(Libcurl, NothingIsSentUnlessEveryOptionWasTaken) {
    using testing::HasSubstr;
    const remote::Settings with_key{.key_id = "id", .secret = "secret"};
    EXPECT_THAT(outcome_without<CURLOPT_AWS_SIGV4>(with_key), HasSubstr("cannot sign"));
    EXPECT_THAT(outcome_without<CURLOPT_HTTPAUTH>(with_key), HasSubstr("cannot sign"));
    EXPECT_THAT(outcome_without<CURLOPT_CAINFO>({.ca_bundle = "mine.pem"}), HasSubstr("refuses its option"));
    EXPECT_THAT(outcome_without<CURLOPT_AWS_SIGV4>({}), HasSubstr("request went out"));
}

}  // namespace
}  // namespace ckptscope::test
