"""Keras writes the files, and loads and trains on what ckptscope makes of them."""

import json
import shutil
import zipfile

import keras
import numpy as np
from keras import layers, optimizers
from program import ProgramTest, backdate, contents

SUFFIXES = [".keras", ".weights.h5", ".weights.json", ".h5"]
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(32, 5, 8)).astype("float32")
Y = RANDOM.normal(size=(32, 1)).astype("float32")


@keras.saving.register_keras_serializable()
class Block(layers.Layer):
    """Its sublayers are built in another order than they are saved in."""

    def __init__(self, **options):
        super().__init__(**options)
        self.up, self.down = layers.Dense(8), layers.Dense(8)
        self.norm = layers.LayerNormalization()

    def build(self, shape):
        for layer in (self.up, self.down, self.norm):
            layer.build(shape)

    def call(self, x):
        return x + self.norm(self.down(self.up(x)))


def small(optimizer="adam"):
    hidden = [
        layers.Dense(8, name="first"),
        layers.Dense(8, name="second"),
        layers.BatchNormalization(name="bn"),
    ]
    model = keras.Sequential(
        [keras.Input((5, 8)), *hidden, layers.Flatten(), layers.Dense(1, name="head")], name="net"
    )
    model.compile(optimizer, keras.losses.MeanSquaredError())
    return model


def varied(optimizer):
    x = inputs = keras.Input((5, 8))
    x = layers.Dense(8, trainable=False)(x)
    x = layers.MultiHeadAttention(2, 4)(x, x)
    x = Block()(Block()(layers.LayerNormalization()(x)))
    x = layers.Bidirectional(layers.GRU(3))(layers.Conv1D(7, 2)(x))
    model = keras.Model(inputs, layers.Dense(1)(layers.BatchNormalization()(x)))
    model.compile(optimizer, "mse")
    return model


def randomised(model):
    model.optimizer.build(model.trainable_variables)
    for variable in [*model.weights, *model.optimizer.variables]:
        if variable.ndim:
            variable.assign(RANDOM.uniform(0.1, 0.2, variable.shape))
    return model


def save(model, path):
    if path.name.endswith(".json"):
        model.save_weights(path, max_shard_size=500 / 2**30)
    elif path.name.endswith(".weights.h5"):
        model.save_weights(path)
    else:
        model.save(path)
    backdate(path.parent)
    return path


def load(path):
    if ".weights." not in path.name:
        return keras.saving.load_model(path)
    model = small()
    model.optimizer.build(model.trainable_variables)
    model.load_weights(path)
    return model


def weights_of(model):
    return {
        f"{layer.name}/{weight.name}": weight.numpy().tobytes()
        for layer in model.layers
        for weight in layer.weights
    }


def state_of(model):
    owners = [name for name in weights_of(model) if "moving" not in name]
    slots = [each.numpy().tobytes() for each in model.optimizer.variables[2:]]
    return weights_of(model) | {f"{owners[n // 2]}/slot {n % 2}": data for n, data in enumerate(slots)}


class Files(ProgramTest):
    def slots_in(self, model, path, is_partial=False):
        """For each slot of the optimizer, the weight that it is known to belong to."""
        listing = {each["name"]: each for each in self.ask("ls", path)["variables"]}
        values = {name: data for name, (_, _, data) in self.seen(path).items()}
        by_value = {
            each.numpy().tobytes(): each for each in [*model.weights, *model.optimizer.variables] if each.ndim
        }
        self.assertTrue(is_partial or by_value.keys() <= set(values.values()))
        return [
            (by_value[values[name]].name, by_value[values[each["slot_of"]]].path.replace("/", "_"), each)
            for name, each in listing.items()
            if "slot_of" in each and not each.get("by_order")
        ]

    def test_every_optimizer_has_its_slots_under_their_weights(self):
        kinds = [
            optimizers.Adam(amsgrad=True),
            optimizers.AdamW(use_ema=True),
            optimizers.Nadam(),
            optimizers.Adamax(),
            optimizers.Adadelta(),
            optimizers.Adagrad(),
            optimizers.Ftrl(),
            optimizers.Lion(),
            optimizers.Lamb(),
            optimizers.SGD(momentum=0.9),
            optimizers.RMSprop(momentum=0.5, centered=True),
            optimizers.Adam(optimizers.schedules.CosineDecay(0.1, 9), gradient_accumulation_steps=2),
            optimizers.LossScaleOptimizer(optimizers.Adam()),
        ]
        for number, optimizer in enumerate(kinds):
            model = randomised(small(optimizer))
            for suffix in [".keras", SUFFIXES[1 + number % 3]]:
                with self.subTest(optimizer=optimizer.name, suffix=suffix):
                    slots = self.slots_in(model, save(model, self.folder() / f"model{suffix}"))
                    self.assertEqual([slot for slot, weight, _ in slots if not slot.startswith(weight)], [])
                    self.assertEqual(
                        {slot for slot, _, _ in slots},
                        {each.name for each in optimizer.variables if each.ndim},
                    )

    def test_a_slot_is_left_open_rather_than_given_to_the_wrong_weight(self):
        model = randomised(varied("adam"))
        for suffix, least in [(".keras", 44), (".weights.h5", 20)]:
            slots = self.slots_in(model, save(model, self.folder() / f"model{suffix}"))
            self.assertEqual([slot for slot, weight, _ in slots if not slot.startswith(weight)], [])
            self.assertGreaterEqual(len(slots), least)

    def test_slots_that_fit_two_orders_are_left_open(self):
        # Without the config, moving averages look like AMSGrad's third slot where all shapes are equal.
        model = keras.Sequential([keras.Input((8,)), *(layers.Dense(8, use_bias=False) for _ in range(2))])
        model.compile(optimizers.Adam(use_ema=True), "mse")
        randomised(model)
        self.assertEqual(len(self.slots_in(model, save(model, self.folder() / "model.keras"))), 6)
        self.assertEqual(self.slots_in(model, save(model, self.folder() / "model.weights.h5")), [])

    def test_moving_averages_keep_their_weights_without_the_optimizer(self):
        model = randomised(small(optimizers.Adam(use_ema=True)))
        whole = save(model, self.folder() / "model.keras")
        stripped = self.written("save", whole, "--strip-optimizer", name="s.keras")
        slots = self.slots_in(model, stripped, is_partial=True)
        self.assertEqual(len(slots), len(model.trainable_weights))
        self.assertEqual([slot for slot, weight, _ in slots if slot != f"{weight}_average"], [])

    def test_the_values_show_which_slots_a_custom_block_has(self):
        run, model = self.folder(), varied(optimizers.Adam(1e-3))
        model.fit(
            X, Y, epochs=2, callbacks=[keras.callbacks.ModelCheckpoint(run / "{epoch}.keras")], verbose=0
        )
        backdate(run)
        name = model.layers[-5].up.name
        result = self.written(
            "restore", run / "2.keras", "--from", run / "1.keras", "--match", f"*/{name}/*", name="r.keras"
        )
        restored, older = (keras.saving.load_model(path) for path in (result, run / "1.keras"))
        for number, variable in enumerate(model.optimizer.variables):
            expected = older.optimizer.variables[number] if f"{name}_" in variable.name else variable
            np.testing.assert_array_equal(restored.optimizer.variables[number], expected, variable.name)

    def test_a_quantized_layer_is_restored_with_its_scales(self):
        for mode in ("int8", "int4"):
            old, new = small(), small()
            for model in (old, new):
                model.quantize(mode)
            base, source = (save(model, self.folder() / "m.keras") for model in (new, old))
            result = self.written(
                "restore", base, "--from", source, "--match", "first/kernel", name="r.keras"
            )
            np.testing.assert_array_equal(load(result).layers[0](X), old.layers[0](X))

    def test_lora_in_one_layer_leaves_the_slots_of_the_others_known(self):
        model = small()
        model.layers[0].enable_lora(2)
        slots = self.slots_in(randomised(model), save(model, self.folder() / "m.weights.h5"), is_partial=True)
        self.assertEqual([slot for slot, weight, _ in slots if not slot.startswith(weight)], [])
        self.assertIn("net_head_kernel_momentum", [slot for slot, _, _ in slots])

    def test_saves_without_an_epoch_are_ordered_by_their_iterations(self):
        run, model = self.folder(), small()
        for name in ("m-0.9", "m-0.5", "m-0.7"):
            model.fit(X, Y, verbose=0)
            save(model, run / f"{name}.keras")
        names = [each["name"] for each in self.ask("history", run)["checkpoints"]]
        self.assertEqual(names, ["m-0.9.keras", "m-0.5.keras", "m-0.7.keras"])

    def test_a_new_optimizer_does_not_put_its_epochs_first(self):
        run, model = self.folder(), small()
        saving = [keras.callbacks.ModelCheckpoint(run / "e{epoch}.keras")]
        model.fit(X, Y, epochs=3, callbacks=saving, verbose=0)
        model.compile("adam", "mse")
        model.fit(X, Y, initial_epoch=3, epochs=4, callbacks=saving, verbose=0)
        self.assertEqual(self.ask("history", run)["newest_complete"], "e4.keras")

    def test_a_legacy_file_keeps_names_that_are_not_ascii(self):
        model = keras.Sequential([keras.Input((2,)), layers.Dense(3, name="größe")])
        base = save(model, self.folder() / "m.h5")
        self.assert_same(
            weights_of(load(self.written("save", base, "--cast", "float64", name="m.h5"))), weights_of(model)
        )

    def test_keras_trains_on_from_a_restored_layer(self):
        old, new = randomised(small()), randomised(small())
        expected = state_of(new) | {
            name: data for name, data in state_of(old).items() if name.startswith("second")
        }
        for suffix in SUFFIXES:
            with self.subTest(suffix):
                run = self.folder()
                save(old, run / f"epoch-01{suffix}")
                save(new, run / f"epoch-02{suffix}")
                self.change(
                    "restore",
                    run,
                    "--from",
                    run / f"epoch-01{suffix}",
                    "--match",
                    "*second/*",
                    "--into",
                    run,
                )
                loaded = load(run / f"epoch-03{suffix}")
                # Keras 3 loads no optimizer state from a legacy file.
                self.assertEqual(weights_of(loaded).items() - expected.items(), set())
                if suffix != ".h5":
                    self.assert_same(state_of(loaded), expected)
                    self.assertTrue(np.isfinite(loaded.fit(X, Y, verbose=0).history["loss"][0]))
                self.assertEqual(len(self.changed(run / f"epoch-02{suffix}", run / f"epoch-03{suffix}")), 6)

    def test_keras_loads_stripped_and_cast_weights(self):
        model = randomised(small())
        for suffix in SUFFIXES:
            base = save(model, self.folder() / f"model{suffix}")
            with self.subTest(suffix):
                stripped = self.written("save", base, "--strip-optimizer", name=f"light{suffix}")
                self.assert_same(weights_of(load(stripped)), weights_of(model))
                self.assertEqual([name for name in self.seen(stripped) if "optimizer" in name], [])
            for dtype in ["float16", "float64"] + ["bfloat16"] * (suffix != ".h5"):
                with self.subTest(suffix, dtype=dtype):
                    cast = load(self.written("save", base, "--cast", dtype, name=f"cast{suffix}"))
                    for weight, original in zip(cast.weights, model.weights, strict=True):
                        np.testing.assert_array_equal(
                            weight.numpy(), original.numpy().astype(dtype).astype("float32")
                        )

    def test_containers_give_their_weights_and_refuse_names_that_keras_would_misread(self):
        model = randomised(small())
        paths = {suffix: save(model, self.folder() / f"model{suffix}") for suffix in SUFFIXES}
        for suffix in [".keras", ".weights.json"]:
            self.assert_same(
                state_of(load(self.written("save", paths[suffix], name="w.weights.h5"))), state_of(model)
            )
        for suffix, name in [(".weights.h5", "m.keras"), (".h5", "m.weights.h5"), (".keras", "m.h5")]:
            self.assertIn(
                "only under a name", self.refusal("save", paths[suffix], "--out", self.scratch / name)
            )

    def test_a_zip_that_was_packed_again_is_read_and_changed(self):
        model = randomised(small())
        packed = self.folder() / "packed.keras"
        with (
            zipfile.ZipFile(save(model, self.folder() / "m.keras")) as old,
            zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new,
        ):
            for name in reversed(old.namelist()):
                new.writestr(name, old.read(name))
        self.assert_same(
            weights_of(load(self.written("save", packed, "--strip-optimizer", name="s.keras"))),
            weights_of(model),
        )


class Stop(keras.callbacks.Callback):
    def on_epoch_begin(self, epoch, logs=None):
        if epoch == 3:
            raise InterruptedError


class Runs(ProgramTest):
    def test_a_run_that_went_nan_is_diagnosed_and_pruned_by_its_log(self):
        run, model = self.folder(), small()
        callbacks = [
            keras.callbacks.ModelCheckpoint(run / "model_{epoch:02d}.keras"),
            keras.callbacks.CSVLogger(run / "training.log", ";", append=True),
        ]
        losses = model.fit(X, Y, epochs=4, callbacks=callbacks, verbose=0).history["loss"]
        model.fit(X * np.nan, Y, initial_epoch=4, epochs=5, callbacks=callbacks, verbose=0)
        backdate(run)
        drift = self.ask("drift", run)
        self.assertEqual(
            (drift["last_clean"], drift["first_nonfinite"]), ("model_04.keras", "model_05.keras")
        )
        self.assertEqual(np.argmin(losses), 3)
        self.change("prune", run, "--keep-last", "1", "--keep-best", "1", "--metric", "loss", "--mode", "max")
        self.assertEqual(
            sorted(contents(run)), ["model_01.keras", "model_04.keras", "model_05.keras", "training.log"]
        )

    def interrupted(self):
        run = self.folder()
        with self.assertRaises(InterruptedError):
            small().fit(
                X,
                Y,
                epochs=9,
                callbacks=[keras.callbacks.BackupAndRestore(run, double_checkpoint=True), Stop()],
                verbose=0,
            )
        backdate(run)
        older = self.folder() / "older.weights.h5"
        shutil.copy(run / "latest.weights.h5.bkp", older)
        return run, state_of(load(older))

    def resumed(self, run):
        """The state that BackupAndRestore starts with, and the epochs that it trains."""
        model, states = small(), []
        model.optimizer.build(model.trainable_variables)
        watch = keras.callbacks.LambdaCallback(on_epoch_begin=lambda *_: states.append(state_of(model)))
        history = model.fit(
            X, Y, epochs=5, callbacks=[keras.callbacks.BackupAndRestore(run), watch], verbose=0
        )
        return states[0], history.epoch

    def test_backup_and_restore_resumes_from_a_restore_in_place(self):
        run, older = self.interrupted()
        expected = state_of(load(run / "latest.weights.h5")) | {
            name: data for name, data in older.items() if name.startswith("head")
        }
        arguments = ["restore", run, "--from", run / "latest.weights.h5.bkp", "--match", "head/*"]
        self.assertIn("--in-place", self.refusal(*arguments, "--into", run))
        self.change(*arguments, "--in-place")
        self.assertEqual(self.resumed(run), (expected, [3, 4]))

    def test_backup_and_restore_rolls_back_an_epoch(self):
        run, older = self.interrupted()
        before = contents(run)
        self.change("resume-from", run / "latest.weights.h5.bkp")
        self.assertEqual(json.loads((run / "training_metadata.json").read_text())["epoch"], 2)
        self.change("undo", run)
        self.assertEqual(contents(run), before)
        self.change("resume-from", run / "latest.weights.h5.bkp")
        self.assertEqual(self.resumed(run), (older, [2, 3, 4]))
