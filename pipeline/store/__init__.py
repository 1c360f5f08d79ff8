"""The cache: its format, writer, reader and verification. See docs/formats.md."""
