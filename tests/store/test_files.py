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
        ("steps\u00a0= 5", "no-break space"),
        ("steps =\u00a05", "no-break space"),
        ("steps = 5\u202f000", "narrow no-break space"),
        ("\u200bsteps = 5", "zero width space"),
        ("env = \u201ctaxi\u201d", "left double quotation mark"),
        ("steps = ", "key = value"),
    ],
    ids=lambda x: x[:20],
)
def test_bad_toml_is_named(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_toml(tmp_path / "a.toml")
