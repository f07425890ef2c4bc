#include "core/backend/command_text.h"

#include "tests/app/change_fixture.h"

namespace ckptscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CommandText : public ChangeTest {
protected:
    /// As bash splits the command, without the program's name.
    std::vector<std::string> words_of(const ChangeRequest& request) const {
        const std::string script =
            out.write("words.sh", "printf '%s\\0' " + command_for(request, *backend) + " > \"$0.out\"");
        EXPECT_EQ(std::system(("bash " + script).c_str()), 0);  // NOLINT: a shell is what reads it
        const std::string text = read_file(script + ".out");
        const std::vector<std::string_view> words = split(text, '\0');
        return {words.begin() + 1, words.end() - 1};
    }

    /// The command writes what the request itself does.
    void expect_same_result(Draft draft) const {
        JobContext job;
        const Preview preview =
            backend->plan(backend->begin_planning(), request::Write{draft, {.path = out / "direct"}}, job);
        ASSERT_FALSE(preview.refusal) << preview.refusal->what();
        backend->commit(preview.id, job);
        change(words_of(request::Write{std::move(draft), {.path = out / "typed"}}));
        EXPECT_EQ(digest(open(out / "typed")), digest(open(out / "direct")));
    }

    BackendPtr backend = Backend::local();
};

TEST_F(CommandText, ARestoreFromSeveralSourcesWithFurtherEdits) {
    write_tensorflow_run(run);
    Draft draft{{.dropped = {"global_step"},
                 .cast = DType::Float64,
                 .renames = {Rename::of_scope("w", "a\\b", '/')},
                 .shards = 1},
                {.path = run / "model-30"}};
    draft.restorations = {{.source = {.path = run / "model-10"},
                           .targets = {"w"},
                           .slots = Slots::Zero,
                           .rows = {.kind = RowChoice::Kind::Listed, .list = "0, 0"}},
                          {.source = {.path = run / "model-20"}, .targets = {"b"}}};
    expect_same_result(draft);
    EXPECT_THAT(values(out / "typed", "a\\b/Adam"), ElementsAre(0, 2));
}

TEST_F(CommandText, NamesStayTextInTheShell) {
    Bundle bundle;
    const std::set<std::string> odd = {"-x", "it's $(here) *", "two\nlines\xFF", "é"};
    for (const std::string& name : odd) {
        bundle.add(name, {1}, packed<float>({1}));
    }
    bundle.add("stays", {1}, packed<float>({2}));
    expect_same_result({{.dropped = odd}, {.path = bundle.write(run, "a b")}});
    EXPECT_EQ(open(out / "typed").variables.size(), 1);
}

TEST_F(CommandText, ADeletionStillAsks) {
    write_tensorflow_run(run);
    const std::vector<std::string> words =
        words_of(request::Prune{run.root(), {.rules = {.last = 1, .every = 20, .hours = 0}}});
    EXPECT_THAT(words, ElementsAre("prune", run.root(), "--keep-last", "1", "--keep-every", "20",
                                   "--keep-hours", "0"));
    EXPECT_THAT(cli(words_of(request::Remove{{run / "model-10", run / "model-20"}})).err,
                HasSubstr("confirmation is needed"));
}

}  // namespace
}  // namespace ckptscope::test
