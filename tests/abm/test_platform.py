"""Inboxes, departures, interventions, forks and saved models."""

import networkx as nx
import numpy as np
import pytest
from support import FALSE_ALARM, assert_same, crowd, degrees, flow, model, p_value

import abm
from abm.policies import Accept, answer, caps, departures, schedule, target


def idle(people, **settings):
    """Return a model one step in, where only the test makes requests, and its people."""
    running = model(
        arrivals=crowd(people),
        schedule=schedule.Sample(per_step=0),
        record_requests=True,
        **settings,
    )
    running.step()
    return running, list(running.agents)


def outcomes(running):
    return running.history().requests["outcome"].tolist()


def test_a_request_waits_for_the_delay_and_counts_in_the_step_that_sent_it():
    running, (a, b) = idle(2, answer=answer.Inbox(delay=2))
    assert [a.request(b), a.request(b)] == ["pending", "already_asked"]
    waiting = running.run(1)
    history = running.run(1)
    assert history.friendships["time"].tolist() == [3]
    assert history.steps["accepted"].tolist() == [1, 0, 0]
    assert waiting.steps["pending"].tolist() == [1, 0], "an earlier History must not change"


def test_crossing_requests_make_one_friendship():
    running, (a, b) = idle(2, answer="inbox")
    assert [a.request(b), b.request(a)] == ["pending"] * 2
    assert len(running.run(1).friendships) == 1
    assert outcomes(running) == ["accepted", "already_friends"]


@pytest.mark.parametrize(("order", "first"), [("oldest", 1), ("newest", 3), ("richest", 2)])
def test_limited_attention_reads_in_the_chosen_order(order, first):
    wealth = {"kind": "given", "values": [1, 1, 9, 1, 1]}
    inbox = answer.Inbox(order=order, attention=1)
    running, people = idle(5, wealth=wealth, answer=answer.Inbox(delay=9))
    for asker in people[1:4]:
        asker.request(people[0])
        running.step()
    running.intervene(answer=inbox)
    assert running.run(1).friendships["requester"].tolist() == [first]
    assert running.run(2).friendships["time"].tolist() == [5, 6, 7]


def test_a_long_backlog_is_read_as_if_all_of_it_were_sorted():
    values = np.random.default_rng(1).integers(1, 20, 61).tolist()
    inbox = answer.Inbox(order="richest", attention=4)
    running, (hub, *askers) = idle(61, wealth={"kind": "given", "values": values}, answer=inbox)
    for asker in askers:
        asker.request(hub)
    friendships = running.run(15).friendships
    assert friendships["requester"].tolist() == sorted(range(1, 61), key=lambda row: -values[row])
    assert (friendships["time"].value_counts() == 4).all()


def test_an_inbox_is_still_read_after_a_rule_failed_in_ranking_it():
    class Shaky(answer.Inbox):
        def priority(self, network, asker, recipient, waited, luck):
            return 1 / (asker != 3 or waited != 1)

    running, (hub, *askers) = idle(5, answer=Shaky(attention=1))
    for asker in askers:
        asker.request(hub)
    with pytest.raises(ZeroDivisionError):
        running.step()
    assert running.run(6).friendships["requester"].tolist() == [1, 2, 3, 4]


def test_a_random_order_favours_nobody():
    firsts = []
    for seed in range(150):
        running, people = idle(4, answer=answer.Inbox(order="random", attention=1), rng=seed)
        for asker in people[:3]:
            asker.request(people[3])
        firsts += running.run(1).friendships["requester"].tolist()
    assert p_value(firsts, [1, 1, 1]) > FALSE_ALARM


def test_what_is_still_unread_at_its_expiry_expires():
    running, people = idle(5, answer=answer.Inbox(attention=1, expiry=2))
    for asker in people[1:]:
        asker.request(people[0])
    running.run(1)
    assert outcomes(running) == ["accepted", "pending", "pending", "pending"]
    running.run(1)
    assert outcomes(running) == ["accepted", "accepted", "expired", "expired"]


def test_caps_on_pending_requests_free_up_once_those_are_answered():
    limits = [caps.PendingSent(limit=1), caps.PendingReceived(limit=1)]
    running, (a, b, c) = idle(3, answer="inbox", caps=limits)
    sent = [a.request(b), a.request(c), c.request(b)]
    assert sent == ["pending", "pending_sent_asker", "pending_received_recipient"]
    running.step()
    assert [a.request(c), c.request(b)] == ["pending"] * 2


def test_a_friend_cap_is_checked_again_when_the_answer_comes():
    running, (a, b, c) = idle(3, answer="inbox", caps=[caps.Friends(limit=1)])
    a.request(c), b.request(c), a.request(b)
    running.step()
    assert outcomes(running) == ["accepted", "friends_recipient", "friends_asker"]


def test_a_leaver_takes_their_friendships_and_requests_with_them():
    running, (a, b, c, d) = idle(4, answer="inbox")
    a.request(b)
    running.step()
    a.request(c), d.request(a)
    a.remove()
    history = running.run(1)
    assert outcomes(running) == ["accepted", "cancelled", "cancelled"]
    assert history.friendships["end_time"].tolist() == [2]
    assert list(running.agents) == [b, c, d]
    assert sorted(history.to_networkx()) == sorted(history.to_networkx(at=2)) == [1, 2, 3]
    assert 0 in history.to_networkx(at=1)


def test_going_back_to_answers_at_once_empties_the_inboxes():
    running, (a, b, c) = idle(3, answer=answer.Inbox(delay=50))
    a.request(b)
    running.intervene(answer="at_once")
    running.step()
    assert a.request(c) == "accepted"
    assert outcomes(running) == ["accepted"] * 2


def test_a_fixed_rate_gives_geometric_stays():
    history = model(
        arrivals=crowd(4000), schedule="sample", departures=departures.Fixed(rate=0.3), steps=5
    ).run()
    stays = (history.people["leave_time"].fillna(6) - 1).astype(int)
    assert p_value(stays, [0, *(0.3 * 0.7 ** np.arange(4)), 0.7**4]) > FALSE_ALARM
    assert history.steps["departures"].sum() == history.people["leave_time"].count()


def test_friends_make_leaving_less_likely():
    graph = nx.disjoint_union(nx.empty_graph(2000), nx.cycle_graph(2000))
    lonely = departures.Lonely(rate=0.6, halved_by=1)
    history = model(initial=graph, schedule="newcomers", departures=lonely, steps=1).run()
    left = history.people["leave_time"].notna().astype(int)
    assert p_value(left[:2000], [0.4, 0.6]) > FALSE_ALARM
    assert p_value(left[2000:], [0.85, 0.15]) > FALSE_ALARM


PLATFORM = {
    "initial": nx.cycle_graph(6),
    "arrivals": {"kind": "poisson", "per_step": 12},
    "wealth": "pareto",
    "groups": {"a": {"share": 0.3, "activity": 1.5}, "b": {"share": 0.7}},
    "traits": {"mood": "uniform"},
    "schedule": "fading",
    "target": target.Mix(parts=[(1, "degree"), (1, "temporal"), (1, "friend_of_friend")]),
    "accept": "mutual_friends",
    "answer": answer.Inbox(delay=2, order="random", attention=2, expiry=4),
    "caps": [caps.Friends(limit=3, drop="random"), caps.Requests(limit=3, window=3)],
    "departures": "lonely",
    "record_requests": True,
    "steps": 20,
}


def test_an_intervention_acts_from_its_step_and_not_before():
    shared = {"arrivals": flow(20), "steps": 10}
    change = {"step": 6, "set": {"accept": {"kind": "fixed", "chance": 0}, "arrivals.per_step": 1}}
    plain, changed = model(**shared).run(), model(**shared, interventions=[change]).run()
    assert changed.friendships.equals(plain.friendships_at(5))
    assert changed.steps["arrivals"].tolist() == [20] * 5 + [1] * 5


def test_a_change_between_steps_is_recorded_so_that_the_scenario_replays():
    running = model(**PLATFORM)
    running.run(7)
    running.intervene({"caps.friends.limit": "off", "wealth.alpha": 1.5}, target=target.Wealth())
    history = running.run()
    assert degrees(history).max() > 3
    assert_same(history, model(**history.scenario, rng=None).run())


def test_setting_a_parameter_to_what_it_was_changes_nothing():
    same = [{"step": step, "set": {"caps.friends.limit": 3}} for step in range(1, 20)]
    assert_same(model(**PLATFORM).run(), model(**PLATFORM, interventions=same).run())


def test_a_refused_intervention_leaves_the_model_as_it_was():
    running = model(**PLATFORM)
    running.run(5)
    for change in ({"caps.friends.limit": -1}, {"steps": 3}, {"arrivals.per_step": 10**9}):
        with pytest.raises(abm.InputError):
            running.intervene(change)
    assert_same(running.run(), model(**PLATFORM).run())


def test_a_fork_goes_on_as_the_original_would_and_leaves_it_alone():
    whole, running = model(**PLATFORM).run(), model(**PLATFORM)
    running.run(9)
    changed, twin = running.fork(accept="always"), running.fork()
    assert not changed.run().friendships.equals(whole.friendships)
    assert_same(twin.run(), whole)
    assert_same(running.run(), whole)
    assert len({person.unique_id for person in twin.agents}) == twin.people


@pytest.mark.parametrize("saved_at", [0, 1, 9, 14, 20])
def test_a_saved_model_goes_on_as_it_would_have(tmp_path, saved_at):
    change = {"step": 12, "set": {"caps.requests": "off", "answer": "at_once"}}
    limits = [*PLATFORM["caps"], caps.PendingSent(limit=2), caps.PendingReceived(limit=3)]
    settings = PLATFORM | {"interventions": [change], "caps": limits}
    running = model(**settings)
    so_far = running.run(saved_at)
    running.save(tmp_path)
    assert abm.History.load(tmp_path).friendships.equals(so_far.friendships)
    assert_same(abm.FriendshipModel.load(tmp_path, engine="agents").run(), model(**settings).run())


class Moody(abm.Person):
    def __init__(self, model):
        super().__init__(model)
        self.mood = self.luck.random()

    def step(self):
        self.mood += self.random.random() + self.rng.random()
        super().step()


class ByMood(Accept):
    def accepts(self, network, asker, recipient, luck):
        return luck.random() < network.mood[recipient] % 1


def test_a_users_classes_are_given_to_load_and_never_imported_by_it(tmp_path):
    settings = PLATFORM | {"person": Moody, "accept": ByMood()}
    running = model(**settings)
    running.run(9)
    running.save(tmp_path)
    with pytest.raises(abm.InputError, match=r"pass classes=\[Moody\]"):
        abm.FriendshipModel.load(tmp_path)
    assert_same(abm.FriendshipModel.load(tmp_path, [Moody, ByMood]).run(), model(**settings).run())


def test_saving_refuses_to_lose_a_persons_own_attributes(tmp_path):
    running, people = idle(2)
    people[1].diary = []
    with pytest.raises(abm.InputError, match=r"Person\.diary .* Keep it in a trait"):
        running.save(tmp_path)


def test_a_whole_platform_compiles_and_resumes_across_drivers(tmp_path):
    whole, running = model(**PLATFORM).run(), model(**PLATFORM, engine="compiled")
    running.run(8)
    running.save(tmp_path)
    assert_same(running.fork().run(), whole)
    assert_same(abm.FriendshipModel.load(tmp_path, engine="compiled").run(), whole)


def test_a_shortened_expiry_holds_for_requests_that_already_wait():
    running, (a, b) = idle(2, answer=answer.Inbox(delay=9))
    a.request(b)
    running.run(4)
    running.intervene(answer=answer.Inbox(expiry=2))
    running.step()
    assert outcomes(running) == ["expired"]


def test_a_request_read_later_gets_the_answer_that_it_would_have_got_at_once():
    once = {"arrivals": crowd(300), "schedule": schedule.Fading(fade=[1]), "accept": "fixed"}
    at_once, later = (model(**once, answer=way, steps=2).run() for way in ("at_once", "inbox"))
    pairs = [set(history.to_networkx().edges) for history in (at_once, later)]
    assert len(pairs[0]) > 200
    assert len(pairs[0] ^ pairs[1]) <= at_once.outcomes["already_friends"]


def test_reading_a_request_does_not_count_as_sending_it_again():
    running, (a, b, c) = idle(3, answer="inbox", caps=[caps.Requests(limit=1)])
    a.request(b)
    running.step()
    assert a.request(c) == "pending"


def test_newcomers_who_fall_out_can_make_up_in_the_same_step():
    running = model(arrivals=crowd(2), schedule=schedule.Sample(per_step=0.4), steps=50)
    running.step()
    a, b = running.agents
    a.request(b)
    a.unfriend(b)
    assert b.request(a) == "accepted"


def test_a_change_of_wealth_applies_to_later_arrivals_only():
    change = {"step": 3, "set": {"wealth.value": 7}}
    history = model(arrivals=flow(1), interventions=[change], steps=4).run()
    assert history.people["wealth"].tolist() == [1, 1, 7, 7]
