import os
import subprocess
import sys

import pandas as pd

import wildpoint
from tests.builders import Script, stored


def run(program, folder, **variables):
    command, environment = [sys.executable, "-B", "-c", program], os.environ | variables
    environment["PYTHONPATH"] = os.pathsep.join([str(folder), *sys.path])
    return subprocess.check_output(command, env=environment, text=True).strip()


def test_a_changed_constant_in_another_file_renews_the_machine_code(tmp_path):
    (tmp_path / "kernel.py").write_text(
        "from limits import LIMIT\nfrom wildpoint.compiled import compiled\n"
        "@compiled\ndef limit():\n    return LIMIT\n"
    )
    for value in "1", "2":
        (tmp_path / "limits.py").write_text(f"LIMIT = {value}\n")
        assert run("import kernel; print(kernel.limit())", tmp_path) == value


def test_no_kernel_reads_outside_its_arrays(tmp_path):
    """Plain Python checks every index, and must give the same result."""
    script = Script().click(20)
    for distance_px in range(1, 400, 16):
        script.wait(distance_px * 7 % 1500).stroke(distance_px).click(20)
    db = stored(tmp_path / "a.db", script.recording())
    table = wildpoint.movements(db).select_dtypes(float)
    assert table["p_deliberate"].notna().all() and len(table) > 20
    copy = stored(tmp_path / "b.db", script.recording())
    program = f"import wildpoint; wildpoint.movements({str(copy)!r}).to_pickle({str(db)!r} + 'p')"
    run(program, tmp_path, NUMBA_DISABLE_JIT="1")
    plain = pd.read_pickle(f"{db}p")[table.columns]
    pd.testing.assert_frame_equal(table, plain, rtol=1e-4, atol=1e-4)


def test_recording_loads_no_compiler(tmp_path):
    program = "import sys, wildpoint.agent.running, wildpoint.io.importing; print(*sys.modules)"
    assert "numba" not in run(program, tmp_path).split()
