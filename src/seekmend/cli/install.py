"""`seekmend install`"""

from pathlib import Path

import click

from seekmend.integrations.install import plan_dsh, plan_skill


def make_command(name: str, help_text: str) -> click.Command:
    """`install` and `uninstall` take the same words."""

    @click.command(name, help=help_text)
    @click.argument("what", type=click.Choice(["dsh", "skill"]))
    @click.option(
        "--dir",
        "folder",
        type=click.Path(file_okay=False, path_type=Path),
        help="DSH's home (default: $DSH_HOME, or ~/.dsh), or the folder that holds skills.",
    )
    @click.option("--project", is_flag=True, help="The skill for this folder only, not the user.")
    @click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
    def command(what: str, folder: Path | None, project: bool, dry_run: bool) -> None:
        if project and (folder or what == "dsh"):
            raise click.UsageError("--project goes only with `skill`, and not with --dir")
        install = name == "install"
        if what == "dsh":
            changes = plan_dsh(folder, install=install)
        else:
            changes = plan_skill(folder, project=project, install=install)
        # Printed afterwards, so that a closed pipe cannot leave the work half done.
        told = ""
        try:
            for change in changes:
                if not dry_run:
                    change.apply()
                told += "\n".join(change.describe()) + "\n"
        finally:
            click.echo(told, nl=False)
        if not changes:
            click.echo("Already up to date." if install else "Nothing to remove.", err=True)
        elif dry_run:
            click.echo("Dry run: nothing was changed.", err=True)
        else:
            click.echo("Done. It takes effect when the client next starts.", err=True)

    return command


command = make_command(
    "install",
    """Install the DeepSeek Harness plugin (dsh) or the Agent Skill (skill).

    The plugin is copied into DSH's home and gets one row in cordis.patch.yml there, for every
    profile. The skill goes to ~/.agents/skills, and to ~/.claude/skills if ~/.claude exists.
    Run it again after an upgrade.

    \b
    Example:
      seekmend install dsh
      seekmend install skill --project
    """,
)
