"""Open a page in headless Chromium, and run a script in it."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from lab.setup import conda

_FLAGS = ("--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync")


def in_chromium(page, script, screenshot="", width=1280):
    """What the script returns as `value`, the page's `console` messages, and the `requests` that it made."""
    programs = conda.chromium()
    with tempfile.TemporaryDirectory() as home:
        env = {
            "HOME": home,
            "XDG_RUNTIME_DIR": home,
            "LANG": "C.UTF-8",
            "FONTCONFIG_PATH": str(programs.parent / "etc" / "fonts"),
            "QT_QPA_PLATFORM": "offscreen",
            "QT_QUICK_BACKEND": "software",
            "QTWEBENGINE_CHROMIUM_FLAGS": " ".join(_FLAGS),
        }
        if os.geteuid() == 0:  # Chromium does not start as root otherwise.
            env["QTWEBENGINE_DISABLE_SANDBOX"] = "1"
        command = [
            programs / "python",
            "-I",
            Path(__file__).with_name("browser_driver.py"),
            page,
            script,
            screenshot,
            str(width),
        ]
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=False)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)
