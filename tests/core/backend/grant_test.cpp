#include "core/backend/remote/grant.h"

#include <gmock/gmock.h>

#include "core/backend/remote/client_translator.h"
#include "core/backend/remote/file_service.h"
#include "tests/support/reading.h"
#include "tests/support/runs.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Grants : public testing::Test {
protected:
    Grants() {
        write_tensorflow_run(home);
        home.write("secret", "mine");
        home.write(".ssh/id", "mine");
    }

    std::string sent(const std::string& name) const { return std::string(kClientRoot) + home / name; }

    std::string read(const std::string& name) {
        const protocol::RemoteEntry seen = all.status(home / name, unwatched).value();
        return error_of([&] { granted.read(sent(name), seen, 0, 1, unwatched); });
    }

    std::shared_ptr<Grant> grant(const std::string& checkpoint) {
        auto own = std::make_shared<Grant>();
        own->add_checkpoint(workspace, home / checkpoint, unwatched);
        granted.add(own);
        return own;
    }

    Scratch home;
    Workspace workspace;
    FileService all{workspace};
    GrantedFiles granted{all};
};

TEST_F(Grants, ShowAHostOnlyTheFilesOfTheSource) {
    const auto kept = grant("model-10");
    std::vector<std::string> names;
    for (const protocol::RemoteEntry& each :
         granted.list(std::string(kClientRoot) + home.root(), unwatched)) {
        names.push_back(each.entry.name);
    }
    EXPECT_THAT(
        names, ElementsAre("model-10.data-00000-of-00002", "model-10.data-00001-of-00002", "model-10.index"));
    EXPECT_EQ(read("model-10.index"), "no error");
    for (const char* name : {"secret", ".ssh/id", "model-20.index"}) {
        EXPECT_THAT(read(name), HasSubstr("not among the files"));
        EXPECT_EQ(granted.status(sent(name), unwatched), std::nullopt);
    }
    EXPECT_TRUE(granted.measure(sent("model-20"), {"w"}, unwatched).empty());
}

TEST_F(Grants, DoNotLeadOutOfAFolder) {
    write_paddle_run(home);
    const auto kept = grant("pass-00001");
    EXPECT_EQ(read("pass-00001/w"), "no error");
    EXPECT_THAT(read("pass-00001/../secret"), HasSubstr("not among the files"));
}

TEST_F(Grants, EndWithTheirPlan) {
    grant("model-10");
    EXPECT_THAT(read("model-10.index"), HasSubstr("not among the files"));
}

TEST(PathsFromAHost, CannotNameAFileOfThisMachineOrOfAnother) {
    const HostAccess access;
    const HostName host{"box"};
    ClientTranslator translator(access, host, {}, ClientTranslator::OtherPaths::Refused);
    for (const char* path : {"/run", "run", "ssh://(client)/run", "ssh://other/run", "s3://bucket/run"}) {
        EXPECT_THAT(translator.path_received(path, protocol::Text::Path), testing::StartsWith("ssh://box/"));
    }
}

}  // namespace
}  // namespace ckptscope::test
