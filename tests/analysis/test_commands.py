"""`befriend analyze` and `befriend reproduce`, as a user calls them."""

import json

import pytest
import typer
from typer.testing import CliRunner

import analysis
from abm import InputError
from befriend.commands.analyze import analyze
from befriend.commands.reproduce import reproduce
from scenarios import reproductions


@pytest.fixture
def befriend(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(analyze)
    app.command()(reproduce)
    return lambda line: CliRunner().invoke(app, line, catch_exceptions=False)


def test_analyze_prints_json_and_keeps_an_earlier_report(befriend, churn, tmp_path):
    churn.save("run")
    printed = json.loads(befriend("analyze run --out report --json").stdout)
    assert printed.items() >= analysis.summary(churn).to_dict().items()
    assert "How run grew" in (tmp_path / printed["report"]).read_text(encoding="utf-8")
    with pytest.raises(InputError, match="--overwrite"):
        befriend("analyze run --out report")


def test_analyze_prints_findings_and_picks_a_free_folder(befriend, build, tmp_path):
    build([0, 0]).save("[bold]pair")
    printed = [befriend("analyze [bold]pair").stdout for _ in range(2)]
    assert "How [bold]pair grew" in printed[0]
    assert "2 people and no friendships" in printed[0]
    assert (tmp_path / "runs/[bold]pair-report-2/report.html").is_file()


def test_analyze_never_writes_over_the_run(befriend, build):
    build([0]).save("run")
    with pytest.raises(InputError, match="would be lost"):
        befriend("analyze run --out run --overwrite")


@pytest.mark.parametrize(("ours", "status", "verdict"), [(1, 0, "ok"), (3, 1, "MISS")])
def test_reproduce_exits_1_on_a_miss_and_reports_either_way(
    befriend, monkeypatch, tmp_path, ours, status, verdict
):
    def paper(seed, progress):
        result = reproductions.Reproduction(analysis.Page("A paper"))
        result.judge("checks", "Checks", [reproductions.Check("It is small", ours, high=2)])
        return result.conclude(seed, [])

    monkeypatch.setitem(reproductions.PAPERS, "small", paper)
    ended = befriend("reproduce small")
    assert (ended.exit_code, verdict in ended.stdout) == (status, True)
    assert (tmp_path / "runs/small-paper/report.html").is_file()
    printed = json.loads(befriend("reproduce small --json --seed 5").stdout)
    assert (printed["passed"], printed["seed"]) == (not status, 5)
