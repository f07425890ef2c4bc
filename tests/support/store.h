#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "tests/support/scratch.h"

namespace ckptscope::test {

/// An S3 server on loopback, whose bucket `b` is a scratch folder. While it lives, the AWS settings of this
/// process name it and nothing else.
class Store {
public:
    enum class Kind : std::uint8_t { Mock, TlsMock, Rclone, AnonymousRclone };
    static constexpr const char* kSecret = "se:cr/et+KEY";

    explicit Store(Kind kind = Kind::Mock);
    Store(const Store&) = delete;
    Store& operator=(const Store&) = delete;
    ~Store();

    /// From `CKPTSCOPE_RCLONE`, or empty.
    static std::string rclone();

    /// Where the object or the folder of this key lies on the disk.
    std::string local(std::string_view key) const { return buckets_ / ("b/" + std::string(key)); }
    void put(const std::string& key, std::string_view bytes) const { buckets_.write("b/" + key, bytes); }
    /// Copies a folder in, and returns its location.
    std::string upload(const std::string& folder, const std::string& key) const;
    std::string certificate() const { return control_ / "certificate"; }
    /// Leaves its port closed.
    void stop();

    /// The mock lets `after` more requests pass, and then has this fault of s3_mock.py for `count`.
    void misbehave(std::string_view fault, std::size_t count = 1'000'000, std::size_t after = 0) const;
    /// What the mock has been asked: the client's port, the method, the path, the range, the token and the
    /// key.
    std::vector<std::string> requests() const;

private:
    void start(const std::vector<std::string>& command, std::string_view scheme);

    Scratch buckets_;
    Scratch control_;
    std::optional<pid_t> process_;
};

}  // namespace ckptscope::test
