import re
import subprocess
import sys
from pathlib import Path


def test_the_manual_s_examples_run_one_after_another(tmp_path):
    page = (Path(__file__).parents[3] / "docs/python.md").read_text()
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert re.match(r"\d+ exact\n", output)
    assert "libc.so" in output
    assert (tmp_path / "self.svg").exists()
