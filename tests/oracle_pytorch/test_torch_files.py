"""What torch.save writes is read as torch.load reads it, and torch.load reads what is written from it."""

import argparse
import collections
import copy
import zipfile

import numpy as np
import torch
from models import Net, oddities, of_all_dtypes, resume_and_step, take_step, train, views
from program import backdate, contents, flip
from support import OracleTest, exactly, plain_values, raw
from torch.testing._internal.two_tensor import TwoTensor

OLD_STREAM = {"_use_new_zipfile_serialization": False}
NEWER_DTYPES = ["uint16", "uint32", "uint64", "float8_e4m3fn", "float8_e5m2"]


class Tagged(torch.Tensor):
    pass


class Reading(OracleTest):
    def test_every_kind_of_tensor_is_read_and_copied(self):
        kinds = {"dtypes": of_all_dtypes(), "views": views(), "odd": oddities(), "lone": torch.randn(2, 2)}
        for kind, value in {**kinds, "training": train(1)[0], "no tensors": {"lr": 0.1}}.items():
            with self.subTest(kind):
                path = self.saved(value)
                self.assert_same(self.seen(path), exactly(value))
                self.assertEqual(self.ask("verify", path)["checked"], "checksums")
                self.assert_loads_as(self.written("save", path), value)

    def test_the_old_stream_comes_out_as_a_zip(self):
        value = {**of_all_dtypes(without=NEWER_DTYPES), "views": views(), "save": train(1)[0]}
        path = self.saved(value, **OLD_STREAM)
        self.assert_same(self.seen(path), exactly(value))
        self.assertEqual(self.ask("verify", path)["checked"], "structure")
        self.assert_loads_as(self.written("save", path), value)

    def test_packed_integers_do_not_hide_the_rest_of_a_stream(self):
        packed = {str(n): torch.quantize_per_tensor(torch.ones(6), 0.1, 0, torch.quint4x2) for n in range(4)}
        path = self.saved({**packed, "w": torch.ones(2)}, **OLD_STREAM)
        self.assertEqual(
            self.seen(path), dict.fromkeys(packed, ("opaque", (6,), None)) | exactly({"w": torch.ones(2)})
        )

    def test_later_protocols_and_foreign_objects(self):
        value = {
            "w": torch.randn(3),
            "args": argparse.Namespace(lr=0.1, layers={1, 2}, blob=b"\x00\xff" * 500, big=2**100),
            "array": np.arange(6.0).reshape(2, 3).T,
            "best": np.float32(0.25),
            "counts": collections.defaultdict(list, a=[1]),
            "queue": collections.deque([1, 2], maxlen=5),
            "place": (torch.device("cpu"), torch.Size([2]), torch.float16, range(3), 1j),
        }
        for protocol in (2, 3, 4, 5):
            with self.subTest(protocol):
                path = self.saved(value, pickle_protocol=protocol)
                self.assert_same(self.seen(path), exactly(value | {"array": torch.tensor(value["array"])}))
                loaded = torch.load(self.written("save", path, "--rename", "w=v"), weights_only=False)
                self.assertEqual(plain_values(loaded), plain_values(value))
                self.assertEqual(raw(loaded["v"]), raw(value["w"]))

    def test_a_repacked_zip_is_stored_again_so_that_it_maps(self):
        value = views()
        packed = self.folder() / "packed.pt"
        with (
            zipfile.ZipFile(self.saved(value)) as old,
            zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new,
        ):
            for name in reversed(old.namelist()):
                new.writestr(name, old.read(name))
        self.assert_same(self.seen(packed), exactly(value))
        again = self.written("save", packed)
        self.assert_loads_as(again, value)
        with zipfile.ZipFile(again) as archive:
            self.assertIsNone(archive.testzip())

    def test_nothing_in_a_pickle_is_run(self):
        mark = self.scratch / "ran"

        class Call:
            def __reduce__(self):
                return open, (str(mark), "w")

        path = self.saved({"w": torch.ones(2), "call": Call()})
        self.assertEqual(list(self.seen(self.written("save", path))), ["w"])
        self.assertFalse(mark.exists())

    def test_any_part_of_an_opaque_tensor_counts(self):
        def holding(row, inner):
            sparse = torch.sparse_coo_tensor([[row, 70, 80]], [1.0, 2.0, 3.0], (99,))
            return {"sparse": sparse, "wrapper": TwoTensor(inner, torch.ones(9)), "w": torch.ones(2)}

        inner = torch.randn(9)
        first = holding(1, inner)
        path = self.saved(first)
        self.assertEqual(self.changed(path, self.saved(holding(2, inner))), {"sparse"})
        self.assertEqual(self.changed(path, self.saved(holding(1, inner + 1))), {"wrapper"})
        flip(path, raw(first["sparse"]._indices()))
        flip(path, raw(inner))
        self.assertEqual(self.damaged(path), {"sparse", "wrapper"})

    def test_a_flipped_bit_names_every_view_and_is_mended(self):
        value = {"w": (w := torch.randn(8, 8)), "row": w[1], "b": torch.randn(8)}
        path = self.saved(value)
        flip(path, raw(w))
        self.assertEqual(self.damaged(path), {"w", "row"})
        self.assertRegex(self.refusal("save", path, "--out", self.folder() / "new.pt"), r"\b(w|row)\b.*CRC")
        good = self.saved(value)
        self.assert_loads_as(
            self.written("restore", path, "--from", good, "--match", "w", "--match", "row"), value
        )

    def test_a_cut_download_names_what_it_hits(self):
        value = {name: torch.randn(1000) for name in ("first", "second", "third")}
        for options in ({}, OLD_STREAM):
            path = self.saved(value, **options)
            data = path.read_bytes()
            order = sorted(value, key=lambda name: data.index(raw(value[name])))
            path.write_bytes(data[: data.index(raw(value[order[1]])) + 100])
            if options:
                self.assertEqual(self.damaged(path), set(order[1:]))
            else:
                self.assertRegex(self.call(2, "ls", path)[1], "truncated.*hits second and third")


class Restoring(OracleTest):
    def test_a_weight_comes_with_its_moments_and_training_goes_on(self):
        early, late = train(2)
        expected = copy.deepcopy(late)
        expected["model"]["hidden.weight"] = early["model"]["hidden.weight"]
        expected["optimizer"]["state"][1] = early["optimizer"]["state"][1]
        late["model"]["hidden.weight"][0] = torch.nan
        late["optimizer"]["state"][1]["exp_avg"][0] = torch.nan
        for options in ({}, OLD_STREAM):
            base, source = self.saved(late, **options), self.saved(early)
            path = self.written("restore", base, "--from", source, "--match", "model.hidden.weight")
            loaded = self.assert_loads_as(path, expected)
            self.assertEqual(loaded["model"]._metadata, late["model"]._metadata)
            self.assert_same(exactly(resume_and_step(loaded)), exactly(resume_and_step(expected)))

    def test_tied_weights_are_named_and_stay_tied(self):
        early, late = (save["model"] for save in train(2))
        path = self.saved(late)
        said = self.change(
            "restore", path, "--from", self.saved(early), "--match", "head.weight", "--in-place"
        )
        self.assertIn("embed.weight = head.weight", said)
        loaded = self.assert_loads_as(
            path, late | {name: early[name] for name in ("embed.weight", "head.weight")}
        )
        self.assertEqual(loaded["embed.weight"].data_ptr(), loaded["head.weight"].data_ptr())

    def test_a_view_is_restored_without_its_neighbours(self):
        old, new = views(), views()
        for name in ("row", "expanded", "conjugated", "negated", "parameter"):
            with self.subTest(name):
                path = self.written("restore", self.saved(new), "--from", self.saved(old), "--match", name)
                loaded = self.assert_loads_as(path, new | {name: old[name]})
                self.assertIsInstance(loaded["parameter"], torch.nn.Parameter)
                self.assertTrue(loaded["parameter"].requires_grad)

    def test_a_memory_format_is_kept(self):
        old, new = views(), views()
        names = ["channels_last", "wide"]
        path = self.written(
            "restore", self.saved(new), "--from", self.saved(old), *(f"--match={n}" for n in names)
        )
        loaded = self.assert_loads_as(path, new | {name: old[name] for name in names})
        self.assertEqual([loaded[name].stride() for name in names], [new[name].stride() for name in names])

    def test_state_that_cannot_be_matched_is_refused_unless_it_is_to_stay(self):
        def save():
            model = torch.nn.Sequential(*(torch.nn.Linear(3, 3, bias=False) for _ in range(2)))
            optimizer = torch.optim.Adam([{"params": [model[1].weight]}, {"params": [model[0].weight]}])
            model(torch.ones(3)).sum().backward()
            optimizer.step()
            return {"model": model.state_dict(), "optimizer": optimizer.state_dict()}

        early, late = save(), save()
        path = self.saved(late)
        restore = ["restore", path, "--from", self.saved(early), "--match", "model.0.*", "--in-place"]
        self.assertIn("--slots keep", self.refusal(*restore))
        self.change(*restore, "--slots", "keep")
        late["model"]["0.weight"] = early["model"]["0.weight"]
        self.assert_loads_as(path, late)

    def test_a_module_and_its_optimizer_pickled_whole(self):
        for options in ({}, OLD_STREAM):
            model, other = Net(), Net()
            optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
            take_step(model, optimizer)
            self.assert_same(self.seen(self.saved(model, **options)), exactly(model))
            base = self.saved({"net": model, "optimizer": optimizer}, **options)
            source = self.saved({"net": other.state_dict()})
            restore = ["restore", base, "--from", source, "--match", "net.embed.weight"]
            path = self.written(*restore, "--slots", "keep")
            loaded = torch.load(path, weights_only=False)
            net = loaded["net"]
            self.assertEqual(raw(net.head.weight), raw(other.embed.weight))
            self.assertIs(net.head.weight, net.embed.weight)
            self.assertIs(loaded["optimizer"].param_groups[0]["params"][0], net.embed.weight)
            take_step(net, loaded["optimizer"])
            self.assertNotEqual(raw(net.head.weight), raw(other.embed.weight))

    def test_torchscript_still_runs(self):
        paths = [self.folder() / "script.pt" for _ in range(2)]
        models = [torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Tanh()) for _ in paths]
        for model, path in zip(models, paths, strict=True):
            torch.jit.trace(model, torch.ones(3)).save(path)
        self.assert_same(self.seen(paths[0]), exactly(models[0]))
        restored = torch.jit.load(self.written("restore", paths[0], "--from", paths[1], "--match", "*"))
        self.assertEqual(raw(restored(torch.ones(3))), raw(models[1](torch.ones(3))))

    def test_a_subclass_keeps_its_class_and_attributes(self):
        tagged = torch.ones(3).as_subclass(Tagged)
        tagged.note = "kept"
        source = self.saved({"w": torch.zeros(3)})
        path = self.written("restore", self.saved({"w": tagged}), "--from", source, "--match", "w")
        loaded = torch.load(path, weights_only=False)["w"]
        self.assertEqual((type(loaded), loaded.note, loaded.tolist()), (Tagged, "kept", [0, 0, 0]))

    def test_sparse_and_quantized_tensors_outlive_an_edit_and_are_not_restored(self):
        old, new = oddities(), oddities()
        base, source = self.saved(new), self.saved(old)
        path = self.written("restore", base, "--from", source, "--match", "w")
        loaded = self.assert_loads_as(path, new | {"w": old["w"]})
        self.assertEqual(raw(loaded["csr"].to_dense()), raw(new["csr"].to_dense()))
        self.assertEqual(raw(loaded["quint8"].dequantize()), raw(new["quint8"].dequantize()))
        for name in ("coo", "qint8"):
            self.assertIn(
                name, self.refusal("restore", base, "--from", source, "--match", name, "--in-place")
            )

    def test_a_grown_table_takes_the_overlap(self):
        small, grown = {"e": torch.randn(3, 4)}, {"e": torch.randn(5, 4), "step": 7}
        path = self.written(
            "restore", self.saved(grown), "--from", self.saved(small), "--match", "e", "--overlap"
        )
        self.assert_loads_as(path, {"e": torch.cat([small["e"], grown["e"][3:]]), "step": 7})


class Saving(OracleTest):
    def test_the_weights_alone_load_into_the_model(self):
        save = train(1)[0]
        path = self.written("save", self.saved(save), "--match", "model.*", "--rename", "model.=")
        model = Net()
        model.load_state_dict(torch.load(path, weights_only=True))
        self.assert_same(exactly(model), exactly(save["model"]))

    def test_a_renamed_part_keeps_its_nesting(self):
        save = train(1)[0]
        path = self.written(
            "save", self.saved(save), "--rename", "model.=net.", "--rename", "optimizer.=opt."
        )
        keys = {"model": "net", "optimizer": "opt"}
        loaded = self.assert_loads_as(path, {keys.get(key, key): value for key, value in save.items()})
        self.assertEqual(list(loaded), [keys.get(key, key) for key in save])
        loaded = torch.load(self.written("save", self.saved(save), "--rename", "model.=model.module."))
        torch.nn.DataParallel(Net()).load_state_dict(loaded["model"])

    def test_a_stripped_optimizer_starts_afresh(self):
        save = train(1)[0]
        loaded = torch.load(self.written("save", self.saved(save), "--strip-optimizer"), weights_only=True)
        self.assertEqual(exactly(loaded["optimizer"]), {})
        save["optimizer"]["state"] = {}
        self.assert_same(exactly(resume_and_step(loaded)), exactly(resume_and_step(save)))

    def test_the_usual_prefixes_are_suggested_and_work(self):
        early, late = (save["model"] for save in train(2))
        plain = self.saved(late)
        for prefix in ("module.", "_orig_mod.", "state_dict.", "model.", "state_dict.model._orig_mod."):
            with self.subTest(prefix):
                named = {prefix + name: tensor for name, tensor in early.items()}
                wrapped = self.saved(named | {"ema." + name: tensor + 1 for name, tensor in early.items()})
                for a, b, rule in [(wrapped, plain, (prefix, "")), (plain, wrapped, ("", prefix))]:
                    first = self.ask("diff", a, b, status=1)["suggested_renames"][0]
                    self.assertEqual((first["old"], first["new"], first["variables"]), (*rule, len(late)))
                restore = ["restore", plain, "--from", wrapped, "--match", "*"]
                self.assertIn(f"--rename '{prefix}='", self.refusal(*restore, "--in-place"))
                self.assert_loads_as(self.written(*restore, "--rename", prefix + "="), early)

    def test_a_run_of_numbered_files(self):
        saves, run = train(3), self.folder()
        for save in saves:
            torch.save(save, run / f"epoch_{save['epoch']}.pt")
        backdate(run)
        before = contents(run)
        self.change(
            "restore", run, "--from", run / "epoch_1.pt", "--match", "model.norm.running*", "--into", run
        )
        expected = copy.deepcopy(saves[2])
        expected["model"].update(
            {name: saves[0]["model"][name] for name in ("norm.running_mean", "norm.running_var")}
        )
        self.assert_loads_as(run / "epoch_4.pt", expected)
        self.assertEqual([save["step"] for save in self.ask("history", run)["checkpoints"]], [1, 2, 3, 4])
        self.change("undo", run)
        self.assertEqual(contents(run), before)

    def test_a_run_of_lightnings_shape(self):
        def of_lightning(save, step):
            progress = {"optimizer": {"step": {"total": {"ready": 0, "completed": step}}}}
            return {
                "epoch": 0,
                "global_step": step,
                "pytorch-lightning_version": "2.6.0",
                "state_dict": save["model"],
                "loops": {"fit_loop": {"epoch_loop.automatic_optimization.optim_progress": progress}},
                "callbacks": {"ModelCheckpoint{'monitor': 'loss'}": {"kth_value": torch.tensor(torch.inf)}},
                "optimizer_states": [save["optimizer"]],
                "hyper_parameters": {"lr": 0.05},
            }

        (early, late), run = train(2), self.folder()
        torch.save(of_lightning(early, 10), first := run / "epoch=0-step=10.ckpt")
        torch.save(of_lightning(late, 20), run / "last.ckpt")
        backdate(run)
        said = self.change(
            "restore", run, "--from", first, "--match", "state_dict.hidden.bias", "--into", run
        )
        self.assertIn('ckpt_path="last"', said)
        self.assertNotIn("Inf", said)
        late["model"]["hidden.bias"] = early["model"]["hidden.bias"]
        late["optimizer"]["state"][2] = early["optimizer"]["state"][2]
        for name in ("epoch=0-step=21.ckpt", "last.ckpt"):
            self.assert_loads_as(run / name, of_lightning(late, 21))
