"""What one browser tab holds, and what each of its controls does."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import analysis
import scenarios
from abm.changes import OFF
from abm.errors import InputError, RunError
from abm.policy import Policy
from befriend.app.fields import Drafts, Form
from scenarios import Scenario
from scenarios.files import parse_value
from scenarios.lessons import LESSONS, Lesson
from scenarios.live import DOWNLOAD, RESTARTING, LiveRun, from_upload
from scenarios.user_code import failure

SPEEDS = (0.25, 0.5, 1, 2, 4)
# At speed 1, a run takes at most this many frames and at least this many seconds.
_FRAMES, _SECONDS = 100, 10


class Session:
    """One run or two, and the moment on show. Runs of unequal length keep pace by share done."""

    def __init__(self, scenario: Scenario) -> None:
        self.catalogue: dict[str, Callable[[], Scenario]] = {
            name: partial(scenarios.load, name) for name in scenarios.bundled()
        }
        self.catalogue[scenario.name] = lambda: scenario
        self.speed = 1.0
        #: Counts the frames, so that a late request for the next one can be told and ignored.
        self.serial = 0
        #: Counts the user's actions, so that a view hears back even from one that changes nothing.
        self.answered = 0
        #: By the path of the control at fault, or by "" for the page as a whole.
        self.errors: dict[str, str] = {}
        #: A file for the browser to save: name, text, and a serial so that a repeat is noticed.
        self.download: tuple[str, str, int] | None = None
        self._show([LiveRun(scenario)])

    def _show(self, runs: list[LiveRun], lesson: Lesson | None = None) -> None:
        self.runs, self.edited = runs, len(runs) - 1
        self.banner = lesson.moral if lesson else ""
        self.first_charts = lesson.charts if lesson else ()
        self.colour_by = lesson.colour_by if lesson else "join time"
        self._rewind()

    def _rewind(self) -> None:
        self.at = self.reached = 0
        self.playing = False
        self.selected: tuple[int, int] | None = None
        self.drafts: Drafts = {}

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
        return min(self._in_steps_of(run, self.at), run.model.now)

    def _in_steps_of(self, run: LiveRun, step: int) -> int:
        return math.ceil(step * run.length / max(self.length, 1))

    def form(self) -> Form:
        return Form(self.run.scenario, self.run.rules(self.step_of(self.run)), self.drafts)

    def act(self, action: str, *arguments: Any) -> None:
        """Do what the browser asks, and keep any refusal to be shown beside its cause."""
        if action == "next" and (arguments[0] != self.serial or not self.playing):
            return
        self.download = None
        if action != "next":
            self.errors, self.answered = {}, self.answered + 1
        place = arguments[0] if action == "edit" and arguments[0] not in RESTARTING else ""
        try:
            getattr(self, f"on_{action}")(*arguments)
        except InputError as error:
            self.errors[place] = str(error)
            self.playing &= action != "next"
        except Exception as error:  # a user's rule may raise anything
            reason = str(error) if isinstance(error, RunError) else failure(error)
            self.errors[""] = f"The run stopped: {reason.rstrip('.')}. Change or mend that rule."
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
        self._rewind()

    def on_speed(self, speed: float) -> None:
        self.speed = speed if speed in SPEEDS else 1

    def _go_to(self, step: int) -> None:
        step = min(step, self.length)
        for run in self.runs:
            run.run_to(self._in_steps_of(run, step))
        self.at, self.reached = step, max(step, self.reached)
        self.playing &= step < self.length

    # Scenarios

    def on_choose(self, name: str) -> None:
        self._show([LiveRun(self.catalogue[name]())])

    def on_compare(self, name: str) -> None:
        other = LiveRun(self.catalogue[name]())
        self.runs[0].reset()
        self._show([self.runs[0], other])

    def on_fork(self) -> None:
        self.runs, self.edited = [self.runs[0], self.runs[0].fork()], 1
        self.playing, self.drafts = False, {}
        self.banner = (
            "B is a copy of A. Put the slider where they should part, change one of B's rules, "
            "and press Play."
        )

    def on_close(self) -> None:
        del self.runs[1:]
        self.edited, self.banner, self.selected, self.drafts = 0, "", None, {}
        self.at = self.reached = self.run.model.now

    def on_lesson(self, title: str) -> None:
        lesson = LESSONS[title]()
        self._show([LiveRun(scenario) for scenario in lesson.pair], lesson)
        self.playing = True

    def on_open(self, name: str, text: str) -> None:
        scenario = from_upload(name, text)
        self._show([LiveRun(scenario)])
        self.catalogue[scenario.name] = lambda: scenario
        self.playing = name.endswith(".json")  # a saved run is replayed from its recipe

    def on_save_scenario(self) -> None:
        self.download = DOWNLOAD, self.run.to_toml(), self.serial

    def on_save_report(self) -> None:
        self.playing = False
        page = analysis.report(self.run.history, title=self.run.name)
        self.download = "report.html", page.to_html(), self.serial

    def on_switch(self, index: int) -> None:
        self.edited, self.drafts = min(int(index), len(self.runs) - 1), {}

    def on_edit(self, path: str, text: str) -> None:
        control = self.form().control(path)
        text = text.strip() or OFF
        value = control.choices[text] if control and control.choices else parse_value(path, text)
        self.drafts.pop(path, None)
        if isinstance(value, type) and issubclass(value, Policy):
            self._draft(path, {"kind": value})
        elif (owner := path.rpartition(".")[0]) in self.drafts:
            self._draft(owner, self.drafts[owner] | {path.rpartition(".")[2]: value})
        else:
            self._change(path, value)

    def _draft(self, path: str, table: dict[str, Any]) -> None:
        """Put a policy in force, or hold it until it has the values that it needs."""
        self.drafts[path] = table
        fields = table["kind"].model_fields
        missing = [name for name in fields if fields[name].is_required() and name not in table]
        if missing:
            raise InputError(f"Fill in {' and '.join(missing)} to put this rule in force.")
        self._change(path, table)
        del self.drafts[path]

    def _change(self, path: str, value: Any) -> None:
        at = self.step_of(self.run)
        self.run.change({path: value}, at)
        if path in RESTARTING:
            self.on_reset()
        self.reached = self.at  # what came after no longer holds

    # The picture

    def on_colour(self, by: str) -> None:
        self.colour_by = by

    def on_pick(self, index: int, x: float, y: float, within: float) -> None:
        run = self.runs[index]
        person = run.draw(self.step_of(run)).nearest(x, y, within)
        self.selected = None if person is None else (index, person)

    def on_dismiss(self) -> None:
        self.selected = None
