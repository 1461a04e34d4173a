"""`seekmend uninstall`"""

from seekmend.cli.install import make_command

command = make_command(
    "uninstall",
    """Remove what `seekmend install` added, and nothing else.

    \b
    Example:
      seekmend uninstall dsh
      seekmend uninstall skill --project
    """,
)
