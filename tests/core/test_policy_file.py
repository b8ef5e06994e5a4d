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


def test_a_policy_is_read_from_the_tool_table_of_pyproject(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\n[tool.urlgate]\npreset = "strict"')
    assert Policy.from_toml(str(tmp_path / "pyproject.toml")) == Policy(preset="strict")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("pyproject.toml", b"[project]", r"no \[tool.urlgate\]"),
        ("p.toml", b"[urlgate]", r"no \[tool.urlgate\]"),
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


ABSURD = {
    "lists": ("drop_params = " + "[" * 1000 + "]" * 1000, "nested more than 100 deep"),
    "fewer lists": ("drop_params = " + "[" * 150 + "]" * 150, "nested"),
    "inline tables": ("rules = " + "{a = " * 1000 + "1" + "}" * 1000, "nested"),
    "a dotted key": ("a." * 5000 + "a = 1", "nested"),
    "a quoted key": ("'a' . \"b\"." * 5000 + "a = 1", "nested"),
    "an inline dotted key": ("preset = {" + "a." * 2000 + "a = 1}", "nested"),
    "a table's name": ("[" + "rules." * 1000 + "a]", "nested"),
    "decimal": ("max_target_length = " + "9" * 5000, "more than 600 digits"),
    "negative": ("redirect_status = -" + "9" * 700, "digits"),
    "hex": ("redirect_status = 0x" + "f" * 5000, "digits"),
    "binary, in a list": ("drop_params = [0b" + "1" * 20_000 + "]", "digits"),
    "a float": ("max_target_length = 1." + "9" * 5000, "expected a whole number"),
}


@pytest.mark.parametrize(("text", "message"), ABSURD.values(), ids=ABSURD)
def test_an_absurd_file_names_its_fault(tmp_path, text, message):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(PolicyError, match=message):
        Policy.from_toml(tmp_path / "p.toml")


def test_an_endless_file_is_refused():
    with pytest.raises(PolicyError, match="/dev/zero: the file is larger than 64 MiB"):
        Policy.from_toml("/dev/zero")


def test_a_large_policy_opens(tmp_path):
    hosts = [f"shop{number}.a.test" for number in range(2000)]
    routes = "".join(f'[routes."/r{number}"]\nenforce = false\n' for number in range(20))
    comments = ("# " + "a." * 500 + "\n") * 5000
    (tmp_path / "p.toml").write_text(f"{comments}allowed_hosts = {hosts}\n{routes}")
    policy = Policy.from_toml(tmp_path / "p.toml")
    assert (len(policy.allowed_hosts), len(policy.routes)) == (2000, 20)
