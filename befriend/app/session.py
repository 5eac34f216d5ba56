"""What one browser tab holds, and what each of its controls does."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import analysis
import scenarios
from abm.errors import InputError, RunError
from abm.policy import Policy
from befriend.app.fields import Form
from scenarios import Scenario
from scenarios.files import parse_changes
from scenarios.lessons import LESSONS, town
from scenarios.live import RESTARTING, LiveRun, from_upload
from scenarios.user_code import failure

SPEEDS = (0.25, 0.5, 1, 2, 4)
# At speed 1, a run takes at most this many frames and at least this many seconds.
_FRAMES, _SECONDS = 100, 10


class Session:
    """One run or two, and the moment on show. Runs of unequal length keep pace by share done."""

    def __init__(self, scenario: Scenario) -> None:
        self.catalogue: dict[str, Callable[[], Scenario]] = {"town": town}
        self.catalogue |= {name: _loader(name) for name in scenarios.bundled()}
        self.catalogue[scenario.name] = lambda: scenario
        self.speed = 1.0
        self.first_charts: tuple[str, ...] = ()
        self.colour_by = "join time"
        #: Counts the frames, so that a late request for the next one can be told and ignored.
        self.serial = 0
        #: By the path of the control at fault, or by "" for the page as a whole.
        self.errors: dict[str, str] = {}
        #: A file for the browser to save: name, text, and a serial so that a repeat is noticed.
        self.download: tuple[str, str, int] | None = None
        self._show([LiveRun(scenario)])

    def _show(self, runs: list[LiveRun], moral: str = "") -> None:
        self.runs, self.moral = runs, moral
        self.edited = len(runs) - 1
        self.at = self.reached = 0
        self.playing = False
        self.selected: tuple[int, int] | None = None
        self.drafts: dict[str, type[Policy]] = {}

    @property
    def run(self) -> LiveRun:
        """The run that the controls and downloads refer to."""
        return self.runs[self.edited]

    @property
    def length(self) -> int:
        return max(run.length for run in self.runs)

    @property
    def stride(self) -> int:
        """How many steps a frame takes in play."""
        return max(1, round(self.length * self.speed / _FRAMES))

    @property
    def frame_seconds(self) -> float:
        return min(1, _SECONDS * self.stride / max(self.length, 1)) / self.speed

    def step_of(self, run: LiveRun) -> int:
        """Return the step of a run that is on show."""
        return min(math.ceil(self.at * run.length / max(self.length, 1)), run.model.now)

    def form(self) -> Form:
        return Form(self.run.scenario, self.run.rules(), self.drafts)

    def act(self, action: str, *arguments: Any) -> None:
        """Do what the browser asks, and keep any refusal to be shown beside its cause."""
        if action == "next" and (arguments[0] != self.serial or not self.playing):
            return
        self.download = None
        if action != "next":
            self.errors = {}
        place = arguments[0] if action == "edit" and arguments[0] not in RESTARTING else ""
        try:
            getattr(self, f"on_{action}")(*arguments)
        except InputError as error:
            self.errors[place] = str(error)
            self.playing &= action != "next"
        except Exception as error:  # a user's rule may raise anything
            reason = str(error) if isinstance(error, RunError) else failure(error)
            self.errors[""] = f"The run stopped: {reason} Press Reset to start again."
            self.playing = False
        self.serial += 1

    # Time

    def on_play(self) -> None:
        self.at = self.at if self.at < self.length else 0
        self.playing = True

    def on_pause(self) -> None:
        self.playing = False

    def on_next(self, serial: int) -> None:
        self._go_to(self.at + self.stride)

    def on_step(self) -> None:
        self.playing = False
        self._go_to(self.at + 1)

    def on_scrub(self, step: int) -> None:
        self.playing, self.at = False, max(0, min(int(step), self.reached))

    def on_reset(self) -> None:
        for run in self.runs:
            run.reset()
        self._show(self.runs, self.moral)

    def on_speed(self, speed: float) -> None:
        self.speed = speed if speed in SPEEDS else 1

    def _go_to(self, step: int) -> None:
        step = min(step, self.length)
        for run in self.runs:
            run.run_to(math.ceil(step * run.length / max(self.length, 1)))
        self.at, self.reached = step, max(step, self.reached)
        self.playing &= step < self.length

    # Scenarios

    def on_choose(self, name: str) -> None:
        self._show([LiveRun(self.catalogue[name]())])
        self.first_charts = ()

    def on_compare(self, name: str) -> None:
        other = LiveRun(self.catalogue[name]())
        self.runs[0].reset()
        self._show([self.runs[0], other])

    def on_fork(self) -> None:
        self.runs, self.edited = [self.runs[0], self.runs[0].fork()], 1
        self.at, self.playing = self.reached, False
        self.moral = "B is a copy of A. Change one of its rules, then press Play."

    def on_close(self) -> None:
        del self.runs[1:]
        self.edited, self.moral, self.selected, self.drafts = 0, "", None, {}
        self.at = self.reached = self.run.model.now

    def on_lesson(self, title: str) -> None:
        lesson = LESSONS[title]()
        self._show([LiveRun(scenario) for scenario in lesson.pair], lesson.moral)
        self.playing, self.colour_by, self.first_charts = True, lesson.colour_by, lesson.charts

    def on_open(self, name: str, text: str) -> None:
        scenario = from_upload(name, text)
        self._show([LiveRun(scenario)])
        self.catalogue[scenario.name] = lambda: scenario
        self.playing = name.endswith(".json")  # a saved run is replayed from its recipe

    def on_save_scenario(self) -> None:
        self.download = "scenario.toml", self.run.to_toml(), self.serial

    def on_save_report(self) -> None:
        self.playing = False
        page = analysis.report(self.run.history, title=self.run.name)
        self.download = "report.html", page.to_html(), self.serial

    def on_switch(self, index: int) -> None:
        self.edited, self.drafts = min(int(index), len(self.runs) - 1), {}

    def on_edit(self, path: str, text: str) -> None:
        control = self.form().control(path)
        text = text.strip() or "off"
        value = control.choices[text] if control and control.choices else _parsed(path, text)
        changes = {path: value}
        self.drafts.pop(path, None)
        if isinstance(value, type) and issubclass(value, Policy):
            if any(info.is_required() for info in value.model_fields.values()):
                self.drafts[path] = value
                raise InputError("Fill in its values below to put this rule in force.")
            changes = {path: {"kind": value}}
        owner = path.rpartition(".")[0]
        if owner in self.drafts:
            changes[owner] = {"kind": self.drafts[owner]}
        self.run.change(changes)
        self.drafts.pop(owner, None)
        if path in RESTARTING:
            self.on_reset()
        self.at = self.reached  # a change holds from the newest step on

    # The picture

    def on_colour(self, by: str) -> None:
        self.colour_by = by

    def on_pick(self, index: int, x: float, y: float, within: float) -> None:
        run = self.runs[index]
        person = run.draw(self.step_of(run)).nearest(x, y, within)
        self.selected = None if person is None else (index, person)

    def on_dismiss(self) -> None:
        self.selected = None


def _loader(name: str) -> Callable[[], Scenario]:
    return lambda: scenarios.load(name)


def _parsed(path: str, text: str) -> Any:
    try:
        return parse_changes([f"value={text}"])["value"]
    except InputError:
        raise InputError(
            f"{path} = {text} cannot be read. Write it as in a scenario file, such as [10, 20]."
        ) from None
