import io
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from jobcore.cli import main


@pytest.fixture
def simulate(capsys, monkeypatch):
    """Runs the command on a path, or on objects given through standard input."""

    def run(source, *flags):
        if not isinstance(source, Path):
            text = yaml.safe_dump_all(source if isinstance(source, list) else [source])
            monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(text.encode())))
        status = main(["simulate", str(source) if isinstance(source, Path) else "-", *flags])
        out, err = capsys.readouterr()
        reports = [json.loads(line) for line in out.splitlines()] if "json" in flags else []
        only = reports[0] if len(reports) == 1 else {}
        return SimpleNamespace(status=status, out=out, err=err, reports=reports, **only)

    return run
