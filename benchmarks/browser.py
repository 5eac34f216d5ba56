"""Start the dashboard and a real browser, for its benchmark and its tests."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, sync_playwright

LAPTOP = {"width": 1366, "height": 768}


@contextmanager
def served(*arguments: str) -> Iterator[str]:
    """Run Python with these arguments, and yield the address that it prints."""
    command = [sys.executable, "-u", *arguments]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **output) as server:
        try:
            said = ""
            while not (address := re.search(r"http://127\.0\.0\.1:\d+", said)):
                if not (line := server.stdout.readline()):
                    raise RuntimeError(f"The server did not start:\n{said}")
                said += line
            yield address[0]
        finally:
            server.kill()


def dashboard(*arguments: str):
    return served("-m", "befriend", "app", "--no-open", "--port", "0", *arguments)


@contextmanager
def chromium() -> Iterator[Browser]:
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        raise RuntimeError("There is no chromium on PATH. Install it: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
