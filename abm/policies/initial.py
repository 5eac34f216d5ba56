"""What network is there at time 0?"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import Field, model_validator

from abm.policy import Count, Policy

if TYPE_CHECKING:
    import networkx as nx


class Initial(Policy):
    """Subclass this and write `pairs`. A NetworkX graph also serves."""

    people: Count = Field(description="How many people are there.")

    @abstractmethod
    def pairs(self) -> np.ndarray:
        """Return the friendships, as rows of requester and recipient."""


class Star(Initial):
    """Person 0 is friends with all the others."""

    people: Count = Field(4, description="How many people, the hub included.")

    def pairs(self) -> np.ndarray:
        leaves = np.arange(1, self.people)
        return np.column_stack([leaves, np.zeros_like(leaves)])


class Given(Initial):
    """Listed friendships among people numbered from 0."""

    friendships: tuple[tuple[Count, Count], ...] = Field((), description="Pairs of people.")
    labels: tuple[str, ...] | None = Field(None, description="A name for each person.")
    columns: dict[str, tuple[float, ...]] = Field(
        {}, description="Each person's wealth or traits, in place of drawn values."
    )

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        for name, column in {"labels": self.labels, **self.columns}.items():
            if column is not None and len(column) != self.people:
                raise ValueError(
                    f"{name} has {len(column)} values for {self.people} people. Give one each."
                )
        return self

    def pairs(self) -> np.ndarray:
        return np.array(self.friendships, np.int64).reshape(-1, 2)

    @classmethod
    def from_networkx(cls, graph: nx.Graph, columns: Iterable[str] = ("wealth",)) -> Given:
        """Take nodes, with those `columns` that they have. Nodes 0 to n - 1 keep their numbers,
        and others are numbered in order. Directions and repeats go."""
        nodes = sorted(graph) if set(graph) == set(range(len(graph))) else list(graph)
        number = {node: index for index, node in enumerate(nodes)}
        pairs = {frozenset(edge): (number[edge[0]], number[edge[1]]) for edge in graph.edges()}
        found = {name: {node: graph.nodes[node].get(name) for node in nodes} for name in columns}
        found = {name: row for name, row in found.items() if set(row.values()) - {None}}
        for name, values in found.items():
            for node in (node for node, value in values.items() if value is None):
                raise ValueError(f"node {node!r} has no {name}. Give it to every node, or to none.")
        return cls(
            people=len(number),
            friendships=tuple(pairs.values()),
            labels=tuple(map(str, nodes)),
            columns={name: tuple(values.values()) for name, values in found.items()},
        )
