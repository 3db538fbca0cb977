"""The manual is true: its samples run, its links lead somewhere, and its reference is current.

Pages and samples are found by themselves. What is done with a fenced block depends on its language:

- `python` is run: by pytest if it has tests, and otherwise as a script. A script that starts with
  `# needs a cluster` gets a fake one as its default, on which a controller stops at once.
- `python excerpt` need only parse.
- `yaml` is submitted to a fake cluster if it has an apiVersion. `yaml excerpt` need only parse.
- In `sh` and `console`, the arguments of each `jobcore` command must parse.
"""

import ast
import re
import runpy
import shlex
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from unittest.mock import AsyncMock
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt

from jobcore import Controller, Policy
from jobcore.cli import build_parser
from jobcore.runtime import Manager
from jobcore_fake import SyncFakeCluster
from tools import reference
from tools.public_api import PUBLIC_MODULES, exports

ROOT = Path(__file__).parents[1]
PAGES = [
    path
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md", "benchmarks/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]


class Sample(NamedTuple):
    place: str
    text: str

    def __str__(self):
        return self.place

    @property
    def module(self):
        return "test_" + re.sub(r"\W", "_", self.place)


def label(path):
    return path.relative_to(ROOT).as_posix()


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def samples(*languages):
    return [
        Sample(f"{label(page)}:{token.map[0] + 1}", token.content)
        for page in PAGES
        for token in tokens(page)
        if token.type == "fence" and token.info in languages
    ]


# Samples

PYTHON = samples("python")
TEST_FILES = [each for each in PYTHON if re.search(r"def test_|class Test", each.text)]
SCRIPTS = [each for each in PYTHON if each not in TEST_FILES]
EXCERPTS = samples("python excerpt")
PROGRAMS = [
    Sample(label(path), path.read_text(encoding="utf-8"))
    for folder in ("examples", "benchmarks")
    for path in sorted((ROOT / folder).rglob("*.py"))
]


async def start_and_stop(manager):
    async with manager:
        pass


@pytest.mark.parametrize("sample", SCRIPTS, ids=str)
def test_a_script_runs(sample, tmp_path, monkeypatch):
    script = tmp_path / "sample.py"
    script.write_text(sample.text, encoding="utf-8")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    with ExitStack() as stack:
        if sample.text.startswith("# needs a cluster"):
            stack.enter_context(stack.enter_context(SyncFakeCluster()).server.as_default())
            monkeypatch.setattr(Controller, "run_forever", AsyncMock())
            monkeypatch.setattr(Manager, "run", start_and_stop)
        runpy.run_path(str(script), run_name="__main__")


@pytest.fixture(scope="module")
def pytest_run(tmp_path_factory):
    """The output and the test cases of one run over all test files, as a new project would run."""
    folder = tmp_path_factory.mktemp("samples")
    (folder / "pytest.ini").touch()
    (folder / "examples").symlink_to(ROOT / "examples")
    for sample in TEST_FILES:
        (folder / f"{sample.module}.py").write_text(sample.text, encoding="utf-8")
    flags = "--junit-xml=report.xml", "--continue-on-collection-errors", "--ignore=examples"
    command = [sys.executable, "-m", "pytest", *flags]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    return run.stdout, list(ElementTree.parse(folder / "report.xml").iter("testcase"))


@pytest.mark.parametrize("sample", TEST_FILES, ids=str)
def test_a_test_file_passes(sample, pytest_run):
    output, cases = pytest_run
    own = [case for case in cases if case.get("classname").split(".")[0] == sample.module]
    assert own, output
    # A case that passed has no child element, such as failure, error or skipped.
    assert [problem.text for case in own for problem in case] == []


def private_imports(text):
    """What a program imports from the tests, or from jobcore without its being public."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            imported = [(alias.name, None) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported = [(node.module, alias.name) for alias in node.names]
        else:
            continue
        for module, name in imported:
            whole = f"{module}.{name}" if name else module
            ours = module.startswith("jobcore") or module.split(".")[0] == "tests"
            exported = module in PUBLIC_MODULES and name in exports(module)
            if ours and not exported and whole not in PUBLIC_MODULES:
                yield whole


def test_a_private_import_is_noticed():
    text = "import jobcore, jobcore.sync, tests.support; from jobcore import Job, model, waiting"
    assert list(private_imports(text)) == ["jobcore.sync", "tests.support", "jobcore.model"]


@pytest.mark.parametrize("sample", PYTHON + EXCERPTS + PROGRAMS, ids=str)
def test_only_public_names_are_imported(sample):
    assert list(private_imports(sample.text)) == []


def command_lines(sample):
    """The arguments of each `jobcore` command in a shell sample."""
    for line in sample.text.replace("\\\n", " ").splitlines():
        if found := re.search(r"(?:^|[$|&] |\$\()(?:\S*/bin/)?jobcore ([a-z-].*)", line):
            words = shlex.shlex(found[1], posix=True, punctuation_chars=True)
            words.whitespace_split = True
            own = list(takewhile(lambda word: word[:1] not in set("|&;<>()"), words))
            if "$" not in own:  # Another command's output would go there.
                yield own


def test_the_commands_parse():
    parser, refused = build_parser(), []
    for sample in samples("sh", "console"):
        for words in command_lines(sample):
            try:
                parser.parse_args(words)
            except SystemExit as error:
                if error.code:
                    refused.append(f"{sample}: {shlex.join(words)}")
    assert refused == []


@pytest.mark.parametrize("sample", samples("yaml", "yaml excerpt"), ids=str)
def test_yaml_parses(sample):
    assert list(yaml.safe_load_all(sample.text))


@pytest.mark.parametrize("sample", samples("yaml"), ids=str)
def test_a_manifest_is_accepted(sample, jobcore_sync_cluster):
    for document in yaml.safe_load_all(sample.text):
        if "apiVersion" in document:
            stored = jobcore_sync_cluster.submit(document)
            Policy().overridden_by(stored["metadata"].get("annotations", {}))


# Links


def links(page):
    for token in tokens(page):
        for child in token.children or ():
            if target := child.attrs.get("href") or child.attrs.get("src"):
                yield urlsplit(target)


def sections(page):
    """Each heading's text, with the tokens up to the next heading."""
    stream, found, current = iter(tokens(page)), {}, []
    for token in stream:
        if token.type == "heading_open":
            current = found.setdefault(next(stream).content, [])
        else:
            current.append(token)
    return found


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in sections(page)}


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_relative_links_resolve(page):
    def resolves(link):
        target = page.parent / link.path if link.path else page
        return target.exists() and (not link.fragment or link.fragment in anchors(target))

    assert [link.geturl() for link in links(page) if not (link.scheme or resolves(link))] == []


@pytest.mark.parametrize(
    ("index", "pattern"), [("README.md", "docs/*.md"), ("examples/README.md", "examples/*.py")]
)
def test_an_index_leaves_nothing_out(index, pattern):
    page = ROOT / index
    assert set(ROOT.glob(pattern)) - {page.parent / link.path for link in links(page)} == set()


# The reference


def test_the_reference_is_current():
    is_current = reference.PAGE.read_text(encoding="utf-8") == reference.render()
    assert is_current, "run `make docs`"


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_every_public_name_has_a_docstring(module):
    assert [name for name, each in exports(module).items() if not reference.doc(name, each)] == []
