"""Flags that are given twice. The parser would keep the last one, and say nothing."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from typing import Any, get_args, get_origin, get_type_hints


def gathered(words: list[str], commands: Mapping[str, Callable[..., Any]]) -> list[str]:
    """`--edit A --edit B` becomes `--edit A B`. A flag that takes one value keeps its last, and that is said."""
    if not words or words[0] not in commands:
        return words
    end = words.index("--") if "--" in words else len(words)
    groups: list[list[str]] = [[]]
    for word in words[:end]:
        if word.startswith("--"):
            groups.append([])
        groups[-1].append(word)
    given: dict[str, list[list[str]]] = {}
    for group in groups[1:]:
        given.setdefault(group[0].partition("=")[0].replace("_", "-"), []).append(group)
    for flag, uses in given.items():
        if len(uses) == 1:
            continue
        values = [use[0].split("=", 1)[1:] + use[1:] for use in uses]
        if flag[2:].replace("-", "_") in _lists(commands[words[0]]):
            for use in uses:
                use.clear()
            uses[0] += [flag, *(value for each in values for value in each)]
        elif all(values) and any(each[: len(values[-1])] != values[-1][: len(each)] for each in values):
            print(f"icp: {flag} is given {len(uses)} times, and only the last counts.", file=sys.stderr)
    return [word for group in groups for word in group] + words[end:]


def _lists(target: Any) -> set[str]:
    """The arguments of a function, or of the dataclasses among them, that take any number of values."""
    names = set()
    for name, kind in get_type_hints(target).items():
        for each in (kind, *get_args(kind)):
            if is_dataclass(each):
                names |= _lists(each)
            elif get_origin(each) is list or ... in get_args(each):
                names.add(name)
    return names
