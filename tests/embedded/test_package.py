import os

from geodb import resources
from geodb.install.embedded.package import drop_old_copies, package_files


def test_the_copy_is_laid_out_like_a_wheel(tmp_path, monkeypatch):
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__" / "probe.pyc").touch()
    (tmp_path / "probe").write_bytes(b"content")
    monkeypatch.setattr(resources, "SQL", tmp_path)
    monkeypatch.setattr(resources, "MIGRATIONS", tmp_path)
    files = package_files()
    assert files["geodb/sql/probe"] == files["geodb/migrations/probe"] == b"content"
    assert "geodb/errors/__init__.py" in files
    assert not any(name.endswith(".pyc") for name in files)


def test_only_old_unused_copies_are_dropped(tmp_path):
    for name in ("old", "used", "new"):
        (tmp_path / "packages" / name).mkdir(parents=True)
        (tmp_path / "packages" / name / "copied").touch()
        if name != "new":
            os.utime(tmp_path / "packages" / name / "copied", (0, 0))
    (tmp_path / "homes").mkdir()
    (tmp_path / "homes" / "home").symlink_to(tmp_path / "packages" / "used")
    drop_old_copies(tmp_path)
    assert {path.name for path in (tmp_path / "packages").iterdir()} == {"used", "new"}
