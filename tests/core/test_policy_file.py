import pytest

from urlgate import Policy, PolicyError

TOML = '# Für München\n\nallowed_hosts = ["münchen.de"]\n[routes."/a"]\nenforce = false\n'
EXPECTED = Policy(allowed_hosts=["münchen.de"], routes={"/a": {"enforce": False}})


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "p.toml").write_bytes(TOML.replace("\n", newline).encode(encoding))
    assert Policy.from_toml(tmp_path / "p.toml") == EXPECTED


def test_a_legacy_encoding_is_harmless_in_a_comment(tmp_path):
    (tmp_path / "p.toml").write_bytes('# Für\npreset = "cache"'.encode("cp1252"))
    assert Policy.from_toml(tmp_path / "p.toml") == Policy(preset="cache")


def test_pyproject(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\n[tool.urlgate]\npreset = "strict"')
    assert Policy.from_toml(str(tmp_path / "pyproject.toml")) == Policy(preset="strict")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("pyproject.toml", b"[project]", r"no \[tool.urlgate\]"),
        ("p.toml", b"\npreset = strict", "not valid TOML.*line 2"),
        ("p.toml", b"prest = 'strict'", "p.toml: .*did you mean 'preset'"),
        ("p.toml", TOML.encode("cp1252"), "save the file as UTF-8"),
        ("p.toml", TOML.encode("utf-16")[:-1], "damaged"),
        ("p.toml", None, "cannot read"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(PolicyError, match=message):
        Policy.from_toml(tmp_path / name)
