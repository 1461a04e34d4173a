"""While the store fails. Above all, a reply that it missed never gets a look-alike's reasoning."""

import asyncio
import sqlite3
from contextlib import closing, contextmanager

import psutil
import pytest

from tests.agent import Agent, read
from tests.running import RunningProxy
from tests.store.helpers import Server


class Fleet:
    """Two proxies on one store, which knows a turn of each of three conversations."""

    def __init__(self, stack, client_of, fake, state):
        flags = ("--profile", "official", "--state", state)
        self.running = [stack.enter_context(RunningProxy(fake.url, *flags)) for _ in range(2)]
        self.one, self.other = (client_of(each.url) for each in self.running)
        self.fake = fake
        self.counted, self.random = Agent(task="counted ids"), Agent(task="random ids")

    async def fill(self):
        await self.reply(self.one, Agent(), "first twin")
        await self.reply(self.other, self.counted, "no twin")
        await self.reply(self.one, self.random, "certain", faults=())

    async def reply(self, proxy, agent, thought, faults=("reused-ids",)):
        self.fake.script = lambda request: read("a", thought, faults=frozenset(faults))
        await proxy.turn(agent)
        return agent

    async def restored(self, agent):
        response = await self.other.ask(agent.path, agent.body())
        assert response.status == 200
        return self.fake.requests[-1].json["messages"][1].get("reasoning_content")

    async def settled(self):
        async with asyncio.timeout(20):
            while await self.restored(self.counted) != "no twin":
                await asyncio.sleep(0.1)


@pytest.fixture
def fleet_on(stack, client_of, fake_deepseek):
    async def started(state):
        fleet = Fleet(stack, client_of, fake_deepseek, state)
        await fleet.fill()
        return fleet

    return started


@contextmanager
def no_room(proxy):
    process = psutil.Process(proxy.process.pid)
    process.rlimit(psutil.RLIMIT_FSIZE, (4096, psutil.RLIM_INFINITY))
    yield
    process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)


async def test_a_lock_hides_nothing_even_after_a_kill(fleet_on, tmp_path):
    fleet = await fleet_on(tmp_path / "state.db")
    with closing(sqlite3.connect(tmp_path / "state.db")) as db:
        db.execute("BEGIN EXCLUSIVE")
        twin = await fleet.reply(fleet.one, Agent(), "second twin")
        fresh = await fleet.reply(fleet.one, Agent(task="new"), "during the lock")
        fleet.running[0].process.kill()
        assert not await fleet.restored(twin)
        assert await fleet.restored(fresh) == "during the lock"
        assert await fleet.restored(fleet.counted) == "no twin"


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux")
async def test_only_random_ids_count_while_another_process_cannot_write(fleet_on, tmp_path):
    fleet = await fleet_on(tmp_path / "state.db")
    with no_room(fleet.running[0]):
        twin = await fleet.reply(fleet.one, Agent(), "second twin")
        assert not await fleet.restored(twin)
        assert await fleet.restored(fleet.random) == "certain"
    await fleet.settled()
    assert not await fleet.restored(twin)
    assert "only turns with random call ids" in fleet.running[1].printed()


async def test_only_random_ids_count_just_after_an_outage_of_redis(fleet_on, stack, tmp_path):
    server = Server(tmp_path, "--appendonly", "yes", "--appendfsync", "always")
    stack.callback(server.kill)
    fleet = await fleet_on(server.url)
    server.kill()
    twin = await fleet.reply(fleet.one, Agent(), "second twin")
    assert not await fleet.restored(twin)
    writer = psutil.Process(fleet.running[0].process.pid)
    writer.suspend()  # so that the other replica is the first to be back
    try:
        server.start()
        async with asyncio.timeout(20):
            while await fleet.restored(fleet.random) != "certain":
                await asyncio.sleep(0.05)
        assert not await fleet.restored(twin)
    finally:
        writer.resume()
    await fleet.settled()
    assert not await fleet.restored(twin)


async def test_what_a_process_knows_is_restored_throughout_an_outage(
    start, client_of, fake_deepseek, stack, tmp_path
):
    server = Server(tmp_path)
    stack.callback(server.kill)
    fake_deepseek.script = lambda request: read("a", f"thought {len(fake_deepseek.requests)}")
    proxy, agent = await start(state=server.url, state_ttl_ms=4000), Agent()
    await client_of(fake_deepseek.url).turn(agent)  # a turn that the proxy never saw
    for _ in range(5):
        await proxy.turn(agent)
    server.kill()
    await asyncio.sleep(1.1)  # a quarter of the ttl, after which the store is asked again
    for known in range(5, 10):
        await proxy.turn(agent)
        assert proxy.records[-1].restored == known


async def test_each_outage_and_its_end_are_told(client_of, fake_deepseek, stack, tmp_path):
    async def told(words, times):
        async with asyncio.timeout(20):
            while running.printed().count(words) < times:
                await asyncio.sleep(0.05)

    server = Server(tmp_path)
    stack.callback(server.kill)
    server.kill()
    fake_deepseek.script = lambda request: read("a")
    with RunningProxy(fake_deepseek.url, "--state", server.url) as running:
        proxy, agent = client_of(running.url), Agent()
        await told("Requests go on, but the store redis://", 1)
        for outage in (1, 2):
            await proxy.turn(agent)
            await told("Requests go on", outage)
            assert b'"ok":false' in (await proxy.get("/health")).data
            server.start()
            await told("The store works again", outage)
            server.kill()
        await proxy.turn(agent)
        assert b'"STORE_UNAVAILABLE",mended="false"} 3' in (await proxy.get("/metrics")).data
    assert "Reasoning held in memory may be lost" in running.printed()
