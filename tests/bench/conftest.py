import argparse
import json
from types import SimpleNamespace

import pytest

from jobcore.cli import CommandError
from jobcore_bench import command


@pytest.fixture
def run(capsys):
    def run(*words):
        command.configure(parser := argparse.ArgumentParser())
        message = ""
        try:
            status = command.run(parser.parse_args(["--runs=1", *map(str, words)]))
        except CommandError as error:
            status, message = error.status, str(error)
        except SystemExit as error:
            status = error.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err + message)

    return run


@pytest.fixture
def figures(run):
    def figures(*words):
        result = run("-o", "json", *words)
        assert result.status == 0, result.err
        return json.loads(result.out)

    return figures
