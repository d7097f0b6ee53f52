"""A flag that is given twice."""

import pytest
from icp_app import cli

from icp.cli import COMMANDS
from icp.cli.repeats import gathered


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("reconstruct M a --edit z1=1 --out o --edit=z2=-1", "reconstruct M a --edit z1=1 z2=-1 --out o"),
        ("train folder --seed 0 --method icp --seed 1 2 --method vib", "train folder --seed 0 1 2 --method icp vib"),
        ("study folder --z_width 4 --z-width 8", "study folder --z-width 4 8"),
        ("train folder --classify --steps 2 --classify --steps=2", None),
    ],
)
def test_a_list_gathers_all_its_values(typed, meant, capsys):
    assert gathered(typed.split(), COMMANDS) == (meant or typed).split() and not capsys.readouterr().err


def test_the_apps_commands_gather_their_models():
    found = []

    def command(name: str, /, models: tuple[str, ...] = (), port: int = 0) -> None:
        found.append((name, models, port))

    cli.run(command, "icp-deploy", ["me/space", "--models", "a", "b", "--port", "7", "--models=c"])
    assert found == [("me/space", ("a", "b", "c"), 7)]


@pytest.mark.parametrize("flags", ["--steps 2 --steps 3", "--pixel-range 0 1 --pixel-range 0 2"])
def test_a_single_value_that_is_replaced_is_named(flags, capsys):
    words = ["train", "folder", *flags.split()]
    assert gathered(words, COMMANDS) == words and f"{words[2]} is given 2 times" in capsys.readouterr().err
