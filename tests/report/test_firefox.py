"""The layout and a slider in Firefox, which prints what a script added to the page finds."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

FAULTS = (Path(__file__).parent / "layout.js").read_text(encoding="utf-8")
PROBE = f"""<script type="module">
const faults = {FAULTS};
while (document.getElementById("panel").hidden) await new Promise((go) => setTimeout(go, 50));
document.querySelector('.support button[value="0"]').click();
const moved = Number(document.querySelector("[data-answer]").dataset.value);
dump(`found ${{JSON.stringify([innerWidth, faults(), moved])}}\\n`);
</script>"""
PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def test_it_reads_as_in_chromium(microcredit, tmp_path):
    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this test needs Firefox on PATH")
    page = microcredit.read_text(encoding="utf-8").replace("</body>", f"{PROBE}</body>")
    (tmp_path / "r.html").write_text(page, encoding="utf-8")
    frames = (f'<iframe src="r.html" width={width} height=800></iframe>' for width in (390, 1280))
    (tmp_path / "both.html").write_text("".join(frames))
    settings = (f'user_pref("{key}", {json.dumps(value)});' for key, value in PREFERENCES.items())
    (tmp_path / "user.js").write_text("\n".join(settings))
    command = [firefox, "--headless", "--no-remote", "--profile", tmp_path, tmp_path / "both.html"]
    with subprocess.Popen(
        ["timeout", "90", *command], stdout=subprocess.PIPE, text=True
    ) as running:
        lines = (line.removeprefix("found") for line in running.stdout if line.startswith("found"))
        found = [json.loads(next(lines, "[]")) for _ in range(2)]
        running.terminate()
    assert sorted(found) == [[390, [], 0], [1280, [], 0]]
