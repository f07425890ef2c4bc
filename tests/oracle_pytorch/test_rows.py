"""PyTorch finds each restored row as in the source and every other as in the base, and trains on."""

import copy
import json

import torch
import transformers
from program import backdate
from support import OracleTest, exactly
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from torch import nn


class Ranker(nn.Module):
    """Two tables of one shape, so that the optimizer's state does not show which table it belongs to."""

    def __init__(self):
        super().__init__()
        self.users = nn.Embedding(2000, 8)
        self.items = nn.Embedding(2000, 8)

    def forward(self):
        users, items = torch.randint(2000, (2, 64))
        return (self.users(users) * self.items(items)).sum(1).square().mean()


class Speller(nn.Module):
    def __init__(self, words, is_tied=False):
        super().__init__()
        self.encoder = nn.Embedding(words, 6)
        self.hidden = nn.Linear(6, 6)
        self.fc = nn.Linear(6, words)
        if is_tied:
            self.fc.weight = self.encoder.weight

    def forward(self):
        ids = torch.arange(self.encoder.num_embeddings)
        return nn.functional.cross_entropy(self.fc(self.hidden(self.encoder(ids))), ids.roll(1))


def train(model, optimizer, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        loss = model()
        loss.backward()
        optimizer.step()
    assert loss.isfinite()
    return copy.deepcopy({"model": model.state_dict(), "optimizer": optimizer.state_dict()})


def with_state(saves, name, position):
    """A weight in each save, and then each of its slots that has rows."""
    states = [save["optimizer"]["state"][position] for save in saves]
    rows = saves[0]["model"][name].shape[:1]
    slots = [[state[key] for state in states] for key, slot in states[0].items() if slot.shape[:1] == rows]
    return [[save["model"][name] for save in saves], *slots]


class Rows(OracleTest):
    def assert_resumes_as(self, path, expected, model, make_optimizer):
        loaded = self.assert_loads_as(path, expected)
        optimizer = make_optimizer(model.parameters())
        model.load_state_dict(loaded["model"])
        optimizer.load_state_dict(loaded["optimizer"])
        train(model, optimizer, 20)

    def two_saves(self, make_optimizer):
        model = Ranker()
        optimizer = make_optimizer(model.parameters())
        return train(model, optimizer, 5), train(model, optimizer, 5)

    def test_listed_rows(self):
        rows = [3, 17, *range(100, 120)]
        for kind in (torch.optim.AdamW, torch.optim.Adagrad, torch.optim.RMSprop, torch.optim.Adafactor):
            with self.subTest(kind.__name__):
                old, base = self.two_saves(kind)
                choice = ["--match", "model.items.weight", "--rows", "3,17,100:120"]
                new = self.written("restore", self.saved(base), "--from", self.saved(old), *choice)
                for ours, theirs in with_state([base, old], "items.weight", 1):
                    ours[rows] = theirs[rows]
                self.assert_resumes_as(new, base, Ranker(), kind)

    def test_nan_rows_show_whose_state_is_whose(self):
        """Nothing else does, since the two saves are of the same step."""
        _, old = self.two_saves(torch.optim.Adagrad)
        spoiled = copy.deepcopy(old)
        for (each,) in with_state([spoiled], "items.weight", 1):
            each[1500] = torch.nan
        new = self.written("restore", self.saved(spoiled), "--from", self.saved(old), "--rows", "nonfinite")
        self.assert_resumes_as(new, old, Ranker(), torch.optim.Adagrad)

    def test_each_table_has_its_own_nan_rows(self):
        old, base = self.two_saves(torch.optim.AdamW)
        spoiled = copy.deepcopy(base)
        for position, (name, rows) in enumerate({"users.weight": [5], "items.weight": [17, 199]}.items()):
            for bad, ours, theirs in with_state([spoiled, base, old], name, position):
                bad[rows, 2] = torch.nan
                ours[rows] = theirs[rows]
        # A gradient whose square overflows spoils only the second moment.
        spoiled["optimizer"]["state"][0]["exp_avg_sq"][40, 0] = torch.inf
        for ours, theirs in with_state([base, old], "users.weight", 0):
            ours[40] = theirs[40]
        new = self.written("restore", self.saved(spoiled), "--from", self.saved(old), "--rows", "nonfinite")
        self.assert_resumes_as(new, base, Ranker(), torch.optim.AdamW)

    def test_words_with_their_output_layer(self):
        old_words = list("abcdefghij")
        for new_words, is_tied in [
            (list("jxbyhazc"), False),
            (list("jxbyhazcde"), False),
            (list("cxa"), True),
        ]:
            with self.subTest(words=len(new_words), is_tied=is_tied):
                models = Speller(len(old_words), is_tied), Speller(len(new_words), is_tied)
                old, base = (
                    train(model, torch.optim.AdamW(model.parameters()), steps)
                    for model, steps in zip(models, (7, 2), strict=True)
                )
                files = self.folder()
                (files / "old.txt").write_text("\n".join(old_words))
                (files / "new.json").write_text(json.dumps({w: row for row, w in enumerate(new_words)}))
                choice = ["--vocab-from", files / "old.txt", "--vocab-to", files / "new.json"]
                restore = ["restore", self.saved(base), "--from", self.saved(old), *choice]
                new = self.written(*restore, "--match", "model.encoder.weight")
                kept = [word for word in new_words if word in old_words]
                for position, (name, _) in enumerate(models[1].named_parameters()):
                    if not name.startswith("hidden"):
                        for ours, theirs in with_state([base, old], name, position):
                            ours[[*map(new_words.index, kept)]] = theirs[[*map(old_words.index, kept)]]
                        states = (save["optimizer"]["state"][position] for save in (base, old))
                        next(states)["step"].copy_(next(states)["step"])
                self.assert_resumes_as(new, base, models[1], torch.optim.AdamW)

    def llama(self, words):
        """Its table is padded, as real ones are."""
        folder = self.folder()
        config = transformers.LlamaConfig(
            vocab_size=48, hidden_size=16, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2
        )
        transformers.LlamaForCausalLM(config).save_pretrained(folder)
        Tokenizer(WordLevel({word: row for row, word in enumerate(words)})).save(
            str(folder / "tokenizer.json")
        )
        backdate(folder)
        return folder

    def test_another_tokenizer_is_refused_by_position_and_followed_by_word(self):
        old_words = [f"t{number}" for number in range(41)]
        new_words = ["new", *reversed(old_words[3:])]
        source, base = self.llama(old_words), self.llama(new_words)
        restore = ["restore", base, "--from", source, "--match", "*"]
        offer = ["--vocab-from", f"{source}/tokenizer.json", "--vocab-to", f"{base}/tokenizer.json"]
        self.assertIn(" ".join(offer), self.refusal(*restore, "--out", self.folder() / "new"))
        old, own, new = (
            transformers.LlamaForCausalLM.from_pretrained(folder).state_dict()
            for folder in (source, base, self.written(*restore, *offer, name="new"))
        )
        for name in ("model.embed_tokens.weight", "lm_head.weight"):
            own[name][1:39] = old[name][3:41].flip(0)
            old[name] = own[name]
        self.assert_same(exactly(new), exactly(old))
