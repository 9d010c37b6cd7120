"""The release. A test holds it to galaxy.yml."""

VERSION = "0.2.0"
