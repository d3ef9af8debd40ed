import pytest

from drone_core.errors import InputError
from drone_core.files.outputs import RECORD, remove_ours, write_output, writing, written_in


def test_our_own_file_is_replaced_and_listed(tmp_path):
    (tmp_path / "theirs.txt").write_text("mine")
    for data in (b"one", b"two", b"one"):
        write_output(tmp_path / "a\nñ.txt", data)
        assert (tmp_path / "a\nñ.txt").read_bytes() == data
    assert written_in(tmp_path) == {tmp_path / "a\nñ.txt"}
    assert {path.name for path in tmp_path.iterdir()} == {"a\nñ.txt", "theirs.txt", RECORD}


def test_an_edited_file_is_neither_replaced_nor_removed(tmp_path):
    write_output(tmp_path / "a.txt", b"one")
    (tmp_path / "a.txt").write_text("two")
    with pytest.raises(InputError, match=r"a\.txt: it changed after dronelab wrote it"):
        write_output(tmp_path / "a.txt", b"three")
    remove_ours([tmp_path / "a.txt"])
    assert (tmp_path / "a.txt").read_text() == "two"


@pytest.mark.parametrize("kind", ["file", "folder", "link", "file for a folder"])
def test_one_conflict_keeps_every_file_out(tmp_path, kind):
    if kind == "file for a folder":
        (tmp_path / "sub").write_text("mine")
    else:
        (tmp_path / "sub").mkdir()
        theirs = tmp_path / "sub" / "z.txt"
        {"file": theirs.touch, "folder": theirs.mkdir, "link": lambda: theirs.symlink_to("x")}[
            kind
        ]()
    before = set(tmp_path.rglob("*"))

    def write():
        with writing(tmp_path) as scratch:
            (scratch / "sub").mkdir()
            for name in ("a.txt", "sub/z.txt"):
                (scratch / name).write_text("ours")

    with pytest.raises(InputError, match="sub"):
        write()
    assert set(tmp_path.rglob("*")) == before


def test_a_record_torn_by_a_kill_still_serves(tmp_path):
    write_output(tmp_path / "a.txt", b"one")
    with (tmp_path / RECORD).open("a") as record:
        record.write('\n["a.txt", "12')
    for data in (b"two", b"three"):
        write_output(tmp_path / "a.txt", data)
    assert (tmp_path / "a.txt").read_bytes() == b"three"
