"""What the collection's HTML pages share: their style, safe markup, and a policy that lets nothing else load."""

from __future__ import annotations

import base64
import hashlib
import html

STYLE = """
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --text: #1c2430; --quiet: #5b6675; --line: #e1e5ea;
  --use: #2f6fd0; --full: #c77700; --waits: #8793a3; --fault: #c0342b; --alert: #fdf0ef; }
@media (prefers-color-scheme: dark) {
  :root { --page: #12161c; --card: #1b212a; --text: #e4e8ee; --quiet: #9aa5b4; --line: #303947;
    --use: #6ba1f0; --full: #e8a33d; --fault: #f08078; --alert: #33201f; }
}
body { margin: 0 auto; padding: 20px; max-width: 1400px; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, "DejaVu Sans", sans-serif; }
h1 { margin: 0; font-size: 22px; }
h2 { margin: 0; font-size: 17px; }
p { margin: 2px 0 0; color: var(--quiet); }
code { overflow-wrap: anywhere; user-select: all; }
section { min-width: 0; padding: 16px; background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
.alert { margin-top: 10px; padding: 8px 12px; color: var(--text); background: var(--alert);
  border-left: 4px solid var(--fault); border-radius: 4px; }
.queues { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); gap: 16px;
  margin: 16px 0; }
figure, figure + p { margin: 14px 0 0; }
figcaption { margin-bottom: 2px; font-weight: 600; }
.bar { display: grid; grid-template-columns: 38% 1fr 36%; gap: 10px; align-items: center; font-size: 13px; }
.bar span:first-child { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.bar span:last-child { color: var(--quiet); }
svg { width: 100%; height: 11px; background: var(--line); border-radius: 3px; }
rect { fill: var(--use); }
.full { fill: var(--full); }
.waits { fill: var(--waits); }
.fault { fill: var(--fault); color: var(--fault); }
#changes { margin-bottom: 16px; overflow-wrap: anywhere; }
summary { margin-top: 6px; cursor: pointer; }
details p { margin-left: 16px; }
#work { overflow-x: auto; }
.controls { display: flex; flex-wrap: wrap; gap: 10px; align-items: center; margin-bottom: 8px; }
#range { margin-left: auto; color: var(--quiet); }
input, .controls button { padding: 4px 10px; font: inherit; color: inherit; background: var(--card);
  border: 1px solid var(--line); border-radius: 5px; }
button:disabled { opacity: .45; }
table { width: 100%; border-collapse: collapse; font-size: 12px; }
th, td { padding: 5px 8px 5px 0; text-align: left; vertical-align: top; white-space: nowrap;
  border-top: 1px solid var(--line); }
td:first-child, td:last-child { white-space: normal; overflow-wrap: anywhere; min-width: 14em; }
th button { padding: 0; font: inherit; font-weight: 600; color: inherit; background: none; border: 0; cursor: pointer; }
th[aria-sort=ascending] button::after { content: " \\25b2"; }
th[aria-sort=descending] button::after { content: " \\25bc"; }
"""


class Markup(str):
    """Text that is HTML already."""


def tag(name: str, *content: object, **attributes: object) -> Markup:
    """Make an element. Content that is not Markup is escaped, and so is each attribute."""
    pairs = "".join(
        f' {key.strip("_").replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items()
    )
    inner = "".join(part if isinstance(part, Markup) else html.escape(str(part)) for part in content)
    return Markup(f"<{name}{pairs}>{'' if name == 'input' else f'{inner}</{name}>'}")


def page_opening(title: str, *, style: str = STYLE, script: str | None = None) -> str:
    """Begin a page, up to the content of its body. Only this style and this script are allowed in it."""
    scripts = f"script-src {_digest(script)}; " if script else ""
    policy = f"default-src 'none'; {scripts}style-src {_digest(style)}"
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f"{tag('title', title)}{tag('style', Markup(style))}</head><body>"
    )


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
