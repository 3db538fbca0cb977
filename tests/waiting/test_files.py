import pytest

from jobcore.waiting.logs.files import LogFolder


def save(folder, *chunks, pod="pod"):
    file = folder.file_for(pod, "main", 0)
    for chunk in chunks:
        file.append(chunk)
    file.finish()
    return file.path


def contents(path):
    return {each.name: each.read_bytes() for each in path.iterdir()}


@pytest.mark.parametrize("earlier", [b"", b"one\nt", b"one\ntwo\n"])
def test_an_earlier_copy_of_the_same_log_is_continued(tmp_path, earlier):
    save(LogFolder(tmp_path), earlier)
    save(LogFolder(tmp_path), b"one\n", b"two\n")
    assert contents(tmp_path) == {"pod.main.0.log": b"one\ntwo\n"}


@pytest.mark.parametrize("earlier", [b"other\n", b"one\nother\n", b"one\ntwo\nthree\n"])
def test_another_log_of_that_name_is_left_alone(tmp_path, earlier):
    save(LogFolder(tmp_path), earlier)
    for _ in range(2):
        save(LogFolder(tmp_path), b"one\n", b"two\n")
    assert contents(tmp_path) == {"pod.main.0.log": earlier, "pod.main.0-2.log": b"one\ntwo\n"}


def test_two_pods_of_one_name_never_share_a_file(tmp_path):
    folder = LogFolder(tmp_path)
    assert save(folder, b"same\n") != save(folder, b"same\n")


@pytest.mark.parametrize("pod", ["../up", "/abs", "..", "a\\b", "a\0b", "\ud800", "x" * 253])
def test_a_name_is_never_a_path(tmp_path, pod):
    path = save(LogFolder(tmp_path / "logs"), b"text", pod=pod)
    assert path.resolve().parent == tmp_path / "logs"
    assert path.read_bytes() == b"text"


def test_links_and_folders_in_the_way_are_passed_over(tmp_path):
    (tmp_path / "pod.main.0.log").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "pod.main.0-2.log").mkdir()
    assert save(LogFolder(tmp_path), b"text").name == "pod.main.0-3.log"
    assert not (tmp_path / "elsewhere").exists()
