import pytest

from tapm.envs import UsageError
from tapm.store.files import read_toml


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = " + "[" * 5000 + "]" * 5000, "nested deeper"),
        ("a = " + "{a = " * 5000 + "1" + "}" * 5000, "nested deeper"),
        ("a." * 5000 + "a = 1", "nested deeper"),
        ("[" + "a." * 50 + "a]", "nested deeper"),
        ("steps\u00a0= 5", r"steps\\xa0= 5.*plain spaces"),
        ("a = 1\r\nsteps =\u00a05", r"line 2.*steps =\\xa05"),
        ("steps = 5\u202f000", r"5\\u202f000"),
        ("\u200bsteps = 5", r"\\u200bsteps"),
        ("env = \u201ctaxi\u201d", "\u201ctaxi\u201d.*straight quotes"),
        ("steps = ", "key = value"),
    ],
    ids=lambda x: x[:20],
)
def test_bad_toml_is_named(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_toml(tmp_path / "a.toml")
