"""Runs unchanged Pillow code on the library's decoder and resizer."""
