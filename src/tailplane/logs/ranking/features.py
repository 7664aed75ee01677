"""What is known of each line before any is judged: its words, its shape, its neighbours and its place in the job."""

import re
from collections import Counter

import numpy as np

from tailplane.logs.ranking.cues import Flags
from tailplane.logs.ranking.layout import Layout
from tailplane.logs.ranking.series import Column, around, group_max, group_sum, identities, shifted, since, until

Features = dict[str, Column | Flags]

ALARM = {
    "headline": 2, "failed_test": 2, "exception": 1.5, "failure_list": 1.5, "crash": 1.5, "refusal": 1.5, "error": 1,
    "fail": 1, "assertion": 1, "absent": 1, "unable": 1, "wrong": 0.7, "location": 0.7, "error_level": 0.5,
    "success": -2, "warning": -1.5, "progress": -1.5, "boilerplate": -3, "echo": -2, "skip": -1,
}  # fmt: skip
_LANDMARKS = ("failed_test", "headline", "failure_list", "exception", "tally", "aftermath", "boilerplate", "success")
_TEXTURES = ("location", "assertion", "warning", "success", "progress", "frame", "diff", "absent", "boilerplate")
_COUNTED = ("failed_test", "headline", "exception", "assertion")
_NAME = re.compile(r"[A-Za-z_][\w-]{5,}")


def alarm_of(cues: dict[str, Flags]) -> Column:
    """How much each line, read alone, sounds like a failure."""
    total: Column = np.sum([weight * cues[group] for group, weight in ALARM.items()], axis=0)
    return total.clip(min=0.0)


def describe(layout: Layout, cues: dict[str, Flags]) -> Features:
    alarm = alarm_of(cues) * ~layout.exits
    place = _place(layout)
    failing = place["in_failed_step"] > 0
    return {**cues, **place, **_shape(layout), **_surroundings(layout, cues, alarm, failing)}


def template(text: str) -> bytes:
    """What stays the same when a tool prints the line again with other numbers."""
    return text.strip().encode().translate(None, b"0123456789")


def _place(layout: Layout) -> Features:
    row = np.arange(len(layout.lines), dtype=np.float64)
    ends = layout.exits.copy()
    ends[-1] |= not ends.any()
    to_exit = until(ends, row)
    boundary = layout.opens_step | (shifted(layout.passing_exit | ends, 1) > 0)
    stretch = np.cumsum(boundary, dtype=np.intp)
    chars = np.cumsum([min(len(line.text), 300) for line in layout.lines], dtype=np.float64)
    return {
        "is_exit": layout.exits,
        "annotated": layout.annotated & ~layout.exits,
        "folded": layout.folded,
        "opens_step": layout.opens_step,
        "lines_to_exit": to_exit,
        "chars_to_exit": until(ends, chars),
        "exits_before": shifted(np.cumsum(ends, dtype=np.float64), 1),
        "in_failed_step": group_sum(ends, stretch) > 0,
        "in_passed_step": until(layout.passing_exit, row) < to_exit,
        "steps_to_exit": until(ends, stretch.astype(np.float64)),
        "lines_into_step": since(boundary | (row == 0), row),
        "step_length": group_sum(np.ones_like(row), stretch),
    }


def _shape(layout: Layout) -> Features:
    texts = [line.text for line in layout.lines]
    bare = [text.lstrip() for text in texts]
    ones = np.ones(len(texts))
    data = np.frombuffer("\n".join([*bare, ""]).encode(), np.uint8)
    starts = np.append(0, np.flatnonzero(data == ord("\n"))[:-1] + 1)
    length = np.diff(starts, append=len(data)).astype(np.float64)

    def share(low: str, high: str) -> Column:
        return np.add.reduceat((data >= ord(low)) & (data <= ord(high)), starts, dtype=np.int32) / length

    indent = np.array([len(text) - len(own) for text, own in zip(texts, bare, strict=True)], np.float64)
    templates = [template(text) for text in bare]
    alike, opening = identities(templates), identities(text[:5] for text in templates)
    same_opening = np.append(False, opening[1:] == opening[:-1])
    paragraph = np.cumsum(layout.blank_before, dtype=np.intp)
    return {
        "length": length,
        "indent": indent,
        "indent_change": indent - shifted(indent, 1),
        "next_indent_change": shifted(indent, -1) - indent,
        "lower_share": share("a", "z"),
        "upper_share": share("A", "Z"),
        "digit_share": share("0", "9"),
        "space_share": share(" ", " "),
        "slash_share": share("/", "/"),
        "colons": np.round(share(":", ":") * length),
        "ends_in_colon": np.array([text.endswith(":") for text in bare]),
        "starts_with_sign": np.isin(data[starts], list(b"+-")),
        "shouts": np.array(["FAIL" in text or "ERROR" in text for text in bare]),
        "template_count": group_sum(ones, alike),
        "opening_count": group_sum(ones, opening),
        "opening_run": group_sum(ones, np.cumsum(~same_opening, dtype=np.intp)),
        "novelty_around": around(1 / group_sum(ones, opening), 3, 3),
        "blank_before": layout.blank_before,
        "blank_after": shifted(layout.blank_before, -1),
        "paragraph_length": group_sum(ones, paragraph),
    }


def _surroundings(layout: Layout, cues: dict[str, Flags], alarm: Column, failing: Flags) -> Features:
    row = np.arange(len(alarm), dtype=np.float64)
    loud = alarm >= 2
    loud_in_step = np.cumsum(loud & failing, dtype=np.float64)
    features: Features = {
        "alarm": alarm,
        "alarm_below_loudest": alarm - (alarm * failing).max(),
        "paragraph_alarm": group_max(alarm, np.cumsum(layout.blank_before, dtype=np.intp)),
        "loud_before": loud_in_step,
        "loud_after": loud_in_step[-1] - loud_in_step,
        "since_loud": since(loud, row),
        "until_loud": until(loud, row),
        "since_alarm": since(alarm >= 1, row),
        "until_alarm": until(alarm >= 1, row),
        "since_echo": since(cues["echo"], row),
        "names_in_closing_errors": _named_again(layout, alarm, failing),
    }
    for group in _COUNTED:
        # The first of a kind, or one of few, says more than the hundredth.
        seen = np.cumsum(cues[group] & failing, dtype=np.float64)
        features[f"earlier_{group}"] = seen
        features[f"rarity_of_{group}"] = around(cues[group], 6, 0) / (1 + seen[-1])
    features["frame_depth"] = since(~cues["frame"], row)
    for by in (-2, -1, 1, 2):
        features[f"alarm_{by:+}"] = shifted(alarm, by)
    for reach in (4, 16):
        features[f"alarm_above_{reach}"] = around(alarm, reach, 0)
        features[f"alarm_below_{reach}"] = around(alarm, 0, reach)
    for group in _LANDMARKS:
        features[f"since_{group}"] = since(cues[group], row)
        features[f"until_{group}"] = until(cues[group], row)
    for group in _TEXTURES:
        features[f"{group}_around"] = around(cues[group], 3, 3)
    return features


def _named_again(layout: Layout, alarm: Column, failing: Flags) -> Column:
    """A closing summary names the test or file that failed, and so points back at the lines that say why."""
    rows = np.flatnonzero(failing & (alarm > 0))[-400:]
    names = [set(_NAME.findall(layout.lines[row].text[:300])) for row in rows]
    counts = Counter(name for own in names for name in own)
    closing = set().union(*names[-8:])
    named = np.zeros(len(alarm))
    named[rows] = [sum(1 / counts[name] for name in own & closing if counts[name] > 1) for own in names]
    return named


def describe_again(layout: Layout, features: Features, chance: Column) -> Features:
    """How each line's first estimate compares with those of its neighbours and its rivals."""
    row = np.arange(len(chance), dtype=np.float64)
    relative = chance / chance.max()
    share = chance / chance.sum()
    paragraph = np.cumsum(layout.blank_before, dtype=np.intp)
    again: Features = {
        "chance": chance,
        "relative": relative,
        "rank": np.argsort(np.argsort(-chance, kind="stable")).astype(np.float64),
        "share_before": np.cumsum(share) - share,
        "offset_from_best": row - chance.argmax(),
        "since_likely": since(relative > 0.5, row),
        "until_likely": until(relative > 0.5, row),
        "paragraph_best": group_max(relative, paragraph),
        "paragraph_share": group_sum(share, paragraph),
    }
    for by in (-2, -1, 1, 2):
        again[f"relative_{by:+}"] = shifted(relative, by)
    for reach in (4, 12):
        again[f"share_above_{reach}"] = around(share, reach, 0)
        again[f"share_below_{reach}"] = around(share, 0, reach)
    return {**features, **again}
