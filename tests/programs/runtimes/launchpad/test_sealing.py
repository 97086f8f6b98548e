"""What somebody without the run's key can do with the items of a real Reverb server."""

import numpy as np
import pytest

from tapm.programs import Config
from tapm.programs.machine import load_launchpad
from tapm.programs.settings.defaults import resolve

KEY = bytes(range(32))


class Server:
    def __init__(self, **settings):
        load_launchpad(for_node=True)
        import reverb

        from tapm.programs.runtimes.launchpad.replay import make_tables

        self.server = reverb.Server(make_tables(resolve(Config(**settings)).replaying))
        self.stranger = self.server.localhost_client()
        self.dropped = 0

    def node(self, key=KEY):
        from tapm.programs.runtimes.launchpad.replay import Replay

        def count(number, reason):
            self.dropped += number

        return Replay(self.server.localhost_client(), key, lambda seconds: False, count)

    def info(self, table):
        return self.stranger.server_info()[table]

    def look_at(self, table):
        """The bytes of the next item, which a queue then no longer holds."""
        [sample] = self.stranger.sample(table, 1, emit_timesteps=False)
        return sample.data[0].item()

    def plant(self, table, *columns):
        with self.stranger.trajectory_writer(1) as writer:
            writer.append([np.array(x, object) if isinstance(x, bytes) else x for x in columns])
            writer.create_item(table, 1.0, [column[-1] for column in writer.history])


@pytest.fixture
def serve():
    servers = []
    yield lambda **settings: servers.append(Server(**settings)) or servers[-1]
    for each in servers:
        each.server.stop()


def item(number):
    return {"number": np.array(number)}


def numbers(reader, table):
    return [arrays["number"].item() for arrays in reader.drain(table)]


def test_an_item_shows_neither_its_names_nor_its_values_nor_that_it_equals_another(serve):
    server = serve()
    for sender in 2 * [server.node()] + [server.node()]:
        sender.put("steps", {"password": np.frombuffer(b"open sesame", np.uint8)})
    seen = [server.look_at("steps") for _ in range(3)]
    assert not any(b"password" in x or b"sesame" in x for x in seen)
    assert len({x[-27:-16] for x in seen}) == 3  # where the value lies, ahead of the tag


def test_forged_changed_moved_and_repeated_items_are_dropped_and_counted(serve):
    server = serve()
    sender, reader = server.node(), server.node()
    sender.put("steps", item(1))
    sender.put("snapshots", item(-1))
    real = server.look_at("steps")
    server.node(key=bytes(32)).put("steps", item(-2))  # as from an earlier start of the server
    server.plant("steps", server.look_at("snapshots"))
    for place in (0, 23, 30, len(real) - 1):
        server.plant("steps", real[:place] + bytes([real[place] ^ 1]) + real[place + 1 :])
    for columns in ([b""], [real[:-1]], [real, real], [np.zeros(3)], [np.float32(1)]):
        server.plant("steps", *columns)
    server.plant("steps", real)
    server.plant("steps", real)
    sender.put("steps", item(2))
    server.plant("steps", real)
    assert numbers(reader, "steps") == [1, 2] and server.dropped == 13


def test_a_uniform_replay_repeats_its_own_items_in_any_order_and_no_copy_counts_as_new(serve):
    server = serve(replay="uniform", replay_capacity=8, samples_per_insert=40, replay_tolerance=200)
    sender, reader = server.node(), server.node()
    for number in range(3):
        sender.put("blocks", item(number))
    server.plant("blocks", server.look_at("blocks"))
    got = [reader.get("blocks", poll=0.01) for _ in range(150)]
    assert sorted(x.arrays["number"] for x in got if x.fresh) == [0, 1, 2]
    assert server.dropped == 1 and server.info("blocks").current_size == 3


def test_a_new_actor_takes_no_old_guidance_and_the_learner_puts_its_own_back(serve):
    server = serve()
    learner = server.node()
    learner.publish(item(1))
    old = server.look_at("guidance")
    learner.publish(item(2))
    for planted in (old, b"junk"):
        server.plant("guidance", planted)
        assert server.node().guidance(server.info("guidance")) is None
        learner.wait("blocks", lambda info: True)
        assert server.node().guidance(server.info("guidance")) == item(2)
    assert server.dropped == 2
