"""Fit a scenario to a network, and save it with its report."""

from __future__ import annotations

import math
import os
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import analysis
from abm.errors import InputError
from abm.history import History
from abm.storage import PathLike, atomic, check_destination
from analysis.reports.page import PAGE, Page
from analysis.twins import Shape, first_contacts
from scenarios.fitting.record import Record
from scenarios.fitting.report import degrees_report, twin_report
from scenarios.fitting.rivals import bpa_maker
from scenarios.fitting.study import study
from scenarios.fitting.writing import to_toml
from scenarios.scenario import Scenario, from_dict

SCENARIO = "scenario.toml"
FEWEST_FRIENDSHIPS, FEWEST_PEOPLE = 500, 50

_BPA_RUNS = 5
_BPA_COMMENTS = {
    "description": "",
    "steps": "The data has no times, so a step stands for no length of time.",
    "blocked": "The data cannot say whether a blocked request is lost or sent elsewhere.",
    "arrivals": "This counts people who end with no friend, whom the data cannot show.",
} | dict.fromkeys(("wealth", "schedule", "target", "accept"), "")


@dataclass(frozen=True, repr=False)
class Fit:
    """A fitted scenario with its report. ``report.results`` holds every figure."""

    #: The text of scenario.toml.
    toml: str
    report: Page

    def __repr__(self) -> str:
        return repr(self.report)

    @property
    def scenario(self) -> Scenario:
        """The scenario, just as its file gives it."""
        return from_dict(tomllib.loads(self.toml))

    def save(self, folder: PathLike, *, overwrite: bool = False) -> Path:
        """Write scenario.toml and the report, whole or not at all, and return the report's path."""
        with atomic(folder, overwrite=overwrite, owned=_files_in(folder)) as draft:
            (draft / SCENARIO).write_text(self.toml, encoding="utf-8")
            self.report.write_into(draft)
        return Path(folder, PAGE)

    @staticmethod
    def check_destination(folder: PathLike, *, overwrite: bool = False) -> None:
        """Refuse now, before any long work, a folder that `save` would refuse."""
        check_destination(folder, overwrite=overwrite, owned=_files_in(folder))


def _files_in(folder: PathLike) -> list[str]:
    return [SCENARIO, *Page.files_in(folder)]


def fit(
    network: Any,
    *,
    step: str | None = None,
    seed: int = 0,
    name: str | None = None,
    progress: Callable[[float], None] = lambda done: None,
) -> Fit:
    """Fit a scenario that grows networks like a given one.

    A network with no times gets a fit of bidirectional preferential attachment to its degrees.

    Parameters
    ----------
    network : History, or what `analysis.read` takes
        A simulated History keeps its own steps, and its join times and wealth are used.
    step : str, optional
        How long a step of the twin lasts, such as "6 hours". By default a day, if that suits.
    seed : int
        For the simulations. The same seed gives the same fit.
    name : str, optional
        What the report calls the network.
    progress : function
        Told now and then what share of the work is done.
    """
    if seed < 0:
        raise InputError(f"seed = {seed} is negative. Give a whole number from 0.")
    name = name or (Path(network).name if isinstance(network, str | os.PathLike) else "a network")
    history = network if isinstance(network, History) else analysis.read(network)
    contacts = first_contacts(history)
    people, friendships = len(contacts.people), len(contacts.friendships)
    if friendships < FEWEST_FRIENDSHIPS or people < FEWEST_PEOPLE:
        raise InputError(
            f"{people:,} people with {friendships:,} friendships are too few to fit: chance would "
            f"swamp the estimates. Give at least {FEWEST_PEOPLE} people with {FEWEST_FRIENDSHIPS} "
            "friendships, or describe this network with `befriend analyze`."
        )
    if contacts.friendships["time"].nunique() > 1:
        found = study(Record.of(history, step), seed, progress)
        fitted = Fit(found.toml, twin_report(name, found))
    elif step is None:
        fitted = _fit_degrees(name, Shape.of(contacts, exact=False), seed)
    else:
        raise InputError("This network has no times, so it has no steps. Leave out --step.")
    for note in history.source.get("notes", ()):
        fitted.report.section("How the data was read", note)
    progress(1)
    return fitted


def _fit_degrees(name: str, real: Shape, seed: int) -> Fit:
    law = analysis.fit_bpa(real.degrees)
    if math.isnan(law.ks):
        raise InputError(
            "This network has no times, and everyone has the same number of friends, so there is "
            "nothing to fit. Give an edge list with times."
        )
    description = "Bidirectional preferential attachment, fitted to a real network's degrees."
    settings = bpa_maker(law)(description=description, blocked="unknown").settings
    toml = to_toml(settings, _BPA_COMMENTS)
    scenario = from_dict(tomllib.loads(toml))
    seeds = np.random.default_rng(seed).integers(2**62, size=_BPA_RUNS).tolist()
    runs = [Shape.of(scenario.model(rng=seed).run(), exact=False) for seed in seeds]
    return Fit(toml, degrees_report(name, real, law, runs, toml))
