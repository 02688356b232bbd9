"""Opens a page in headless Chromium, to measure it, photograph it and print it."""

import html
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from .command import run

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update"]

# The page forbids scripts, so it is measured from a page around it.
FRAME = """<!DOCTYPE html><pre id="answer"></pre>
<iframe src="{url}" style="width:{width}px;height:800px;border:0" onload="
  const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
  answer.textContent = JSON.stringify({expression})"></iframe>"""


def chromium(*args):
    program = shutil.which("chromium")
    if not program:
        pytest.skip("chromium is not installed")
    # It refuses to start as root with its sandbox on.
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        return run(program, *FLAGS, *as_root, f"--user-data-dir={profile}", *args).stdout


def evaluate(path, expression, width=1000):
    """The value of a JavaScript expression, which can use `page` and `all(selector)`."""
    frame = Path(f"{path}.frame.html")
    frame.write_text(FRAME.format(url=path.as_uri(), width=width,
                                  expression=html.escape(expression)))
    dom = chromium("--allow-file-access-from-files", "--dump-dom", frame.as_uri())
    return json.loads(html.unescape(re.search('<pre id="answer">(.*?)</pre>', dom, re.S)[1]))


def sections(path):
    """The visible text of each section, by its id, with single spaces."""
    texts = evaluate(path, "all('section').map(part => [part.id, part.innerText])")
    return {name: " ".join(text.split()) for name, text in texts}


def screenshot(path, picture, width=1000, height=1000):
    chromium(f"--screenshot={picture}", f"--window-size={width},{height}", "--hide-scrollbars",
             path.as_uri())


def printed_pages(path):
    """The text of each page, as printed to a PDF beside `path`."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    pdf = path.with_suffix(".pdf")
    chromium(f"--print-to-pdf={pdf}", "--no-pdf-header-footer", path.as_uri())
    return run("pdftotext", "-layout", pdf, "-").stdout.split("\f")[:-1]
