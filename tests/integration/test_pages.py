"""The status page and the fleet's index in a browser, at a laptop's width and a phone's."""

import pytest
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.fleet import write_index
from ansible_collections.gatehouse.kueue.plugins.module_utils._features.status.report.page import status_page

from tests.support.browser import in_chromium
from tests.support.statuses import cluster_of_teams, work_of

HOSTILE = "<img src=x onerror=alert(1)> {{ 6 * 7 }}"
LOOK = """
const right = document.documentElement.clientWidth;
const cutOff = [...document.querySelectorAll("body *")].filter((each) => each.getBoundingClientRect().right > right);
const boxes = [...document.querySelectorAll("section")].filter((each) => each.scrollWidth > each.clientWidth);
return {
  width: innerWidth,
  cut_off: [...cutOff, ...boxes].map((each) => each.outerHTML.slice(0, 80)),
  text: document.body.innerText,
  titles: [...document.querySelectorAll(".queues h2")].map((each) => each.textContent),
  links: [...document.links].map((each) => each.getAttribute("href")),
};
"""


def look_at(page, width):
    shown = in_chromium(page, LOOK, page.with_suffix(".png"), width)
    assert (shown["console"], shown["requests"]) == ([], [])
    assert (shown["value"]["width"], shown["value"]["cut_off"]) == (width, [])
    return shown["value"]


@pytest.mark.parametrize(("teams", "width"), [(3, 1300), (3, 390), (500, 1250)])
def test_nothing_of_the_status_page_is_cut_off(tmp_path, teams, width):
    page = tmp_path / "status.html"
    work = [work_of("team-0", "train", "exceeds_budget"), work_of("team-1", "sweep")]
    page.write_text("".join(status_page(cluster_of_teams(teams), work)))
    seen = look_at(page, width)
    assert "delete pytorchjob sweep" in seen["text"]
    assert len(seen["titles"]) == min(teams, 10)
    assert seen["titles"][0] == ("hawk-team-0" if teams == 3 else "hawk-team-499 not active")


@pytest.mark.parametrize("width", [1300, 390])
def test_the_index_has_the_unread_first_and_then_what_needs_attention(tmp_path, width):
    calm, down = cluster_of_teams(5, "calm"), cluster_of_teams(2, "down") | {"controller_fault": HOSTILE}
    del calm["queues"][0]
    reports = {"calm": calm, "busy": cluster_of_teams(40, "busy"), "down": down, "dev #2": calm | {"deployment": "dev"}}
    results = {
        host: {"status": {"report": report, "page": str(tmp_path / f"status-{host}.html")}}
        for host, report in reports.items()
    }
    results["far"] = {"watch": None, "status": {"failed": True, "msg": f"Cannot reach https://{'a' * 90}.org"}}
    write_index(results, str(tmp_path / "status.html"), write=True)
    seen = look_at(tmp_path / "status.html", width)
    assert seen["titles"] == ["down", "busy", "calm, dev #2"]
    assert seen["links"][-2:] == ["status-calm.html", "status-dev%20%232.html"]
    assert seen["text"].index("Not read: far. Cannot reach") < seen["text"].index(f"Kueue is down: {HOSTILE}.")
    assert "Clusters that need attention: 2 of 3." in seen["text"]
    assert "10 of 32 (31%)" in seen["text"]
