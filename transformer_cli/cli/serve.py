"""`transformer serve`: translate over HTTP."""

import gc
import logging
import signal
from importlib.util import find_spec
from typing import Annotated

from transformer_cli.cli import options
from transformer_cli.cli.options import option
from transformer_cli.errors import UserError

log = logging.getLogger(__name__)


def serve(
    names: Annotated[
        list[str] | None, option("--model MODEL", "As for translate. Repeat it for more languages.")
    ] = None,
    host: Annotated[
        str, option("--host ADDRESS", "Default: 127.0.0.1, which only this machine can reach.")
    ] = "127.0.0.1",
    port: Annotated[
        int, option("--port N", "Default: 5000. With 0, any free port.", min=0, max=65535)
    ] = 5000,
    api_key: Annotated[
        str | None,
        option(
            "--api-key KEY",
            "What clients must send. Default: $TRANSFORMER_API_KEY. Another --host needs one.",
            envvar="TRANSFORMER_API_KEY",
            show_envvar=False,
        ),
    ] = None,
    glossary: options.Glossary = None,
) -> None:
    """Serve models by LibreTranslate's API, with a page to try them."""
    if not all(map(find_spec, ["fastapi", "uvicorn", "python_multipart"])):
        raise UserError("serve needs more packages: pip install 'transformer-cli[server]'")
    from transformer_cli.server.app import create_app
    from transformer_cli.server.gate import is_loopback
    from transformer_cli.server.glossaries import add_glossary
    from transformer_cli.server.listener import address_of, listen, web_server
    from transformer_cli.server.models import Models
    from transformer_cli.translation.translator import Translator

    with listen(host, port, api_key) as listener:
        models = Models({name: Translator.load(name) for name in names or [""]})
        if glossary:
            add_glossary(models, glossary)
        server = web_server(create_app(models, api_key, is_loopback(host)))
        # uvicorn finishes the open requests, and then hands the signal to the earlier handler.
        for stop in signal.SIGINT, signal.SIGTERM:
            signal.signal(stop, server.handle_exit)
        n_directions = len(models.routes)
        offer = ", ".join(map(str, models.routes)) if n_directions < 9 else f"{n_directions:,} ways"
        log.info(f"Translating {offer} at {address_of(listener)}")
        _log_no_text()
        gc.set_threshold(10_000)  # by default it keeps searching the requests that are still open
        server.run([listener])


def _log_no_text() -> None:
    """Notes from the layers below may quote what they were given."""
    for name in "transformer_cli", "python_multipart":
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.getLogger("transformer_cli.server").setLevel(logging.INFO)
