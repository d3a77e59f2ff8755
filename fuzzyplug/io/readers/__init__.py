"""The built-in readers. Each module defines ``claims`` and ``read`` and registers as a plugin."""
