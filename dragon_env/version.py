"""The release. The package's metadata reads it from here."""

__version__ = "1.0.0"
