"""What people call the columns of an edge list and of a table of people."""

import re
from collections.abc import Collection, Sequence


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


REQUESTER = _set("requester source src from sender asker follower rater ego caller origin u i")
RECIPIENT = _set(
    "recipient target tgt trg dst dest destination to receiver followee followed ratee alter "
    "callee friend v j"
)
#: Words that go with a role and add nothing to it, as in ``FromNodeId``.
PERSON = _set("id node nodeid user userid person vertex name member actor author account label")
TIME = _set("time timestamp datetime date ts t when created epoch unixtime unix utc start since")
#: Names that give a unit, and are taken for the time only if nothing better is there.
COARSE_TIME = _set("day days year step second seconds minute minutes hour hours week weeks")
#: Words that go with a time and add nothing to it, as in ``created_at``.
AROUND_TIME = _set("at on in of contact first sent stamp s ms") | COARSE_TIME
NEVER_TIME = _set(
    "weight rating score sign count amount value strength duration length size bytes id end "
    "ended until last leave birth spent total"
)
JOIN = _set("join joined joining signup registered registration arrival arrived") | TIME
WEALTH = _set("wealth")
GROUP = _set("group")


def words(name: str) -> list[str]:
    """Split ``FromNodeId``, ``from_node_id`` and ``FROM NODE ID`` alike."""
    if joined := re.fullmatch(r"(from|to|source|target)(node|user|)(id|)", name.lower()):
        return [word for word in joined.groups() if word]
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def called(header: Sequence[str], role: Collection[str], beside: Collection[str] = ()) -> list[int]:
    """Return the columns that are named for a role, with no other words than those `beside` it."""
    names = [set(words(name)) for name in header]
    return [
        column
        for column, name in enumerate(names)
        if not name.isdisjoint(role) and name <= {*role, *beside}
    ]


def named_pairs(header: Sequence[str]) -> list[tuple[int, int]]:
    """Return the pairs of columns that are named as the two ends of an edge."""
    for roles in ((REQUESTER, RECIPIENT), ({"1", "a"}, {"2", "b"})):
        first, second = (called(header, role, PERSON) for role in roles)
        if pairs := [(one, other) for one in first for other in second]:
            return [pair for pair in pairs if roles[0] is REQUESTER or len(header[pair[0]]) > 1]
    people, friends = called(header, PERSON), called(header, RECIPIENT, PERSON)
    return [(one, other) for one in people for other in friends]


def is_header(cells: Sequence[str]) -> bool:
    """Say whether a row reads as the names of an edge list's or a people table's columns."""
    of_people = called(cells, PERSON) and called(cells, JOIN | WEALTH | GROUP, AROUND_TIME)
    return bool(named_pairs(cells) or of_people or (len(cells) == 1 and called(cells, PERSON)))
