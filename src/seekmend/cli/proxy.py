"""`seekmend proxy`"""

import click

from seekmend.cli.proxy_flags import server_flags
from seekmend.proxy.settings import ProxySettings


@click.command("proxy")
@server_flags
def command(settings: ProxySettings) -> None:
    """Mend live traffic between an agent and DeepSeek. Only the client's base URL changes.

    Ctrl-C lets open requests end; a second one does not wait.

    \b
    Example:
      seekmend proxy
      seekmend proxy --upstream https://relay.example/v1 --upstream-api-key-env RELAY_KEY
    """
    from seekmend.proxy.process import run

    run(settings)
