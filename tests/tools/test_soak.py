import json
import runpy
import subprocess
import sys

from support.data import ROOT

SOAK = ROOT / "tools" / "soak.py"


def test_a_short_seeded_soak_changes_and_leaks_nothing(photos):
    command = [sys.executable, SOAK, photos, "--kills=300", "--seconds=0", "--seed=1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    result = json.loads(done.stdout)
    assert result["digest"] == result["undisturbed_digest"]
    assert result["worker_kills"] + result["coordinator_kills"] >= 300
    assert (
        min(result["worker_restarts"], result["coordinator_restarts"], result["worker_stops"]) > 0
    )


def test_the_census_notices_a_leak(monkeypatch):
    monkeypatch.setenv("LOADERD_LOG", "warning")  # or the script would set it for good
    census = runpy.run_path(str(SOAK))["Census"]()
    kept = []
    for _ in range(8):
        kept.append(SOAK.open())
        census.take([])
    for file in kept:
        file.close()
    assert not census.trends()["descriptors"]["flat"]
    assert census.trends()["processes"]["flat"]
