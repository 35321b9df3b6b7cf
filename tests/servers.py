"""A server on loopback, in a thread of the test's own process."""

import threading
from contextlib import contextmanager

from transformer_cli.server.app import create_app
from transformer_cli.server.listener import address_of, listen, web_server


@contextmanager
def serving(models, **options):
    """Gives the address."""
    server = web_server(create_app(models, **options))
    with listen("127.0.0.1", 0, None) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield address_of(listener)
        finally:
            server.should_exit = True
            thread.join()
