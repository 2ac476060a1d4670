"""One adapter per device protocol: bytes in, reads out."""
