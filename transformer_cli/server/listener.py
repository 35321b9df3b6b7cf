"""The socket, and uvicorn on it."""

import socket

import uvicorn
from starlette.types import ASGIApp

from transformer_cli.errors import UserError
from transformer_cli.server.gate import is_loopback


def listen(host: str, port: int, api_key: str | None) -> socket.socket:
    if not is_loopback(host) and not api_key:
        raise UserError(
            f"--host {host} opens the server to other machines, so it needs a key: "
            "give --api-key KEY, or set TRANSFORMER_API_KEY"
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        problem = error.strerror.partition(" (")[0] if error.strerror else error
        raise UserError(
            f"cannot listen on {host}, port {port}: {problem}; give another --host or --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an answer can wait 40 ms
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def web_server(app: ASGIApp) -> uvicorn.Server:
    """It keeps no access log, since an address may hold text or a key."""
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_config=None, access_log=False, server_header=False
    )
    return uvicorn.Server(config)
