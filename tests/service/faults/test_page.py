"""The status page, in headless Chromium."""

import os
import re
import subprocess
import urllib.error
import urllib.request

import cv2
import numpy as np
import pytest

from service.rig import PATIENCE_S, SAMPLE, until

TOKEN = "a token+of/16=characters"
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync", "--no-proxy-server"]
QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def test_the_page_shows_the_waterfall_and_findings_only_with_its_token(processes, tmp_path):
    (tmp_path / "<img src=x onerror=alert(1)>.xtf").write_bytes(SAMPLE.read_bytes())
    source = {"instrument": "sonar", "folder": tmp_path, "settle_s": 0.1}
    service = processes.serve(tmp_path, {"侧扫": source}, status={"token": TOKEN})
    until(lambda: service.records() and service.source("侧扫")["has_preview"] and service.status()["healthy"])
    entry = next(entry for entry in service.entries("record") if entry["record"]["findings"])
    address = f"http://127.0.0.1:{service.port}/?token={urllib.parse.quote(TOKEN, safe='')}"
    options = [
        "--dump-dom",
        f"--screenshot={tmp_path}/page.png",
        "--window-size=1200,900",
        "--virtual-time-budget=2500",
    ]
    options += [f"--user-data-dir={tmp_path}/profile", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    page = subprocess.run(
        ["chromium", "--headless", *QUIET, *options, address],
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
        check=True,
    ).stdout

    contact = entry["record"]["findings"][0]
    for words in "EdgeGauge on rig", "All sources are running", "侧扫 (sonar)", "Pings a second", "Dropped":
        assert words in page
    assert "Temperature" in page and re.search(r"Free disk</dt><dd>[\d.]+ GB", page)
    assert f"{contact['lat']}, {contact['lon']}" in page and f'href="pictures/{entry["seq"]}.jpg' in page
    assert (
        "&lt;img src=x" in page and "<img src=x" not in page and not re.search(r"(src|href)=\"[^\"]*//", page)
    )
    blue, _, red = cv2.imread(str(tmp_path / "page.png")).astype(int).transpose(2, 0, 1)
    assert np.mean(red > blue + 40) > 0.1, "the amber waterfall is not drawn"

    assert service.get(f"/pictures/{entry['seq']}.jpg")[1][:2] == b"\xff\xd8"
    assert service.get("/pictures/../journal.sqlite")[0] == 404
    for path in (
        "/",
        "/status.json",
        "/healthz",
        "/metrics",
        "/live/%E4%BE%A7%E6%89%AB.jpg",
        f"/pictures/{entry['seq']}.jpg",
    ):
        assert (
            service.get(path, Authorization="Bearer wrong")[0]
            == service.get(path, Authorization="")[0]
            == 401
        )
    with pytest.raises(urllib.error.HTTPError, match="501"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, b"posted")
    service.stop()
    assert "token" not in service.log.read_text()
