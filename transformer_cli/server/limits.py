"""What the server takes on. docs/serving.md lists these."""

MAX_BODY_BYTES = 10_000_000
MAX_LINES = 50_000  # in the text of one request
MAX_LINE_LENGTH = 100_000  # a line is translated in one go, while other requests wait
MAX_ALTERNATIVES = 10
MAX_OPEN_REQUESTS = 512
MAX_OPEN_BYTES = 50_000_000
UPLOAD_SECONDS = 60
DOWNLOAD_SECONDS = 1800
MAX_DOWNLOAD_BYTES = 100_000_000
