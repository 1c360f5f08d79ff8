"""Make `typer pipeline build-deck` work. Typer's runner alone wants `typer pipeline run ...`."""

import sys

import typer


def add_commands_to_typer_runner(app: typer.Typer) -> None:
    """If the runner is importing this package, add the commands to its live root group."""
    runner = sys.modules.get("typer.cli")
    if runner is None:
        return
    from typer._click.globals import get_current_context  # private: see the bound on typer

    context = get_current_context(silent=True)
    root = context.find_root().command if context else None
    if isinstance(root, runner.TyperCLIGroup) and runner.state.module == "pipeline":
        for command in typer.main.get_group(app).commands.values():
            root.add_command(command)
