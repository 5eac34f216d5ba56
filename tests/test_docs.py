"""The manual's examples and the scripts to copy all run.

A block with a title is a file to write, a `python` block is run, and so is each `befriend` line of
a `bash` block. `console` blocks are slow or need data, and are only checked for their options.
"""

import re
import runpy
import shlex
from pathlib import Path

import matplotlib
import pytest
import typer
from typer.testing import CliRunner

import scenarios.scripts
from befriend.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = sorted(Path(scenarios.scripts.__file__).parent.glob("[a-z]*.py"))
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)

matplotlib.use("agg")


def commands_in(text):
    lines = (shlex.split(line, comments=True) for line in re.findall(r"^befriend .*", text, re.M))
    return [arguments for _, *arguments in lines]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    markdown, scope = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for link in re.findall(r"\]\((?!http)([^)#]+)", markdown):
        assert (page.parent / link).exists(), link
    for language, title, text in BLOCK.findall(markdown):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), scope)
        elif language == "bash":
            for arguments in commands_in(text):
                assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
        elif language == "console":
            for name, *arguments in commands_in(text):
                command = typer.main.get_command(app).commands[name]
                options = {
                    flag for item in command.params for flag in item.opts + item.secondary_opts
                }
                assert {word for word in arguments if word.startswith("--")} <= options


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_a_script_runs_and_prints_numbers(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert re.search(r"\d", capsys.readouterr().out)


def test_the_policy_reference_is_up_to_date():
    written = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["reference"]()
    assert (ROOT / "docs" / "policies.md").read_text(encoding="utf-8") == written, "run make docs"
