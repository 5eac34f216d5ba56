"""The page in real Chromium, as a user meets it. Every test also fails on an error in the
console or a request that leaves the server."""

import re
import tomllib

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

import abm
import scenarios
from befriend.cli import app
from benchmarks.browser import LAPTOP, chromium, dashboard
from scenarios.live import LiveRun

PATIENCE = 60_000  # milliseconds; only a failure waits this long
expect.set_options(timeout=PATIENCE)

# Counts a canvas's pixels of about one colour, which shows that something was really drawn.
PIXELS = """([selector, colour]) => {
  const canvas = document.querySelector(selector + " canvas");
  if (!canvas) return 0;
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let count = 0;
  for (let i = 0; i < data.length; i += 4)
    count += data[i + 3] > 20 && colour.every((part, j) => Math.abs(data[i + j] - part) < 14);
  return count;
}"""
BLUE, ORANGE, GREEN, GREY = (0, 114, 178), (230, 159, 0), (0, 158, 115), (122, 130, 140)
FIRST_JOINERS = (68, 1, 84)
NETWORK = "[data-network='0']"


@pytest.fixture(scope="module")
def site():
    with dashboard("--set", "steps=12") as address, chromium() as browser:
        context = browser.new_context(viewport=LAPTOP)
        context.set_default_timeout(PATIENCE)
        yield context, address


@pytest.fixture
def new_tab(site):
    context, address = site
    faults = []

    def open_tab():
        page = context.new_page()
        page.on("console", lambda note: note.type == "error" and faults.append(note.text))
        page.on("pageerror", lambda error: faults.append(error))
        own = (address, "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(address)
        page.wait_for_selector("[data-painted]")
        return page

    yield open_tab
    for page in context.pages:
        page.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def shows(page, step):
    expect(page.locator("output")).to_have_text(f"Step {step} of 12")


def step_to(page, last):
    for step in range(1, last + 1):
        press(page, "Step")
        shows(page, step)


def play_to_the_end(page):
    page.get_by_label("Speed").select_option("4")
    press(page, "Play")
    shows(page, 12)


def enter(page, path, text):
    box = page.locator(f"[data-path='{path}'] input")
    box.fill(text)
    box.press("Enter")


def drawn(page, selector, colour, least=15):
    page.wait_for_function(f"(given) => ({PIXELS})(given) >= {least}", arg=[selector, colour])


def upload(page, name, text):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.locator("[type=file]").set_input_files(file)


def download(page, name):
    with page.expect_download() as started:
        press(page, f"Download {name}")
    return started.value.path()


def test_play_draws_everything_and_the_slider_goes_back(new_tab):
    page = new_tab()
    shows(page, 0)
    assert page.evaluate(PIXELS, [NETWORK, GREY]) == 0
    play_to_the_end(page)
    drawn(page, NETWORK, GREY, 1000)
    drawn(page, NETWORK, FIRST_JOINERS)
    titles = page.locator("[data-chart]").evaluate_all("all => all.map(one => one.dataset.chart)")
    assert len(titles) == 11
    for title in titles:
        drawn(page, f"[data-chart='{title}']", GREEN if title == "Request outcomes" else BLUE)
    assert page.locator("iframe").count() == 0

    before = page.evaluate(PIXELS, [NETWORK, GREY])
    page.locator(NETWORK).hover()
    page.mouse.wheel(0, -600)
    page.wait_for_function(f"(given) => ({PIXELS})(given) != {before}", arg=[NETWORK, GREY])
    page.get_by_label("Step on show").fill("5")
    expect(page.locator("figcaption")).to_contain_text("100 people")
    drawn(page, NETWORK, GREY, 200)  # friendships outlive a zoom and an update

    page.get_by_label("Step on show").fill("12")
    expect(page.locator("figcaption")).to_contain_text("240 people")
    run = LiveRun(scenarios.load("town", {"steps": 12}))
    for step in range(1, 13):  # the same frames as the page's, and so the same places
        run.run_to(step)
        people = run.draw(step).people
    hub = people.loc[people["friends"].idxmax()]
    page.locator(NETWORK).dblclick()  # undoes the zoom
    box = page.locator(NETWORK).bounding_box()
    scale = min(box["width"], box["height"]) / 2 / 1.14
    place = {"x": box["width"] / 2 + scale * hub["x"], "y": box["height"] / 2 - scale * hub["y"]}
    page.locator(NETWORK).click(position=place)
    expect(page.locator(".card")).to_contain_text(f"Friends ({hub['friends']:.0f})")
    expect(page.locator(".card")).to_contain_text("accepted")


def test_a_change_in_mid_run_survives_bad_input_and_replays_from_the_download(new_tab, tmp_path):
    page = new_tab()
    step_to(page, 3)
    page.locator("summary", has_text="Caps").click()
    enter(page, "caps.friends.limit", "-4")
    expect(page.locator("[data-path='caps.friends.limit'] [role=alert]")).to_contain_text("-4")
    shows(page, 3)
    enter(page, "caps.friends.limit", "4")
    expect(page.get_by_role("alert")).to_have_count(0)
    play_to_the_end(page)
    expect(page.locator("figcaption")).to_contain_text("240 people")

    file = download(page, "scenario")
    changes = tomllib.loads(file.read_text())["interventions"]
    assert changes == [{"step": 4, "set": {"caps.friends.limit": 4}}]
    command = ["run", str(file), "--engine", "agents", "--out", str(tmp_path / "run")]
    assert CliRunner().invoke(app, command).exit_code == 0
    replay = abm.History.load(tmp_path / "run")
    assert replay.outcomes["friends_recipient"] > 0
    caption = f"240 people, {len(replay.friendships):,} friendships"
    expect(page.locator("figcaption")).to_have_text(caption)

    press(page, "Reset")
    shows(page, 0)
    page.locator("[type=file]").set_input_files(tmp_path / "run" / "manifest.json")
    page.get_by_label("Speed").select_option("4")
    expect(page.locator("figcaption")).to_have_text(caption)


def test_a_fork_shares_the_axes_and_another_tab_is_untouched(new_tab):
    other, page = new_tab(), new_tab()
    step_to(page, 2)
    press(page, "Fork this run")
    expect(page.locator("figcaption")).to_have_count(2)
    page.locator("summary", has_text="Who joins").click()
    enter(page, "arrivals.per_step", "5")
    play_to_the_end(page)
    expect(page.locator("figcaption")).to_contain_text(["240 people", "90 people"])
    drawn(page, "[data-network='1']", GREY, 200)
    for colour in (BLUE, ORANGE):
        drawn(page, "[data-chart='Join curve']", colour, 100)

    other.bring_to_front()
    step_to(other, 1)
    expect(other.locator("figcaption")).to_have_text(re.compile("^20 people"))

    upload(other, "huge.toml", 'steps = 999_999\narrivals = "constant"')
    expect(other.get_by_role("alert")).to_contain_text("befriend run huge.toml")
    shows(other, 1)
    markup = "<img src=x onerror=alert(1)>"
    upload(other, "mine.toml", f'description = "{markup}"\nsteps = 12\narrivals = "constant"')
    expect(other.get_by_text(markup)).to_be_visible()
