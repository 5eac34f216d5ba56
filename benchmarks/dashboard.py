"""Frames painted in Chromium at 2,000 people, against Mesa's SolaraViz, and the wait for Pause."""

import os
import socket
import statistics

from benchmarks.browser import LAPTOP, chromium, dashboard, served

#: The starting scenario, with nobody joining after the 2,000th. Frames are counted from then on.
CHANGES = {"arrivals.per_step": 100, "arrivals.ceiling": 2000, "steps": 140}
FULL_AT = 20
LEAST_FRAMES, LEAST_RATIO, LONGEST_PAUSE = 5, 4, 0.3

# Looks at each refresh of the screen, and counts the changes of a mark between the first and last.
_FRAME_RATE = """([mark, seconds]) => new Promise((resolve) => {
  const times = [];
  let last = eval(mark);
  (function look() {
    if (last !== (last = eval(mark))) times.push(performance.now() / 1000);
    const span = times.at(-1) - times[0];
    if (span >= seconds) resolve((times.length - 1) / span);
    else requestAnimationFrame(look);
  })();
})"""
# From the click until the button says Play again and the last frame has been painted.
_PAUSE = """() => new Promise((resolve) => {
  const button = document.querySelector("button.main"), board = document.querySelector(".board");
  const started = performance.now();
  button.click();
  (function look() {
    const isDone = button.innerText === "Play" && board.dataset.playing === "false";
    if (isDone) resolve((performance.now() - started) / 1000);
    else requestAnimationFrame(look);
  })();
})"""


def ours(browser) -> tuple[float, list[float]]:
    with dashboard(*(f"--set={name}={value}" for name, value in CHANGES.items())) as address:
        page = browser.new_page(viewport=LAPTOP)
        page.goto(address)
        page.get_by_role("button", name="Play").click()
        page.wait_for_function(f"document.querySelector('[type=range]').value > {FULL_AT}")
        rate = page.evaluate(_FRAME_RATE, ["document.querySelector('.board').dataset.painted", 6])
        pauses = []
        for wait in range(300, 510, 30):  # so as to land in every part of a frame
            pauses.append(page.evaluate(_PAUSE))
            page.get_by_role("button", name="Play").click()
            page.wait_for_timeout(wait)
        page.close()
    return rate, pauses


def mesas(browser) -> float:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ["SOLARA_TELEMETRY_MIXPANEL_ENABLE"] = "False"
    options = f"--host 127.0.0.1 --port {port} --production --no-open --no-check-version"
    with served("-m", "solara", "run", "benchmarks.mesa_page", *options.split()) as address:
        page = browser.new_page(viewport=LAPTOP)
        while not _is_listening(port):
            page.wait_for_timeout(200)
        page.goto(address, timeout=90_000)
        page.locator("img.widget-image").first.wait_for(timeout=90_000)
        page.get_by_role("button", name="▶").click()
        return page.evaluate(_FRAME_RATE, ["document.querySelector('img.widget-image').src", 8])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def check() -> bool:
    """Measure and print, and say whether every target was met."""
    with chromium() as browser:
        (rate, pauses), peer = ours(browser), mesas(browser)
    median, slowest = statistics.median(pauses), max(pauses)
    results = {
        f"Frames a second: {rate:.1f} (target {LEAST_FRAMES})": rate >= LEAST_FRAMES,
        f"Against SolaraViz's {peer:.2f}: {rate / peer:.1f}× (target {LEAST_RATIO}×)": (
            rate / peer >= LEAST_RATIO
        ),
        f"Pause: median {median:.2f} s, slowest {slowest:.2f} s (target {LONGEST_PAUSE} s)": (
            slowest <= LONGEST_PAUSE
        ),
    }
    for line, is_met in results.items():
        print(line + ("" if is_met else " MISSED"))
    return all(results.values())
