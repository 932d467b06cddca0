"""report.html in headless Chromium. `make test-browser` runs this."""

import csv
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from edge.cli import build_app
from edge.instruments import INSTRUMENTS
from edge.records import Finding, Record
from edge.sinks.progress import Entry
from edge.sinks.results import open_results

HOSTILE = "=</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a copy of a report that lies alone, and fails on any error or request."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on(
        "request", lambda r: r.url.startswith("blob:") or r.url.endswith("alone.html") or faults.append(r.url)
    )

    def open_report(folder):
        page.goto(shutil.copy(folder / "report.html", tmp_path / "alone.html").as_uri())
        return page

    yield open_report
    page.close()
    assert not faults


def test_the_demo_shows_every_instrument(opened, tmp_path):
    result = CliRunner().invoke(
        build_app(), ["demo", "--out", str(tmp_path / "demo")], catch_exceptions=False
    )
    assert str(tmp_path / "demo/report.html") in result.stdout.splitlines()[-1]
    page = opened(tmp_path / "demo")
    assert page.locator("h2").all_text_contents() == list(INSTRUMENTS)
    for section in page.locator("section").all():
        expect(section.locator(".snippet img").first).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator(".track:visible")).to_have_count(1)
    assert str(tmp_path) not in page.content() and "/samples/" not in page.content()


def test_ten_thousand_findings_are_sorted_reviewed_and_saved(opened, tmp_path):
    source, folder = "/home/private/a.jpg", tmp_path / "out"
    findings = [
        Finding(x=n, y=5, box=(n / 50, 0, n / 50 + 9, 9), score=n / 1e4, label=HOSTILE) for n in range(10_000)
    ]
    with open_results(folder, [], Finding, {"camera": "/home/private/lens.yml"}, None, False) as results:
        results.folder.pictures_for(tmp_path / "a.jpg").save("overlay.jpg", np.zeros((99, 300), np.uint8))
        record = Record(instrument="plate", model="9f2c", source=source, frame=0, findings=findings)
        results.files.write(record, 1)
        results.note(Entry(source, None, "a", "failed", f"{source}: it is cut short"))
    page = opened(folder)
    assert "private" not in page.content()
    expect(page.locator(".method")).to_have_text("Model 9f2c. Settings: camera lens.yml.")
    expect(page.locator(".inputs")).to_contain_text("a.jpg: it is cut short")
    rows = page.locator("tbody tr")
    for _ in range(2):
        page.get_by_role("button", name="score").click()
    expect(rows).to_have_count(50)
    expect(rows.first).to_contain_text(f"{HOSTILE}0.9999")
    rows.first.locator(".snippet").click()
    expect(page.locator(".chosen")).to_be_in_viewport()
    rows.first.get_by_role("button", name="Reject").click()
    page.reload()
    page.get_by_role("button", name="Accept the rest").click()
    expect(page.get_by_role("status")).to_have_text("9999 accepted, 1 rejected")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    with download.value.path().open(encoding="utf-8-sig") as table:
        saved = list(csv.DictReader(table))
    assert [(row["number"], row["label"]) for row in saved if row["review"] != "accepted"] == [
        ("10000", f"'{HOSTILE}")
    ]
    assert len(saved) == 10_000
