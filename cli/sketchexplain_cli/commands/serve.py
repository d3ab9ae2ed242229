"""`sketchexplain serve`."""

import socket
import sys
import webbrowser
from collections.abc import Sequence

import click

from sketchexplain_cli import console, flags


@click.command("serve")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, metavar="N", help="Default: 8765; 0 picks a free one."
)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Anyone who can reach it can use the page. Default: 127.0.0.1.",
)
@click.option("--model", "models", multiple=True, metavar="M", help="Offer this model too; may be repeated.")
@flags.device
@click.option("--no-browser", is_flag=True, help="Do not open the page.")
def command(port: int, host: str, models: Sequence[str], no_browser: bool) -> None:
    """Draw, drag and explain in the browser."""
    import uvicorn

    from sketchexplain_cli.web.app import create_app

    app = create_app(models, host)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise click.ClickException(
            f"cannot listen on {host} port {port}: {error.strerror}; try another --port"
        ) from None
    # Without this, a small reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    console.say(f"Serving {address} (Ctrl-C stops it)")
    sys.stdout.flush()
    if not no_browser and sys.stdout.isatty():
        webbrowser.open(address)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
