"""A log gives the same tries however it was saved, or an error that says where it is unclear."""

import json

import numpy as np
import pytest

from tapm.envs import UsageError, make_domain
from tapm.envs.logs import sheet

PLAIN = """\
option,room,wood,next_room,next_wood,reward,terminal
chop,yard,0,yard,1,0.5,0
walk,yard,1,shed,1,0,0
chop,shed,1,shed,1,0,1
"""
SAVED = {
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace("0.5", "0,5"),
    "tabs": PLAIN.replace(",", "\t"),
    "a byte-order mark and Windows line ends": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "a title": '"Tries, of\nMonday",,\n\n' + PLAIN,
    "empty rows": PLAIN.replace("\nwalk", "\n\n,,,,,,\nwalk") + "\n\n",
    "headings as people write them": PLAIN.replace("option", "Option").replace("next_w", "Next W"),
    "spaces and a last empty column": PLAIN.replace(",", ", ").replace("\n", ",\n"),
    "floats and words for flags": PLAIN.replace(",1,shed", ",1.0,shed").replace(",1\n", ",TRUE\n"),
}


def read(folder, text, name="tries.csv", **arguments):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return make_domain(f"log:{folder / name}", **arguments)


@pytest.mark.parametrize("text", [PLAIN, *SAVED.values()], ids=["plain", *SAVED])
def test_a_sheet_is_read_however_it_was_saved(tmp_path, text):
    log = read(tmp_path, text)
    rows = log.tries.rows
    assert (log.option_names, log.sizes) == (["chop", "walk"], {"room": 2, "wood": 2})
    assert log.value_names == {"room": ("shed", "yard")} and not log.notes
    assert np.c_[rows.features, rows.option, rows.next_features, rows.terminal].tolist() == [
        [1, 0, 0, 1, 1, 0],
        [1, 1, 1, 0, 1, 0],
        [0, 1, 0, 0, 1, 1],
    ]
    assert rows.reward.tolist() == [0.5, 0, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("walk,yard,1", "walk,yard,", "row 5, column wood: the cell is empty"),
        ("walk,yard,1", "walk,yard,1.5", "row 5, column wood: '1.5' is no whole number"),
        ("walk,yard,1", "walk,yard,-1", "row 5, column wood: '-1' is no whole number"),
        ("walk,yard,1", "walk,yard,n/a", "row 5, column wood: .* categories=wood"),
        ("walk,yard", "walk,Yard", "row 5, column room: 'Yard' is spelled 'yard' elsewhere"),
        ("0.5", '"1,500"', "row 4, column reward: '1,500' can be read in two ways"),
        ("1,0,1\n", "1\n", "row 6, column reward: the cell is empty"),
        ("1,0,1\n", "1,0,1,7\n", "Expected 7 fields in line 6"),
        ("option,", "skill,", "no header with a column option"),
        ("option,room", "option,place", "a column next_room but none room"),
        ("room,wood", "room,Room", "two columns room"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(tmp_path, old, new, message):
    with pytest.raises(UsageError, match=message):
        read(tmp_path, "A title\n\n" + PLAIN.replace(old, new))


def test_numbers_may_be_names_and_other_columns_are_named(tmp_path):
    text = PLAIN.replace("shed", "101").replace("reward", "who")
    log = read(tmp_path, text, categories="Room")
    assert log.value_names == {"room": ("101", "yard")} and "'who'" in log.notes[0]


def test_a_file_that_cannot_be_read_is_refused(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="not UTF-8"):
        read(tmp_path, PLAIN.encode("utf-16"))
    with pytest.raises(UsageError, match="Write log:tries"):
        make_domain("tries.csv")
    monkeypatch.setattr(sheet, "MOST_BYTES", 10)
    with pytest.raises(UsageError, match="larger than the limit"):
        read(tmp_path, PLAIN)


FIRST = {"option": "fill", "arguments": ["jug"], "objects": {"jug": ["jug", "pot"], "pan": "pot"}}
FIRST |= {"facts": ["calm"], "next_facts": [["water", "jug", 2]]}


def lines(*later):
    return "\n\n".join(map(json.dumps, [FIRST, *later]))


def test_a_line_goes_on_from_the_state_of_the_last(tmp_path):
    log = read(
        tmp_path, lines({"option": "fill", "arguments": ["pan"], "next_facts": []}), "a.jsonl"
    )
    first, second = log.tries.situations
    assert first.before.facts == {("calm",): 1} and second.before.facts == {("water", "jug"): 2}
    assert log.options[0].parameters == (("x", "pot"),)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"arguments": ["cup"]}, "'cup' is none of the objects"),
        ({"arguments": []}, "other parameters"),
        ({"next_facts": [["at", "cup"]]}, "there is no object 'cup'"),
        ({"next_facts": [["at", ["jug"]]]}, "is no fact"),
        ({"duration": 0.5}, "whole number"),
        ({"option": 3}, 'name of its "option"'),
    ],
)
def test_a_wrong_line_is_named(tmp_path, change, message):
    with pytest.raises(UsageError, match=f"line 3: .*{message}"):
        read(tmp_path, lines(FIRST | change), "a.jsonl")
