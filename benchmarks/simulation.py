"""Growing networks: one thread, compiled already, through to the History's tables."""

from collections.abc import Iterator

import abm
import scenarios
from abm.policies import Accept, Weighted
from benchmarks import peers
from benchmarks.timing import Comparison


class MyWealthRatio(Accept):
    def accepts(self, network, asker, recipient, luck):
        mine, theirs = network.wealth[asker], network.wealth[recipient]
        return luck.random() < mine / (mine + theirs)


class MyWealth(Weighted):
    def weight(self, network, person):
        return network.wealth[person]


def market(engine="compiled", **changes):
    return scenarios.load("market").changed(changes).model(engine=engine).run()


def mesa_market():
    peers.MesaMarket().run_model()


def comparisons() -> Iterator[Comparison]:
    yield Comparison(
        "BA, 1M people, m=3",
        "NetworKit",
        lambda: abm.barabasi_albert(10**6, 3, rng=1).run(),
        lambda: peers.networkit_barabasi_albert(10**6, 3),
        target=2,
        goal=3,
    )
    yield Comparison(
        "BA, 10M people, m=3",
        "NetworKit",
        lambda: abm.barabasi_albert(10**7, 3, rng=1).run(),
        lambda: peers.networkit_barabasi_albert(10**7, 3),
        target=2,
        goal=6,
    )
    degrees = peers.chung_lu_degrees(10**6, 2.5, 100, 5 * 10**6)
    yield Comparison(
        "BPA, 1M people, 5M draws",
        "NetworKit's Chung-Lu",
        lambda: abm.bidirectional_pa(10**6, 2.5, 1, 100, 5 * 10**6, rng=1).run(),
        lambda: peers.networkit_chung_lu(degrees),
        target=2.5,
        goal=4,
    )
    yield Comparison(
        "TPA, 50 cohorts of 2,000",
        "plain Python",
        lambda: abm.tpa(3, [2000] * 50, lambda age: 2 ** (-1 - age), rng=1).run(),
        lambda: peers.plain_tpa(3, [2000] * 50, 0.5),
        target=30,
        goal=60,
    )
    yield Comparison("market", "Mesa + NetworkX", market, mesa_market, target=40, goal=100)
    yield Comparison(
        "market, with agents driving",
        "Mesa + NetworkX",
        lambda: market("agents"),
        mesa_market,
        target=0,
        goal=1,
        warm_up=False,
    )
    for slot, own in {"accept": MyWealthRatio(), "target": MyWealth()}.items():
        yield Comparison(
            f"market, a user's own {slot}",
            "the built-in",
            lambda slot=slot, own=own: market(**{slot: own}),
            market,
            target=1 / 1.5,
        )
