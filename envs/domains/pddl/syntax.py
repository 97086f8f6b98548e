"""Parsing PDDL files with the library plado, with errors that name the file and the line.

Its parser is stricter than the planners for which people write, so the tokens of some common forms
are rewritten before it gets them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from plado.parser.parser import LookaheadStreamer, parse_domain, parse_problem
from plado.parser.tokenizer import Category, Token, tokenize

from ...inputs import UsageError, read_text

DOMAIN, PROBLEM = "domain", "problem"  # what a file may define
EITHER = " or "  # joins the types of `(either a b)` into the name of one

UNSUPPORTED = {  # by the word that follows a parenthesis
    ":durative-action": "durative actions",
    ":derived": "derived predicates",
    ":axiom": "derived predicates",
    ":process": "processes",
    ":event": "events",
    ":constraints": "constraints",
    ":task": "hierarchical tasks",
    ":method": "hierarchical tasks",
    ":htn": "hierarchical tasks",
    "preference": "preferences",
    "oneof": "outcomes without probabilities",
}
# A predicate may be named like one of them, but has no form among its arguments.
_UNSUPPORTED = re.compile(rf"\(\s*({'|'.join(UNSUPPORTED)})(?![\w-])[^()]*\(")
_TIMED = re.compile(r"\(\s*at\s+[\d.]+\s*\(")
_REQUIREMENTS = re.compile(r"\(\s*:requirements[^()]*\)")
_IGNORED = ":metric", ":goal-reward"  # sections about costs
_ALSO_NAMES = "domain", "problem", "minimize", "maximize"  # keywords in one place only


class Word(str):
    """A word of a file, which knows its place for an error message."""

    place: str

    def error(self, message: object) -> UsageError:
        return UsageError(f"{self.place}: {message}")

    def unsupported(self, what: str) -> UsageError:
        return self.error(f"{what} are not supported.")


Form = list[Any]  # what stands between two parentheses: words, and other forms


def defines(path: Path, kind: str) -> bool:
    """Whether a file seems to define a `DOMAIN`, or a `PROBLEM`."""
    return bool(re.search(rf"\(\s*define\s*\(\s*{kind}\b", _code(path)))


def parse(path: Path, kind: str) -> list[Any]:
    """plado's tree of each `DOMAIN`, or each `PROBLEM`, in a file. Its names are `Word`s."""
    trees = []
    for form in _forms(path):
        if not (form[:1] == ["define"] and len(form) > 1 and isinstance(form[1], list)):
            raise _first_word(form, path).error(
                "this stands outside any (define …). Is there a ')' too many before it?"
            )
        if form[1][:1] == [kind]:
            trees.append(_parsed(form, kind))
    if not trees:
        raise UsageError(f"{path} defines no {kind}: it has no (define ({kind} NAME) …).")
    return trees


def _first_word(form: Any, path: Path) -> Word:
    """The word with which a form begins. An empty form stands for its whole file."""
    while isinstance(form, list):
        form = form[0] if form else _word("", str(path))
    return form


def _word(text: str, place: str) -> Word:
    word = Word(text)
    word.place = place
    return word


def _code(path: Path) -> str:
    """A file's text in lower case and without comments."""
    return re.sub(r";.*", "", read_text(path).lower())


def _forms(path: Path) -> Form:
    """The outermost forms of a file. What it declares to require is left out, as use decides."""
    text = _REQUIREMENTS.sub(lambda found: "\n" * found[0].count("\n"), _code(path))
    text = re.sub(r"(?<=\s)-(?=[a-z])", "- ", text)  # as in `?x -block`
    if found := _UNSUPPORTED.search(text) or _TIMED.search(text):
        what = f"{UNSUPPORTED[found[1]]} ({found[1]})" if found.groups() else "timed facts"
        line = text.count("\n", 0, found.start()) + 1
        raise _word("", f"{path}, line {line}").unsupported(what)
    forms: list[Form] = [[]]  # the outermost first, and then those that are still open
    opened: list[str] = []
    for number, line in enumerate(text.split("\n"), start=1):
        place = f"{path}, line {number}"
        for word in re.findall(r"[()]|\??[^\s()?]+|\?", line):
            if word == "(":
                forms[-1].append(inner := [])
                forms.append(inner)
                opened.append(place)
            elif word != ")":
                forms[-1].append(_word(word, place))
            elif not opened:
                raise UsageError(f"{place}: this ')' closes nothing.")
            else:
                del forms[-1], opened[-1]
            if word in (":action", ":init", ":goal") and len(opened) > 2:
                raise UsageError(f"{opened[-2]}: a '(' is not closed before the next {word}.")
    if opened:
        raise UsageError(f"{opened[-1]}: a '(' is never closed.")
    return forms[0]


def _parsed(form: Form, kind: str) -> Any:
    define, header, *sections = form
    name = " ".join(x for x in header[1:] if isinstance(x, str)) or kind
    tokens = [
        *map(_token, [_word(x, define.place) for x in ("(", "define", "(", kind)]),
        Token(Category.NAME, 0, 0, _word(name, define.place)),
        _token(_word(")", define.place)),
    ]
    for section in sections:
        if not (section and section[0] in _IGNORED):
            tokens += _tokens(_plain_start(section), tokens[-1].tok.place)
    tokens.append(_token(_word(")", tokens[-1].tok.place)))
    rest = iter(tokens)
    try:
        return (parse_domain if kind == DOMAIN else parse_problem)(LookaheadStreamer(rest))
    except (ValueError, StopIteration) as error:
        word = tokens[len(tokens) - len(list(rest)) - 1].tok
        reason, count = re.subn(r"^Received unexpected token <.*>\. ?", "", str(error))
        reason = re.sub(r" at <Token.*>", "", reason).rstrip(".")
        raise word.error(f"{f'unexpected {word!r}. ' * count}{reason}.") from None


def _plain_start(section: Any) -> Any:
    """A section, which if it is `:init` is left with no `and` and none of the false facts."""
    if section[:1] != [":init"]:
        return section
    parts = [x for part in section[1:] for x in (part[1:] if part[:1] == ["and"] else [part])]
    for part in (x for x in parts if x[:1] == ["probabilistic"]):
        raise part[0].unsupported("starts that are drawn by chance (probabilistic in :init)")
    return [section[0], *(x for x in parts if x[:1] != ["not"])]


def _tokens(form: Any, place: str, before: Any = None) -> Iterator[Token]:
    """The tokens of a word or a form, which follows the word or form `before`."""
    if isinstance(form, Word):
        is_name = before in (":action", ":domain") or form in _ALSO_NAMES
        yield Token(Category.NAME, 0, 0, form) if is_name else _token(form)
        return
    place = next((x.place for x in form if isinstance(x, Word)), place)
    if form[:1] == ["either"] and all(isinstance(x, Word) for x in form):
        yield Token(Category.NAME, 0, 0, _word(EITHER.join(sorted(form[1:])), place))
        return
    if before == ":effect" and not form:
        form = [_word("and", place)]
    if form[:1] in (["increase"], ["decrease"]) and form[1:2] == ["reward"]:
        form = [form[0], [form[1]], *form[2:]]
    yield _token(_word("(", place))
    for last, part in zip([None, *form], form, strict=False):
        for token in _tokens(part, place, last):
            place = token.tok.place
            yield token
    yield _token(_word(")", place))


def _token(word: Word) -> Token:
    try:
        return Token(_category(str(word)), 0, 0, word)
    except ValueError:
        raise word.error(f"unexpected {word!r}.") from None


@lru_cache(4096)
def _category(word: str) -> Category:
    return next(tokenize(word)).cat
