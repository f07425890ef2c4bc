"""Orbax and Flax write the saves, and resume from what ckptscope makes of them."""

import shutil

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import orbax.checkpoint as ocp
from flax import serialization
from flax.training import checkpoints, train_state
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from program import ProgramTest, backdate, contents

MESH = Mesh(np.array(jax.devices()).reshape(2, 2), ("data", "model"))
X = jax.random.normal(jax.random.key(0), (16, 8))


class Net(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dense(4, name="head")(nn.Dense(8, name="b")(nn.Dense(8, name="a")(x)))


def place(leaf):
    return jax.device_put(leaf, NamedSharding(MESH, PartitionSpec(*("data", "model")[: jnp.ndim(leaf)])))


ADAMW = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-2))


def fresh(optimizer=ADAMW):
    params = Net().init(jax.random.key(1), X)["params"]
    return train_state.TrainState.create(apply_fn=None, params=params, tx=optimizer).replace(
        step=jnp.int32(0)
    )


@jax.jit
def train(state, x=X):
    loss, gradients = jax.value_and_grad(lambda params: jnp.mean(Net().apply({"params": params}, x) ** 2))(
        state.params
    )
    return state.apply_gradients(grads=gradients), loss


def exactly(tree):
    """The arrays in it, in a form that compares bit for bit."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): (
            np.asarray(leaf).dtype.name,
            np.shape(leaf),
            np.asarray(leaf).tobytes(),
        )
        for path, leaf in jax.tree_util.tree_leaves_with_path(tree)
    }


def manager(run, **options):
    return ocp.CheckpointManager(
        run, options=ocp.CheckpointManagerOptions(enable_async_checkpointing=False, **options)
    )


def saved(path, tree, **options):
    ocp.Checkpointer(ocp.PyTreeCheckpointHandler(**options)).save(path, args=ocp.args.PyTreeSave(tree))
    backdate(path)
    return path


class Files(ProgramTest):
    def tree(self):
        numbers = np.random.default_rng(0).normal(size=(6, 10))
        types = {
            name: jnp.asarray(numbers * 9, name)
            for name in ["bfloat16", "float8_e4m3fn", "int16", "bool", "complex64"]
        }
        large = place(jax.random.normal(jax.random.key(2), (1024, 768)))
        return {
            "types": types,
            "large": large,
            "zeros": place(jnp.zeros((4, 4))),
            "list": [np.full(2, n / 3) for n in range(12)],
            "rate": 0.5,
        }

    def test_every_layout_is_read_and_written_again_exactly(self):
        tree = self.tree()
        for use_ocdbt in (True, False):
            for use_zarr3 in (True, False):
                with self.subTest(ocdbt=use_ocdbt, zarr3=use_zarr3):
                    path = saved(
                        self.folder() / "ckpt",
                        tree | {"note": "text", "key": jax.random.key(7)},
                        use_ocdbt=use_ocdbt,
                        use_zarr3=use_zarr3,
                    )
                    expected = exactly(tree | {"key": jax.random.key_data(jax.random.key(7))})
                    self.assert_same(self.seen(path), expected)
                    self.call(0, "verify", path)
                    restored = ocp.PyTreeCheckpointer().restore(
                        self.written("save", path, "--exclude", "rate", name="new")
                    )
                    self.assertEqual(restored.pop("note"), "text")
                    self.assertEqual(restored.pop("key"), jax.random.key(7))
                    self.assertEqual(restored["large"].sharding.spec, tree["large"].sharding.spec)
                    self.assert_same(exactly(restored | {"rate": 0.5}), exactly(tree))

    def test_chunks_that_overhang_and_shards_of_many_chunks_are_read(self):
        import tensorstore  # Orbax itself cuts evenly.

        values = np.arange(7 * 11, dtype="float32").reshape(7, 11)
        layouts = {
            "zarr": {"chunk": {"shape": [3, 4]}},
            "zarr3": {"write_chunk": {"shape": [4, 6]}, "read_chunk": {"shape": [2, 3]}},
        }
        for driver, layout in layouts.items():
            path = saved(self.folder() / "ckpt", {"w": values}, use_ocdbt=False, use_zarr3=driver == "zarr3")
            shutil.rmtree(path / "w")
            spec = {"driver": driver, "kvstore": f"file://{path}/w", "schema": {"chunk_layout": layout}}
            spec |= {"metadata": {"compressor": {"id": "zstd"}}} if driver == "zarr" else {}
            tensorstore.open(spec, create=True, dtype="float32", shape=values.shape).result().write(
                values
            ).result()
            self.assert_same(self.seen(path), exactly({"w": values}))
            self.assertEqual(self.ask("stats", path)["variables"][0]["mean"], 38)
            cast = ocp.PyTreeCheckpointer().restore(
                self.written("save", path, "--cast", "float16", name="new")
            )
            self.assert_same(exactly(cast), exactly({"w": values.astype("float16")}))

    def test_every_optimizer_has_its_slots_under_their_weights(self):
        labels = {name: "slow" if name == "a" else "fast" for name in ["a", "b", "head"]}
        optimizers = [
            (optax.sgd(0.1, momentum=0.9), 1),
            (optax.adagrad(0.1), 1),
            (optax.adafactor(0.1), 3),
            (optax.MultiSteps(optax.adam(0.1), 2), 3),
            (optax.inject_hyperparams(optax.lion)(0.1), 1),
            (optax.multi_transform({"slow": optax.adam(0.1), "fast": optax.adamw(0.2)}, labels), 2),
        ]
        for optimizer, count in optimizers:
            state = fresh(optimizer)
            listing = self.ask(
                "ls", saved(self.folder() / "ckpt", {"state": state, "ema_params": state.params})
            )["variables"]
            slots = [
                (each["name"], each["slot_of"].removeprefix("state.params"))
                for each in listing
                if "slot_of" in each
            ]
            self.assertEqual([slot for slot, weight in slots if not slot.endswith(weight)], [])
            self.assertEqual(len(slots), 6 * (count + 1))

    def test_other_formats_become_trees(self):
        tree = {"dense": {"kernel": np.ones((2, 3), "float32")}, "bias": np.arange(3.0)}
        source = self.folder() / "model.msgpack"
        source.write_bytes(serialization.to_bytes(tree))
        tensors = self.written("save", source, "--format", "safetensors", name="m.safetensors")
        step = self.written("save", tensors, "--format", "orbax", name="0")
        self.assert_same(exactly(manager(step.parent).restore(0)), exactly(tree))
        packed = self.written(
            "save", step, "--format", "flax-msgpack", "--rename", "dense=fc", name="m.msgpack"
        )
        self.assert_same(
            exactly(serialization.msgpack_restore(packed.read_bytes())),
            exactly({"fc": tree["dense"], "bias": tree["bias"]}),
        )


class Runs(ProgramTest):
    def trained(self, **options):
        """Steps 10 to 40, of which the last has NaN, and what they hold."""
        run, state, states = self.folder(), jax.tree.map(place, fresh()), {}
        writer = manager(run, best_fn=lambda metrics: metrics["loss"], best_mode="min", **options)
        for step in range(1, 41):
            state, loss = train(state, X * (jnp.nan if step == 35 else 1))
            if step % 10 == 0:
                items = ocp.args.Composite(
                    state=ocp.args.StandardSave(state), config=ocp.args.JsonSave({"rate": 1})
                )
                writer.save(step, args=items, metrics={"loss": float(loss)})
                states[step] = exactly(state)
        backdate(run)
        return run, states

    def resumed(self, run, **options):
        """What a script finds by itself. It then trains on, and saves."""
        reader = manager(run, best_fn=lambda metrics: metrics["loss"], best_mode="min", **options)
        step = reader.latest_step()
        target = jax.tree.map(place, fresh())
        items = reader.restore(
            step,
            args=ocp.args.Composite(state=ocp.args.StandardRestore(target), config=ocp.args.JsonRestore()),
        )
        self.assertEqual(items.config, {"rate": 1})
        state, loss = train(items.state)
        self.assertTrue(np.isfinite(loss))
        self.assertTrue(
            reader.save(
                int(state.step),
                args=ocp.args.Composite(state=ocp.args.StandardSave(state)),
                metrics={"loss": float(loss)},
            )
        )
        return step, exactly(items.state)

    def test_a_manager_resumes_from_a_restored_layer(self):
        naming = {"step_prefix": "step", "step_format_fixed_length": 5}
        run, states = self.trained(**naming)
        self.change(
            "restore",
            run / "step_00030",
            "--from",
            run / "step_00010",
            "--match",
            "params.b.*",
            "--into",
            run,
        )
        step, state = self.resumed(run, **naming)
        older = {name: value for name, value in states[10].items() if ".b." in name}
        self.assertEqual((step, len(older)), (41, 6))
        self.assert_same(state, states[30] | older | exactly({"step": np.int32(41)}))

    def test_random_keys_and_json_items_are_restored_and_verified(self):
        run = self.folder()
        writer = manager(run)
        for step in (1, 2):
            items = ocp.args.Composite(
                state=ocp.args.StandardSave({"w": np.full(4, step, np.float32)}),
                rng=ocp.args.JaxRandomKeySave(jax.random.key(step)),
                seeds=ocp.args.NumpyRandomKeySave(np.random.RandomState(step).get_state()),
                config=ocp.args.JsonSave([step]),
            )
            writer.save(step, args=items)
        backdate(run)
        self.change("restore", run, "--from", run / "1", "--match", "rng/*", "--into", run)
        items = manager(run).restore(3, args=ocp.args.Composite(rng=ocp.args.JaxRandomKeyRestore()))
        np.testing.assert_array_equal(jax.random.key_data(items.rng), jax.random.key_data(jax.random.key(1)))
        self.assertTrue(self.ask("verify", run / "3")["ok"])
        for name in ("rng/*/checkpoint/0", "rng/*_metadata/metadata", "seeds/*/_METADATA", "config/metadata"):
            damaged = shutil.copytree(run / "2", self.folder() / "2")
            next(damaged.glob(name)).write_bytes(b"")
            self.assertFalse(self.ask("verify", damaged, status=1)["ok"], name)

    def test_a_manager_resumes_after_a_roll_back_a_repair_and_pruning(self):
        run, states = self.trained()
        shutil.copytree(run / "40", run / "50.orbax-checkpoint-tmp")
        backdate(run)
        before = contents(run)
        self.assertEqual(self.ask("drift", run)["last_clean"], "30")

        self.change("restore", run, "--from", run / "30", "--match", "params.*", "--in-place")
        self.assertEqual(self.changed(run / "30", run / "40"), {"step", "opt_state.1.0.count"})
        self.change("undo", run)
        self.assertEqual(contents(run), before)

        self.change("prune", run, "--keep-last", "1", "--keep-best", "1", "--metric", "loss", "--mode", "max")
        self.assertEqual(manager(run).all_steps(), [10, 30, 40])
        self.change("resume-from", run / "30")
        self.assertEqual(self.resumed(run), (30, states[30]))

    def test_stripping_leaves_the_weights_and_the_metrics(self):
        run, states = self.trained()
        self.change("save", run / "20", "--strip-optimizer", "--in-place")
        restored = ocp.PyTreeCheckpointer().restore(run / "20/state")
        self.assert_same(
            exactly(restored), {name: value for name, value in states[20].items() if "opt_state" not in name}
        )
        self.assertEqual(sorted(restored), ["params", "step"])
        self.assertTrue((run / "20/metrics/metrics").is_file())

    def test_flax_resumes_from_a_restored_layer(self):
        for writes_folders in (False, True):
            run, state, states = self.folder(), fresh(), {}
            for step in (1, 2):
                state = train(state)[0]
                states[step] = exactly(state)
                if writes_folders:
                    checkpoints.save_checkpoint(run, state, step, keep=5)
                else:
                    (run / f"checkpoint_{step}").write_bytes(serialization.to_bytes(state))
            backdate(run)
            self.change(
                "restore", run, "--from", run / "checkpoint_1", "--match", "params.head.*", "--into", run
            )
            restored = checkpoints.restore_checkpoint(run, fresh())
            older = {name: value for name, value in states[1].items() if ".head." in name}
            self.assert_same(exactly(restored), states[2] | older | exactly({"step": np.int32(3)}))
            self.assertTrue(np.isfinite(train(restored)[1]))
