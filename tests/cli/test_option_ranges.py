"""The numeric options of every command."""

import click

from genecrf.cli import cli


def iter_options(command):
    yield from ((command.name, parameter) for parameter in command.params)
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from iter_options(command.get_command(None, name))


def test_numeric_options_reject_values_that_overflow():
    accepted = []
    for command_name, option in iter_options(cli):
        if option.type.name.startswith(("integer", "float")):
            for value in ["nan", "inf"] if option.type.name.startswith("float") else [str(10**20)]:
                try:
                    option.type.convert(value, option, None)
                except click.BadParameter:
                    continue
                accepted.append(f"{command_name} {option.opts[-1]} {value}")
    assert accepted == []
