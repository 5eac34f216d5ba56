"""A run to be watched: small enough to step by hand, and open to change as it goes."""

from __future__ import annotations

import copy
import json
import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import tomli_w

import abm
from abm.changes import with_changes
from abm.errors import InputError
from abm.policy import described
from abm.settings import Settings
from analysis.layout import Drawing, Layout
from analysis.watching import Reading, Watcher
from scenarios.catalogue import bundled
from scenarios.scenario import Scenario, from_dict

MOST_STEPS = 50_000
#: By the field of `abm.forecast`'s answer: its limit, and its name in a sentence.
LIMITS = {
    "people": (50_000, "people"),
    "friendships": (1_000_000, "friendships"),
    "requests": (2_000_000, "requests"),
    "longest_line": (100_000, "turns in one step"),
}
_USUAL_STEPS = 100
#: Settings of the run as a whole. Changing one starts it again.
RESTARTING = ("seed", "steps")


class LiveRun:
    """A model with its picture and its curves. A change that is refused leaves it as it was."""

    def __init__(self, scenario: Scenario) -> None:
        self.name = scenario.name
        self._start(scenario)

    def _start(self, scenario: Scenario) -> None:
        if scenario.settings.length() is None:
            scenario = scenario.changed({"steps": _USUAL_STEPS})
        check_size(scenario.settings, scenario.name + ".toml" * (scenario.name not in bundled()))
        # Agents give the same History, and spare the wait for a compile after each change of rule.
        self.model = scenario.model(engine="agents", record_requests=True)
        self.scenario = replace(scenario, settings=self.model.settings)
        self.history = self.model.history()
        self._layout, self._watcher = Layout(), Watcher()

    @property
    def length(self) -> int:
        return self.model.settings.length() or 0

    def reset(self) -> None:
        """Go back to the start, without the changes made in mid-run."""
        self._start(self.scenario)

    def run_to(self, step: int) -> None:
        """Make sure that the steps up to this one have been run."""
        if step > self.model.now:
            self.history = self.model.run(step - self.model.now)

    def rules(self) -> Settings:
        """Return the settings under which the next step will run."""
        phases = self.model.settings.phases()
        return phases[max(step for step in phases if step <= self.model.now + 1)]

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change the scenario before the first step, and intervene after it.

        Names of Python files are not looked up, so text from a browser can run no code.
        """
        if self.model.now == 0 or set(changes) <= set(RESTARTING):
            settings = self.scenario.settings.changed(changes)
            check_size(settings, *_as_options(changes))
            self._start(replace(self.scenario, settings=settings))
            return
        if self.model.now >= self.length:
            raise InputError("This run has ended. Press Reset, then make the change.")
        # Tried on the rules alone first, so that a refusal speaks only of the value.
        Settings.of(with_changes(self.rules().parameters() | {"interventions": ()}, changes))
        change = {"step": self.model.now + 1, "set": changes}
        settings = self.model.settings
        later = {"steps": self.length, "interventions": [*settings.interventions, change]}
        check_size(settings.changed(later), *_as_options(later))
        self.model.intervene(changes)

    def fork(self) -> LiveRun:
        """Return a run with the same past, and the same future until one of them is changed."""
        twin = copy.copy(self)
        twin.name, twin.model = f"fork of {self.name}", self.model.fork()
        twin._layout, twin._watcher = copy.deepcopy((self._layout, self._watcher))
        return twin

    def draw(self, at: int) -> Drawing:
        return self._layout.draw(self.history, at)

    def read(self, at: int) -> Reading:
        return self._watcher.read(self.model.settings, self.history, at)

    def to_toml(self) -> str:
        """Return a scenario that replays the steps run so far, or before any, the whole run."""
        return tomli_w.dumps(self.history.scenario) if self.model.now else self.scenario.to_toml()


def check_size(settings: Settings, *arguments: str) -> None:
    """Refuse settings that would stall a live page, and give the command that can run them."""
    sizes = [(settings.length() or 0, MOST_STEPS, "steps")]
    if sizes[0][0] <= MOST_STEPS:  # a forecast takes memory for every step
        forecast = abm.forecast(settings)
        sizes += [(getattr(forecast, name), *limit) for name, limit in LIMITS.items()]
    for size, most, what in sizes:
        if size > most:
            raise InputError(
                f"That comes to about {size:,} {what}, and a live page takes {most:,}. Make it "
                f"smaller, or run it in a terminal: {shlex.join(['befriend', 'run', *arguments])}"
            )


def _as_options(changes: Mapping[str, Any]) -> list[str]:
    """Return the arguments with which `befriend run` makes these changes to a downloaded file."""
    options = ["scenario.toml"]
    for name, value in changes.items():
        options += ["--set", f"{name}={inline_toml(described(value, 0))}"]
    return options


def inline_toml(value: Any) -> str:
    """Write a value as TOML on one line, which tomli_w cannot do."""
    if isinstance(value, Mapping):
        pairs = (f"{key} = {inline_toml(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline_toml, value)) + "]"
    return json.dumps(value).removesuffix(".0")


def from_upload(name: str, text: str) -> Scenario:
    """Read a scenario file or a saved run's manifest.json. It runs no code and opens no file."""
    try:
        text = text.lstrip("\ufeff")
        given = json.loads(text)["scenario"] if name.endswith(".json") else tomllib.loads(text)
        if not given or not isinstance(given, dict):
            raise ValueError("it holds no scenario")
        return replace(from_dict(given), name=name.rpartition(".")[0] or name)
    except InputError as error:
        raise InputError(f"In {name}: {error}") from None
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(
            f"{name} cannot be read ({error}). Choose a scenario's TOML file, or the "
            "manifest.json in a folder that `befriend run` wrote."
        ) from None
