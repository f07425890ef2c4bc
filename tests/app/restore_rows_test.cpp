#include "tests/app/change_fixture.h"
#include "tests/support/mindspore.h"
#include "tests/support/tables.h"
#include "tests/support/values.h"

namespace ckptscope::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class RestoringRows : public ChangeTest {
protected:
    std::string bundle(const std::string& name, const std::vector<Floats>& variables) const {
        Bundle built;
        for (const Floats& each : variables) {
            built.add(each.name, each.shape, packed(each.values));
        }
        return built.write(run, name);
    }

    std::vector<std::string> restoring(const std::string& base, const std::string& source,
                                       std::vector<std::string> more) {
        result = out / (std::to_string(++results) + std::filesystem::path(base).extension().string());
        more.insert(more.begin(), {"restore", base, "--out", result, "--from", source});
        return more;
    }

    std::string result;
    int results = 0;
};

TEST_F(RestoringRows, EveryFormatTakesListedRowsAndNaNRows) {
    const std::map<std::string, std::function<std::string(const Floats&)>> writers = {
        {".pt", [](const Floats& w) { return pt::torch_dict({w}); }},
        {".safetensors", [](const Floats& w) { return pt::safetensors({w}); }},
        {".npz", [](const Floats& w) { return pt::npz({w}); }},
        {".pdparams", [](const Floats& w) { return state_dict({w}); }},
        {".tar", [](const Floats& w) { return v2_tar({w}); }},
        {".ckpt", [](const Floats& w) { return ms::floats(w.name, {3, 2}, w.values); }}};
    for (const auto& [ending, write] : writers) {
        const std::string base = run.write("new" + ending, write({"w", {3, 2}, {1, 2, 3, kNaN, 5, 6}}));
        const std::string source = run.write("old" + ending, write({"w", {3, 2}, {-1, -2, -3, -4, -5, -6}}));
        EXPECT_THAT(change(restoring(base, source, {"--rows", "nonfinite"})),
                    AllOf(HasSubstr("replaces 1 of 3 rows, clears 1 NaN"), HasSubstr("holds no NaN")));
        EXPECT_THAT(values(result, "w"), ElementsAre(1, 2, -3, -4, 5, 6)) << ending;
        change(restoring(base, source, {"--match", "w", "--rows", "1:3"}));
        EXPECT_THAT(values(result, "w"), ElementsAre(1, 2, -3, -4, -5, -6)) << ending;
    }
}

TEST_F(RestoringRows, RanksThatHoldRowsOrColumnsOfTheVariable) {
    pt::write_dcp_run(run);
    change(restoring(run / "step-3", run / "step-1", {"--match", "w", "--rows", "0"}));
    EXPECT_THAT(values(result, "w"), ElementsAre(1, 1, 2, 3));
    change(restoring(run / "step-3", run / "step-1", {"--match", "w", "--rows", "1"}));
    EXPECT_THAT(values(result, "w"), ElementsAre(3, 1, 2, 3));
}

TEST_F(RestoringRows, AFlatParameterNeedsTheWidthOfItsRows) {
    write_pass(run, "pass-00000");
    write_pass(run, "pass-00001");
    run.write("pass-00001/w", parameter_file<float>({1, 2, 3, kNaN, 5, 6}));
    run.write("pass-00000/w", parameter_file<float>({-1, -2, -3, -4, -5, -6}));
    const auto with = [&](std::vector<std::string> more) {
        more.insert(more.end(), {"--match", "w"});
        return restoring(run / "pass-00001", run / "pass-00000", more);
    };
    EXPECT_THAT(refusal(with({"--rows", "1"})), HasSubstr("--row-width"));
    change(with({"--rows", "1", "--row-width", "2"}));
    EXPECT_THAT(values(result, "w"), ElementsAre(1, 2, -3, -4, 5, 6));
    EXPECT_THAT(change(with({"--rows", "nonfinite"})), HasSubstr("replaces 1 of 6 values"));
    EXPECT_THAT(values(result, "w"), ElementsAre(1, 2, 3, -4, 5, 6));
}

TEST_F(RestoringRows, ARowThatIsNaNOnlyInASlotIsRestoredInTheWeightToo) {
    const std::string base =
        bundle("new", {{"b", {1}, {9}}, {"w", {3}, {kNaN, 2, 3}}, {"w/Adam", {3}, {4, 5, INFINITY}}});
    const std::string source = bundle("old", {{"w", {3}, {-1, -2, -3}}, {"w/Adam", {3}, {-4, -5, -6}}});
    const nlohmann::json answer = cli(restoring(base, source, {"--rows", "nonfinite", "--json"})).parsed();
    EXPECT_EQ(answer["variables"][0]["verdict"], "kept");
    EXPECT_EQ(answer["variables"][1]["rows"], 2);
    EXPECT_THAT(values(result, "w"), ElementsAre(-1, 2, -3));
    EXPECT_THAT(values(result, "w/Adam"), ElementsAre(-4, 5, -6));

    change(restoring(base, source, {"--rows", "nonfinite", "--slots", "zero"}));
    EXPECT_THAT(values(result, "w/Adam"), ElementsAre(0, 5, 0));
    EXPECT_THAT(change(restoring(base, source, {"--rows", "nonfinite", "--slots", "keep"})),
                HasSubstr("The result holds NaN or Inf, in w/Adam."));
    EXPECT_THAT(values(result, "w"), ElementsAre(-1, 2, 3));
}

TEST_F(RestoringRows, TheForecastCountsOnlyTheRowsThatAreTakenOrLeft) {
    const std::string base = bundle("new", {{"w", {3}, {kNaN, kNaN, 3}}});
    const std::string source = bundle("old", {{"w", {3}, {-1, -2, kNaN}}});
    EXPECT_THAT(change(restoring(base, source, {"--rows", "nonfinite"})), HasSubstr("holds no NaN"));
    EXPECT_THAT(change(restoring(base, source, {"--match", "w", "--rows", "0,2"})),
                AllOf(HasSubstr("leaves 2 NaN or Inf"), HasSubstr("The result holds NaN or Inf, in w.")));
}

TEST_F(RestoringRows, MistakesAreRefusedWithTheirCause) {
    const std::string base = bundle("new", {{"s", {}, {1}}, {"w", {3}, {1, 2, 3}}});
    const std::string source = bundle("old", {{"s", {}, {2}}, {"w", {2}, {-1, -2}}});
    const auto with = [&](const std::string& name, const std::string& rows) {
        return refusal(restoring(base, source, {"--match", name, "--overlap", "--rows", rows}));
    };
    EXPECT_THAT(with("w", "3"), HasSubstr("w: it has 3 rows in new, numbered from 0, and so no row 3"));
    EXPECT_THAT(with("w", "2"), HasSubstr("it has 2 rows in old"));
    EXPECT_THAT(with("w", "0,-1"), HasSubstr("no row -1"));
    EXPECT_THAT(with("s", "0"), HasSubstr("s: it has no rows"));
    EXPECT_THAT(with("w", "nonfinite"), HasSubstr("no row with NaN or Inf"));
    EXPECT_THAT(with("w", "@" + run / "absent"), HasSubstr("absent"));
    EXPECT_THAT(with("w", "@" + run.write("ids.txt", "0\nx1\n")), HasSubstr("ids.txt: \"x1\" in the list"));
    EXPECT_THAT(refusal(restoring(base, source, {"--match", "w", "--rows", "0"})), HasSubstr("--overlap"));
}

TEST_F(RestoringRows, DamageInTheRowsThatStayIsNotCopied) {
    const std::string base = bundle("new", {{"w", {2}, {1, 2}}});
    const std::string source = bundle("old", {{"w", {2}, {-1, -2}}});
    run.flip_byte("new.data-00000-of-00001", 5);
    EXPECT_THAT(refusal(restoring(base, source, {"--match", "w", "--rows", "0"})), HasSubstr("checksum"));
}

TEST_F(RestoringRows, NaNKeysComeBackOrAreRemovedIfTheSourceLacksThem) {
    Rows rows = rows_of({1, 2, 3, 1002}, 20);
    rows[2].values[1] = rows[3].values[0] = kNaN;
    const std::string base = write_table_save(run, "model-20", rows, 20);
    const std::string source = write_table_save(run, "model-10", rows_of({1, 2, 7}, 10), 10);
    EXPECT_THAT(change(restoring(base, source, {"--rows", "nonfinite"})),
                AllOf(HasSubstr("takes 1 key, and removes 1 that model-10 does not have"),
                      HasSubstr("holds no NaN")));
    Rows wanted = rows_of({1, 1002}, 20);
    wanted.merge(rows_of({2}, 10));
    EXPECT_EQ(stored_rows(open(result), "emb", 2), wanted);
    EXPECT_EQ(stored_rows(open(result), "emb", 2, "/Adagrad").size(), 3);

    change(restoring(base, source, {"--match", "emb", "--rows", "2,3,7", "--slots", "zero"}));
    EXPECT_THAT(stored_rows(open(result), "emb", 2, "/Adagrad").at(7).values, ElementsAre(0.1F, 0.1F));
    EXPECT_THAT(refusal(restoring(base, source, {"--match", "emb", "--rows", "7", "--slots", "keep"})),
                HasSubstr("would have other keys"));
    EXPECT_THAT(refusal(restoring(base, source, {"--match", "emb", "--rows", "8"})),
                HasSubstr("none of the listed keys"));
}

TEST_F(RestoringRows, EachSourceHasTheOptionsThatFollowIt) {
    write_tensorflow_run(run);
    EXPECT_THAT(change(restoring(run.root(), run / "model-10",
                                 {"--match", "w", "--rows", "0", "--slots", "keep", "--from",
                                  run / "model-20", "--match", "b"})),
                HasSubstr("model-20: b"));
    EXPECT_THAT(values(result, "w"), ElementsAre(10, 1));
    EXPECT_THAT(values(result, "w/Adam"), ElementsAre(30, 2));
    EXPECT_THAT(values(result, "b"), ElementsAre(20));
    EXPECT_THAT(
        refusal(restoring(run.root(), run / "model-10", {"--match", "w", "--from", run / "model-20"})),
        HasSubstr("--match is required after --from " + run / "model-20"));
    EXPECT_THAT(
        refusal(restoring(run.root(), run / "model-10", {"--match", "w", "--rows", "0", "--rows", "1"})),
        HasSubstr("--rows is given twice"));
}

TEST_F(RestoringRows, NoSourceIsDroppedInSilence) {
    const std::string base = bundle("new", {{"b", {2}, {kNaN, 2}}, {"w", {2}, {3, 4}}});
    const std::string first = bundle("first", {{"b", {2}, {11, 12}}, {"w", {2}, {13, 14}}});
    const std::string second = bundle("second", {{"b", {2}, {21, 22}}, {"w", {2}, {23, 24}}});
    for (const char* rows : {"0", "all"}) {
        EXPECT_THAT(refusal(restoring(
                        base, first,
                        {"--match", "w", "--rows", rows, "--from", second, "--match", "w", "--rows", "1"})),
                    HasSubstr("w: it is restored from first too"));
    }
    EXPECT_THAT(refusal(restoring(base, first,
                                  {"--rows", "nonfinite", "--from", second, "--match", "b", "--rows", "1"})),
                HasSubstr("b: it is restored from first too"));
    change(restoring(base, first, {"--rows", "nonfinite", "--from", second, "--match", "w", "--rows", "1"}));
    EXPECT_THAT(values(result, "b"), ElementsAre(11, 2));
    EXPECT_THAT(values(result, "w"), ElementsAre(3, 24));
    change(restoring(base, first, {"--match", "w", "--from", second, "--rows", "nonfinite"}));
    EXPECT_THAT(values(result, "b"), ElementsAre(21, 2));
    EXPECT_THAT(values(result, "w"), ElementsAre(13, 14));
}

TEST_F(RestoringRows, OneRanksPieceIsNotTakenForTheFirstRows) {
    const std::string base = run.write("new.ckpt", ms::floats("w", {2}, {1, 2}));
    const std::string piece = run.write("rank_1/old.ckpt", ms::floats("w", {1}, {-2}));
    EXPECT_THAT(refusal(restoring(base, piece, {"--match", "w", "--overlap"})), HasSubstr("one rank's file"));
}

class RestoringWords : public RestoringRows {
protected:
    std::vector<std::string> by_words(const std::vector<Floats>& base, const std::vector<Floats>& source,
                                      std::vector<std::string> more = {"--match", "emb"}) {
        more.insert(more.end(), {"--vocab-from", run.write("old.txt", old_words), "--vocab-to",
                                 run.write(new_name, new_words)});
        return restoring(bundle("new", base), bundle("old", source), more);
    }

    std::string old_words = "a\nb\nc\n";
    std::string new_words = "c\nx\na\n";
    std::string new_name = "new.txt";
    const Floats own{"emb", {3, 1}, {1, 2, 3}};
    const Floats known{"emb", {3, 1}, {-1, -2, -3}};
};

TEST_F(RestoringWords, ThePreviewCountsAndNamesThem) {
    EXPECT_THAT(change(by_words({own}, {known})), AllOf(HasSubstr("2 kept, 1 new, 1 dropped"),
                                                        HasSubstr("New words keep their rows of new: \"x\"."),
                                                        HasSubstr("Dropped words: \"b\".")));
    EXPECT_THAT(values(result, "emb"), ElementsAre(-3, 2, -1));
}

TEST_F(RestoringWords, AFileReadsTheSameHoweverItWasSaved) {
    using namespace std::string_literals;
    for (const std::string& text : {"\xEF\xBB\xBF"
                                    "c\r\nx\r\na"s,
                                    "c \nx\t\na\n  \n\n"s, "c\rx\ra\r"s,
                                    "\xFF\xFE"
                                    "c\0\r\0\n\0x\0\r\0\n\0a\0"s}) {
        new_words = text;
        change(by_words({own}, {known}));
        EXPECT_THAT(values(result, "emb"), ElementsAre(-3, 2, -1));
    }
}

TEST_F(RestoringWords, AmongCharactersASpaceIsAWord) {
    old_words = " \na\nb\nc\nd\ne\nf\ng\né\n";
    new_words = "a\nb\nc\nd\ne\nf\ng\né\n \n";
    change(by_words({{"emb", {9}, std::vector<float>(9)}}, {{"emb", {9}, counting(9)}}));
    EXPECT_THAT(values(result, "emb"), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 0));
}

TEST_F(RestoringWords, ARepeatedWordOrAWrongLengthIsNamed) {
    const auto refusal_of = [&](const std::string& words) {
        new_words = words;
        return refusal(by_words({own}, {known}));
    };
    EXPECT_THAT(refusal_of("c\na\nc\n"), HasSubstr("new.txt: it has the word \"c\" twice, on lines 1 and 3"));
    EXPECT_THAT(refusal_of("c\na\n"), HasSubstr("new.txt: it has 2 words, and emb has 3 rows in new"));
    EXPECT_THAT(refusal_of("c\n\nx\na\n"), HasSubstr("4 words, counting 1 blank line"));
    EXPECT_THAT(refusal_of("x\ny\nz\n"), HasSubstr("no word in common"));
    new_name = "new.json";
    EXPECT_THAT(refusal_of(R"({"c": 0, "a": 1, "c": 2})"), HasSubstr("\"c\" twice, with the ids 0 and 2"));
}

TEST_F(RestoringWords, SwappedFilesAreNoticed) {
    old_words = "a\nb\n";
    EXPECT_THAT(refusal(by_words({{"emb", {2, 1}, {1, 2}}}, {known})), HasSubstr("swapped"));
}

TEST_F(RestoringWords, AnotherTableOfTheSameSizeIsNotGuessed) {
    const std::vector<Floats> base = {own, {"users", {3, 1}, {4, 5, 6}}};
    const std::vector<Floats> source = {known, {"users", {3, 1}, {-4, -5, -6}}};
    EXPECT_THAT(refusal(by_words(base, source)),
                AllOf(HasSubstr("users: it has the vocabulary's size"), HasSubstr("--exclude")));
    change(by_words(base, source, {"--match", "emb", "--exclude", "users"}));
    EXPECT_THAT(values(result, "users"), ElementsAre(4, 5, 6));
    change(by_words(base, source, {"--match", "emb", "--match", "users"}));
    EXPECT_THAT(values(result, "users"), ElementsAre(-6, 5, -4));
}

TEST_F(RestoringWords, ATableThatGrowsAlikeMayHaveWordsOfItsOwn) {
    new_words = "c\nx\na\ny";
    const auto with = [&](const std::string& name) {
        return by_words({{"emb", {4, 1}, {1, 2, 3, 4}}, {name, {4, 1}, {5, 6, 7, 8}}},
                        {known, {name, {3, 1}, {-5, -6, -7}}});
    };
    EXPECT_THAT(refusal(with("target_embedding")), HasSubstr("may or may not be indexed"));
    change(with("fc.weight"));
    EXPECT_THAT(values(result, "fc.weight"), ElementsAre(-7, 6, -5, 8));
}

TEST_F(RestoringWords, ANumberBesideEachWordIsNoPartOfIt) {
    for (const char* text : {"c\t0\nx\t-1.5\na\t-2", "c 90\nx 8\na 8", "0,c\n1,x\n2,a", "c\t0\nx\t1\na\t2"}) {
        new_words = text;
        change(by_words({own}, {known}));
        EXPECT_THAT(values(result, "emb"), ElementsAre(-3, 2, -1)) << text;
    }
    new_words = "a\t2\nc\t0\nx\t1";
    EXPECT_THAT(refusal(by_words({own}, {known})), HasSubstr("not in the order"));
    old_words = "size 1\nsize 2\nhue 1";
    new_name = "new.json";
    new_words = R"(["hue 1", "hue 2", "size 1"])";
    change(by_words({own}, {known}));
    EXPECT_THAT(values(result, "emb"), ElementsAre(-3, 2, -1));
}

TEST_F(RestoringWords, AGlobDoesNotSayThatATableFollowsTheWords) {
    const auto with = [&](const std::vector<std::string>& names, std::vector<std::string> choice) {
        std::vector<Floats> base;
        std::vector<Floats> source;
        for (const std::string& name : names) {
            base.push_back({name, own.shape, own.values});
            source.push_back({name, known.shape, known.values});
        }
        return by_words(base, source, std::move(choice));
    };
    EXPECT_THAT(refusal(with({"item_emb", "user_emb"}, {"--match", "*"})), HasSubstr("item_emb: it has the"));
    EXPECT_THAT(refusal(with({"item_emb", "user_emb"}, {"--match", "*", "--match", "item_emb"})),
                HasSubstr("user_emb: it has the"));
    change(with({"wpe", "wte"}, {"--match", "*"}));
    EXPECT_THAT(values(result, "wte"), ElementsAre(-3, 2, -1));
    EXPECT_THAT(values(result, "wpe"), ElementsAre(-1, -2, -3));
}

TEST_F(RestoringWords, AnAdaptedEmbeddingHasItsWordsInColumns) {
    const auto adapter = [&](const std::string& name, const std::vector<float>& numbers,
                             const std::string& words) {
        run.write(name + "/vocab.txt", words);
        return run.write(name + "/adapter_model.safetensors",
                         pt::safetensors({{"emb.base_layer.weight", {3, 1}, numbers},
                                          {"emb.lora_embedding_A", {1, 3}, numbers},
                                          {"emb.lora_embedding_B", {1, 1}, {numbers[0]}},
                                          {"lm_head.weight", {3, 1}, numbers}}));
    };
    std::vector<std::string> words =
        restoring(adapter("new", own.values, new_words), adapter("old", known.values, old_words),
                  {"--match", "*lora_embedding*"});
    EXPECT_THAT(refusal(words), HasSubstr("in old/adapter_model.safetensors. --vocab-from"));
    words.insert(words.end(), {"--vocab-from", run / "old/vocab.txt", "--vocab-to", run / "new/vocab.txt"});
    change(words);
    for (const char* name : {"emb.base_layer.weight", "emb.lora_embedding_A", "lm_head.weight"}) {
        EXPECT_THAT(values(result, name), ElementsAre(-3, 2, -1)) << name;
    }
    EXPECT_THAT(values(result, "emb.lora_embedding_B"), ElementsAre(-1));
}

TEST_F(RestoringWords, AnOutputLayerFollowsEvenIfAnEarlierSourceTakesItWhole) {
    const std::vector<Floats> base = {own, {"gain", {1}, {7}}, {"logits/kernel", {2, 3}, {1, 2, 3, 4, 5, 6}}};
    const std::vector<Floats> source = {
        known, {"gain", {1}, {-7}}, {"logits/kernel", {2, 3}, {-1, -2, -3, -4, -5, -6}}};
    change(by_words(base, source, {"--match", "*", "--from", run / "old", "--match", "emb"}));
    EXPECT_THAT(values(result, "logits/kernel"), ElementsAre(-3, 2, -1, -6, 5, -4));
    EXPECT_THAT(values(result, "gain"), ElementsAre(-7));
}

TEST_F(RestoringWords, SavesThatCarryOtherWordsAreNotRestoredByPosition) {
    const auto model = [&](const std::string& name, const Floats& table, const std::string& words) {
        run.write(name + "/vocab.txt", words);
        return run.write(name + "/model.safetensors", pt::safetensors({table, {"gain", {1}, {7}}}));
    };
    const std::string source = model("old", known, "a\nb\nc\n");
    const std::string base = model("new", own, "a\nc\nb\n");
    EXPECT_THAT(refusal(restoring(base, source, {"--match", "emb"})),
                AllOf(HasSubstr("id 1 is \"c\""), HasSubstr("--vocab-from " + run / "old/vocab.txt")));
    EXPECT_THAT(refusal(restoring(base, source,
                                  {"--match", "emb", "--vocab-from", run / "new/vocab.txt", "--vocab-to",
                                   run / "old/vocab.txt"})),
                HasSubstr("swapped"));
    EXPECT_THAT(refusal({"save", base, "--average-with", source, "--out", out / "mean"}),
                HasSubstr("a mean would mix the rows of different words"));
    change(restoring(base, source, {"--match", "gain"}));
    change(restoring(base, source, {"--match", "emb", "--rows", "0"}));
    EXPECT_THAT(values(result, "emb"), ElementsAre(-1, 2, 3));

    const std::string twin = model("twin", own, "a\nb\nc\n");
    run.write("twin/added_tokens.json", R"({"<eos>": 2})");
    EXPECT_THAT(refusal(restoring(twin, source, {"--match", "emb"})), HasSubstr("id 2 is \"<eos>\""));

    const std::string grown = model("grown", {"emb", {4, 1}, {1, 2, 3, 4}}, "a\r\nb\r\nc\r\nd");
    change(restoring(grown, source, {"--match", "emb", "--overlap"}));
    EXPECT_THAT(values(result, "emb"), ElementsAre(-1, -2, -3, 4));
}

}  // namespace
}  // namespace ckptscope::test
